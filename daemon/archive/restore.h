/* Puts the history from the files back into the store. */
#pragma once

#include "store/store.h"

enum file_verdict {
	FILE_SOUND, /* or cut short where a crash can cut it */
	FILE_DAMAGED,
	FILE_NEWER,
};

/* Takes in one file, up to its first flaw, before any series is in use. Series of metrics that are gone or
 * have changed are passed over.
 */
enum file_verdict restore_file(struct store *store, const void *bytes, size_t size, bool recent,
                               size_t *ret_sound_size);

/* Takes in every file. Those that are not sound are renamed and logged. Returns how many were. */
unsigned restore_directory(struct store *store, int directory_fd);
