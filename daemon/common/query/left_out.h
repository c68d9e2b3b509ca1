/* What a cap keeps out, as `status` and every affected answer report it. */
#pragma once

#include "common/json/write.h"

struct left_out {
	const char *what;    /* a plural noun */
	const char *setting; /* the one that raises the cap, or NULL */
	const char *affects; /* a glob over the names of metrics and tables */
	uint64_t count;
};

bool left_out_affects(const struct left_out *left_out, const char *name);

void left_out_write_members(struct json_out *out, const struct left_out *entry);
/* Writes the member `left_out`, unless the list is empty. */
void left_out_write(struct json_out *out, const struct left_out *list, size_t count);
