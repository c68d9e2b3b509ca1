#include "sources/gpu/drm_card.h"

#include "base/file.h"
#include "base/pci.h"
#include "sources/gpu/sleep.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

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

static int identify(int root_fd, int minor, struct drm_card *ret)
{
	AUTO_CLOSE int card_fd = file_open(root_fd, O_PATH | O_DIRECTORY, "sys/class/drm/card%d", minor);
	char uevent[UEVENT_MAX];

	if (card_fd < 0 || !file_exists(card_fd, "device"))
		return -ENODEV;
	if (file_read_text(card_fd, uevent, sizeof(uevent), "device/uevent") < 0)
		uevent[0] = '\0';

	memset(ret, 0, sizeof(*ret));
	snprintf(ret->card, sizeof(ret->card), "card%d", minor);
	uevent_value(uevent, "DRIVER", ret->driver, sizeof(ret->driver));
	identify_pci(ret, uevent);
	if (!ret->pci)
		identify_by_name(ret, card_fd);
	find_render_node(ret, card_fd);
	return 0;
}

static int compare_cards(const void *a, const void *b)
{
	const struct drm_card *left = a, *right = b;
	int order = strcmp(left->id, right->id);

	return order ? order : strverscmp(left->card, right->card);
}

size_t drm_cards_find(int root_fd, struct drm_card ret[static GPUS_MAX])
{
	AUTO(closedir) DIR *class = file_list(root_fd, "sys/class/drm");
	size_t count = 0;

	FOREACH_DIRENT(entry, class) {
		int minor = parse_numbered_name(entry->d_name, "card");

		if (minor >= 0 && count < GPUS_MAX && identify(root_fd, minor, &ret[count]) == 0)
			count++;
	}
	qsort(ret, count, sizeof(*ret), compare_cards);

	/* Ids are labels, so they must differ even if one device has two cards. */
	for (size_t i = count; i-- > 1;)
		if (strcmp(ret[i].id, ret[i - 1].id) == 0)
			memcpy(ret[i].id, ret[i].card, sizeof(ret[i].id));
	return count;
}

bool drm_card_asleep(int root_fd, const struct drm_card *card)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_PATH | O_DIRECTORY, "sys/class/drm/%s/device", card->card);

	return fd >= 0 && device_asleep(fd);
}
