/* Fetches a history that is too large for one answer: by time, and by series if one step is too large. */
#pragma once

#include <stdbool.h>

#include "session/asker.h"

/* The caller frees *ret. Fails as the asker does, or with -EFBIG if even the client cannot hold it all. */
int paging_fetch(struct asker asker, const char *params, bool with_progress, char **ret);
