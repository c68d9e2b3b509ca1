/* Where history is kept, how far back it reaches, and what history.memory takes from it. */
#pragma once

#include "server/methods/service.h"

void history_status_describe(const struct service *service, struct source_status *ret);

/* Writes members of `status`. It leaves out the levels that the tier cannot read. */
void history_status_write_reach(struct json_out *out, const struct service *service, enum tier tier);

/* Whether history.memory has cost a window that begins at `since_ms` some of its length or of its detail. */
bool history_status_is_cut(const struct store *store, int64_t since_ms, struct left_out *ret);
