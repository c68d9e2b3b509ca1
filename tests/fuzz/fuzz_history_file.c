/* A history file as it is, or, since no mutation gets past a checksum, plain chunks that are packed here. */
#include "archive/format.h"
#include "archive/restore.h"
#include "common/tables/list.h"
#include "fuzz/fuzz.h"
#include "sources/registry.h"

#include <string.h>
#include <sys/param.h>
#include <zstd.h>

static size_t pack(const uint8_t *data, size_t size, char *file, size_t capacity)
{
	struct file_header header = { .version = HISTORY_VERSION, .byte_order = 1 };
	size_t used = sizeof(header);
	struct chunk chunk;

	memcpy(header.magic, HISTORY_MAGIC, sizeof(header.magic));
	memcpy(file, &header, sizeof(header));
	for (size_t length; size >= sizeof(chunk) && used + 16 + ZSTD_compressBound(size) < capacity;
	     data += length, size -= length) {
		struct chunk_frame frame;

		memcpy(&chunk, data, sizeof(chunk));
		length = MIN(sizeof(chunk) + chunk.size, size);
		frame.size = ZSTD_compress(file + used + sizeof(frame), ZSTD_compressBound(length), data,
		                           length, -5);
		frame.inverted_size = ~frame.size;
		memcpy(file + used, &frame, sizeof(frame));
		used += sizeof(frame) + frame.size;
	}
	return used;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct ring_limits limits = { { 4, 12, 8, 4 }, 1 << 20 };
	static char file[1 << 20];
	struct store *store = store_new(&limits);

	for (size_t i = 0; registry_source(i); i++)
		store_add_source(store, registry_source(i));
	for (const struct table *const *table = tables; *table; table++)
		store_add_table(store, *table);
	if (size > 0 && data[0] == HISTORY_MAGIC[0])
		restore_file(store, data, size, true, &(size_t){ 0 });
	else
		restore_file(store, file, pack(data, size, file, sizeof(file)), false, &(size_t){ 0 });
	store_resume(store);
	store_close_tick(store, INT64_C(1800000120000), 1000);
	for (size_t i = 0; i < store->family_count; i++)
		if (store->families[i].count > 0)
			store_read(store, store->families[i].series[0],
			           &(struct window){ LEVEL_MINUTES, INT64_C(1800000120000), 120000 },
			           &(struct lens){ LEVEL_TENS, true });
	store_free(store);
	return 0;
}
