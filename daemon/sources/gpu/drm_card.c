#include "sources/gpu/drm_card.h"

#include "base/array.h"
#include "base/file.h"
#include "base/pci.h"
#include "sources/gpu/sleep.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#define UEVENT_MAX 4096

static bool uevent_value(const char *uevent, const char *key, char *ret, size_t size)
{
	size_t key_length = strlen(key);

	for (const char *line = uevent; *line; line += strcspn(line, "\n"), line += *line == '\n') {
		if (strncmp(line, key, key_length) != 0 || line[key_length] != '=')
			continue;
		line += key_length + 1;
		snprintf(ret, size, "%.*s", (int)strcspn(line, "\n"), line);
		return true;
	}
	return false;
}

static void identify_pci(struct drm_card *card, const char *uevent)
{
	char text[DRM_NAME_MAX], *end;

	if (!uevent_value(uevent, "PCI_SLOT_NAME", text, sizeof(text)) ||
	    pci_address_parse(text, &card->address) < 0)
		return;
	card->pci = true;
	pci_address_format(card->address, card->id);
	if (!uevent_value(uevent, "PCI_ID", text, sizeof(text)))
		return;
	card->vendor_id = (uint16_t)strtoul(text, &end, 16);
	if (*end == ':')
		card->device_id = (uint16_t)strtoul(end + 1, NULL, 16);
}

static void identify_by_name(struct drm_card *card, int card_fd)
{
	char target[PATH_MAX];
	const char *name = card->card;

	if (file_read_link(card_fd, target, sizeof(target), "device") > 0)
		name = basename(target);
	snprintf(card->id, sizeof(card->id), "%.*s", GPU_ID_MAX - 1, name);
}

static void find_render_node(struct drm_card *card, int card_fd)
{
	AUTO(closedir) DIR *nodes = file_list(card_fd, "device/drm");

	FOREACH_DIRENT(entry, nodes) {
		int minor = parse_numbered_name(entry->d_name, "renderD");

		if (minor >= 0)
			snprintf(card->render, sizeof(card->render), "renderD%d", minor);
	}
}

int drm_card_identify(int card_fd, const char *name, struct drm_card *ret)
{
	char uevent[UEVENT_MAX];

	if (card_fd < 0 || !file_exists(card_fd, "device"))
		return -ENODEV;
	if (file_read_text(card_fd, uevent, sizeof(uevent), "device/uevent") < 0)
		uevent[0] = '\0';

	memset(ret, 0, sizeof(*ret));
	snprintf(ret->card, sizeof(ret->card), "%.*s", DRM_NAME_MAX - 1, name);
	uevent_value(uevent, "DRIVER", ret->driver, sizeof(ret->driver));
	identify_pci(ret, uevent);
	if (!ret->pci)
		identify_by_name(ret, card_fd);
	find_render_node(ret, card_fd);
	ret->virtual_function = file_exists(card_fd, "device/physfn");
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	const struct drm_card *left = a, *right = b;

	return strcmp(left->id, right->id) ?: strverscmp(left->card, right->card);
}

static int importance(const struct drm_card *card)
{
	return 2 * (card->render[0] != '\0') + !card->virtual_function;
}

static int compare_importance(const void *a, const void *b)
{
	return importance(b) - importance(a) ?: compare_ids(a, b);
}

/* amdgpu adds seven of these for each GPU that can be partitioned, whether it is or not. */
static bool is_partition(const struct drm_card *card)
{
	return strncmp(card->id, "amdgpu_xcp", strlen("amdgpu_xcp")) == 0;
}

static void add_alias(struct drm_aliases *aliases, const char *node, const char *prefix)
{
	if (node[0] && aliases->count < DRM_ALIASES_MAX)
		aliases->minors[aliases->count++] = parse_numbered_name(node, prefix);
}

/* Returns how many cards there are in *ret, which the caller frees. */
static size_t list_cards(int root_fd, struct drm_card **ret)
{
	AUTO(closedir) DIR *class = file_list(root_fd, "sys/class/drm");
	struct drm_card *cards = NULL;
	size_t count = 0, capacity = 0;

	FOREACH_DIRENT(entry, class) {
		AUTO_CLOSE int card_fd =
			parse_numbered_name(entry->d_name, "card") < 0
				? -1
				: file_open(dirfd(class), O_PATH | O_DIRECTORY, "%s", entry->d_name);

		if (card_fd >= 0 && ARRAY_RESERVE(cards, capacity, count + 1) == 0 &&
		    drm_card_identify(card_fd, entry->d_name, &cards[count]) == 0)
			count++;
	}
	*ret = cards;
	return count;
}

void drm_cards_find(int root_fd, bool (*wanted)(const struct drm_card *card), struct drm_cards *ret)
{
	AUTO_FREE struct drm_card *cards = NULL;
	size_t count = list_cards(root_fd, &cards), kept = 0;

	ret->count = ret->left_out = ret->aliases.count = 0;
	if (count == 0)
		return;
	qsort(cards, count, sizeof(*cards), compare_ids);
	for (const struct drm_card *card = cards; card < cards + count; card++) {
		if (is_partition(card)) {
			add_alias(&ret->aliases, card->card, "card");
			add_alias(&ret->aliases, card->render, "renderD");
		} else if (kept > 0 && strcmp(card->id, cards[kept - 1].id) == 0) {
			add_alias(&ret->aliases, card->card, "card");
		} else if (!wanted || wanted(card)) {
			cards[kept++] = *card;
		}
	}
	qsort(cards, kept, sizeof(*cards), compare_importance);
	ret->count = MIN(kept, GPUS_MAX);
	ret->left_out = kept - ret->count;
	memcpy(ret->items, cards, ret->count * sizeof(*cards));
	qsort(ret->items, ret->count, sizeof(*cards), compare_ids);
}

bool drm_card_asleep(int root_fd, const struct drm_card *card)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_PATH | O_DIRECTORY, "sys/class/drm/%s/device", card->card);

	return fd >= 0 && device_asleep(fd);
}

/* Only an APU has a north bridge with a voltage. */
bool amd_is_integrated(int device_fd)
{
	AUTO(closedir) DIR *hwmons = file_list(device_fd, "hwmon");

	FOREACH_DIRENT(entry, hwmons)
		if (file_exists(dirfd(hwmons), "%s/in1_input", entry->d_name))
			return true;
	return false;
}
