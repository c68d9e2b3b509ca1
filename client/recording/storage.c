#include "recording/storage.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/report.h"

#define IN_FILE (UINT64_C(1) << 63)
/* About what malloc() adds to each allocation. */
#define OVERHEAD_BYTES 16

struct allocation {
	struct allocation *next;
	uint64_t bytes[];
};

void storage_free(struct storage *storage)
{
	for (struct allocation *allocation = storage->allocations, *next; allocation; allocation = next) {
		next = allocation->next;
		free(allocation);
	}
	if (storage->file_size > 0)
		close(storage->fd);
	free(storage->memory);
}

const char *storage_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/var/tmp";
}

static int create_file(void)
{
	AUTO_FREE char *path = NULL;
	int fd;

	if (asprintf(&path, "%s/hwmonctl-XXXXXX", storage_directory()) < 0)
		report_out_of_memory();
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}

static int append_to_file(struct storage *storage, const void *bytes, size_t size)
{
	AUTO_CLOSE int created = -1;
	ssize_t written;

	if (storage->file_size == 0 && (storage->fd = created = create_file()) < 0)
		return created;
	written = write(storage->fd, bytes, size);
	if (written != (ssize_t)size)
		return written < 0 ? -errno : -ENOSPC;
	take_fd(&created);
	storage->file_size += size;
	return 0;
}

uint64_t storage_put(struct storage *storage, const void *bytes, size_t size)
{
	size_t place = storage->memory_size;

	if (place + size > storage->memory_max && storage->error == 0) {
		storage->error = append_to_file(storage, bytes, size);
		if (storage->error == 0)
			return IN_FILE | (storage->file_size - size);
	}
	if (place + size > storage->memory_capacity) {
		storage->memory_capacity = place + size + place / 8;
		storage->memory = must(realloc(storage->memory, storage->memory_capacity));
	}
	memcpy(storage->memory + place, bytes, size);
	storage->memory_size += size;
	return place;
}

void storage_get(const struct storage *storage, uint64_t place, void *ret, size_t size)
{
	if (!(place & IN_FILE))
		memcpy(ret, storage->memory + place, size);
	else if (pread(storage->fd, ret, size, (off_t)(place & ~IN_FILE)) != (ssize_t)size)
		exit(report(EXIT_FAILURE, "cannot read back the temporary file in %s", storage_directory()));
}

void *storage_allocate(struct storage *storage, size_t size)
{
	struct allocation *allocation = must(calloc(1, sizeof(*allocation) + size));

	storage->index_bytes += sizeof(*allocation) + size + OVERHEAD_BYTES;
	allocation->next = storage->allocations;
	storage->allocations = allocation;
	return allocation->bytes;
}

void *storage_reserve(struct storage *storage, void *items, size_t *capacity, size_t count, size_t item_size)
{
	size_t larger = MAX(count, *capacity + *capacity / 4);

	if (count <= *capacity)
		return items;
	storage->index_bytes += (larger - *capacity) * item_size + (items ? 0 : OVERHEAD_BYTES);
	*capacity = larger;
	return must(reallocarray(items, larger, item_size));
}
