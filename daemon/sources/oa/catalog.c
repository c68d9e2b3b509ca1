#include "sources/oa/catalog.h"
#include "base/array.h"
#include "base/file.h"
#include "config.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

const char *oa_definitions_directory(const struct oa_settings *settings)
{
	return settings->definitions[0] ? settings->definitions : SYSCONFDIR "/hwmond/oa";
}

static int open_in(int dir_fd, const char *folder, const struct oa_chip *chip)
{
	AUTO_CLOSE int fd = file_open(dir_fd, O_RDONLY | O_NONBLOCK, "%s/oa-%s.xml", folder, chip->chipset);
	struct stat status;

	if (fd < 0)
		return fd == -ENOTDIR ? -ENOENT : fd;
	if (fstat(fd, &status) < 0)
		return -errno;
	return S_ISREG(status.st_mode) ? take_fd(&fd) : -ENOENT;
}

int oa_definitions_open(const char *directory, const struct oa_chip *chip)
{
	AUTO(closedir) DIR *dir = NULL;
	AUTO_CLOSE int found = chip->chipset ? open_in(AT_FDCWD, directory, chip) : -ENOENT;
	char found_in[NAME_MAX + 1] = "";

	if (found != -ENOENT || !chip->chipset)
		return take_fd(&found);

	/* IGT has some files twice, and those under i915/ are the complete ones: take the first by name. */
	dir = file_list(AT_FDCWD, "%s", directory);
	FOREACH_DIRENT(entry, dir) {
		int fd = found < 0 || strcmp(entry->d_name, found_in) < 0
		                 ? open_in(dirfd(dir), entry->d_name, chip)
		                 : -ENOENT;

		if (fd < 0)
			continue;
		close_fd(&found);
		found = fd;
		snprintf(found_in, sizeof(found_in), "%s", entry->d_name);
	}
	return take_fd(&found);
}

static int add_set(void *userdata, struct oa_set **set)
{
	struct oa_catalog *catalog = userdata;
	const char *const kept_names[] = { catalog->wanted, "RenderBasic", "ComputeBasic", OA_BUILTIN_SET };
	size_t rank = 0;
	char *name;

	/* Of two sets with one name, the first counts. */
	for (size_t i = 0; i < catalog->count; i++)
		if (strcmp(catalog->names[i], (*set)->name) == 0)
			return 0;
	if (ARRAY_RESERVE(catalog->names, catalog->capacity, catalog->count + 1) < 0)
		return -ENOMEM;
	name = strdup((*set)->name);
	if (!name)
		return -ENOMEM;
	catalog->names[catalog->count++] = name;

	while (rank < OA_KEPT_FIRST && strcmp(name, kept_names[rank]) != 0)
		rank++;
	if (!catalog->kept[rank])
		catalog->kept[rank] = TAKE(*set);
	return 0;
}

static void drop_sets(struct oa_catalog *catalog)
{
	while (catalog->count > 0)
		free(catalog->names[--catalog->count]);
	for (size_t i = 0; i < OA_KEPT_COUNT; i++)
		oa_set_free(TAKE(catalog->kept[i]));
}

static int load_file(struct oa_catalog *catalog, int fd, const char *name)
{
	if (fd >= 0)
		return oa_definitions_read(fd, name, add_set, catalog, catalog->problem);
	snprintf(catalog->problem, sizeof(catalog->problem), "%s: %s", name, strerror(-fd));
	return fd;
}

void oa_catalog_load(struct oa_catalog *catalog, const struct oa_chip *chip, int fd, int data_fd,
                     const char *wanted)
{
	const char *builtin = oa_chip_builtin(chip);

	snprintf(catalog->wanted, sizeof(catalog->wanted), "%s", wanted);
	if (fd != -ENOENT) {
		char name[64];

		snprintf(name, sizeof(name), "oa-%s.xml", chip->chipset);
		catalog->has_intel_sets = load_file(catalog, fd, name) == 0;
		if (!catalog->has_intel_sets)
			drop_sets(catalog);
	}
	if (builtin) {
		AUTO_CLOSE int builtin_fd = file_open(data_fd, O_RDONLY, "%s", builtin);

		load_file(catalog, builtin_fd, builtin);
	}
}

void oa_catalog_clear(struct oa_catalog *catalog)
{
	drop_sets(catalog);
	free(catalog->names);
	*catalog = (struct oa_catalog){ 0 };
}

bool oa_catalog_refuse(struct oa_catalog *catalog, const struct oa_set *set)
{
	if (!catalog->kept[OA_KEPT_BUILTIN] || catalog->kept[OA_KEPT_BUILTIN] == set)
		return false;
	catalog->refused = set;
	return true;
}

const struct oa_set *oa_catalog_choose(const struct oa_catalog *catalog, const struct oa_device *device)
{
	struct oa_program program;

	for (size_t i = catalog->refused ? OA_KEPT_BUILTIN : 0; i < OA_KEPT_COUNT; i++)
		if (catalog->kept[i] && (!device || oa_set_program(catalog->kept[i], device, &program)))
			return catalog->kept[i];
	return NULL;
}
