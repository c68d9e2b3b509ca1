#include "model/place.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(PLACE_DEPTH_MAX * sizeof("ffffffffffffffff:ffffffff:ffffffff:ffffffff") < FIELD_TEXT_MAX,
               "all levels fit");

/* Each level is NAMESPACE:PID:PARENT, with :TID if that is not the pid, and a blank. All are hexadecimal. */
void place_format(const struct place_level *levels, size_t depth, char ret[static FIELD_TEXT_MAX])
{
	*ret = '\0';
	for (const struct place_level *level = levels; level < levels + depth; level++) {
		ret += sprintf(ret, "%" PRIx64 ":%x:%x", level->namespace, level->pid, level->parent_pid);
		ret += level->tid != level->pid ? sprintf(ret, ":%x ", level->tid) : sprintf(ret, " ");
	}
}

static int32_t take_id(char **at, int32_t fallback)
{
	return **at == ':' ? (int32_t)(strtoul(*at + 1, at, 16) & INT32_MAX) : fallback;
}

bool place_find(const char *text, uint64_t namespace, struct place_level *ret)
{
	for (char *at; text && namespace; text = at + 1) {
		if (strtoull(text, &at, 16) == namespace) {
			ret->namespace = namespace;
			ret->pid = take_id(&at, 0);
			ret->parent_pid = take_id(&at, 0);
			ret->tid = take_id(&at, ret->pid);
			return true;
		}
		at = strchr(at, ' ');
		if (!at)
			break;
	}
	return false;
}

uint64_t place_outermost(const char *text)
{
	return text ? strtoull(text, NULL, 16) : 0;
}
