#include "common/query/left_out.h"

#include <fnmatch.h>
#include <stdio.h>

bool left_out_affects(const struct left_out *left_out, const char *name)
{
	return fnmatch(left_out->affects, name, FNM_EXTMATCH) == 0;
}

void left_out_write_members(struct json_out *out, const struct left_out *entry)
{
	char message[256];

	snprintf(message, sizeof(message), "%llu %s%s %s left out; %s%s", (unsigned long long)entry->count,
	         entry->count == 1 ? "of the " : "", entry->what, entry->count == 1 ? "is" : "are",
	         entry->setting ? "raise " : "no setting raises this limit", entry->setting ?: "");
	json_string(out, "what", entry->what);
	json_integer(out, "count", (double)entry->count);
	json_string(out, "setting", entry->setting);
	json_string(out, "message", message);
}

void left_out_write(struct json_out *out, const struct left_out *list, size_t count)
{
	if (count == 0)
		return;
	json_open(out, "left_out", '[');
	for (size_t i = 0; i < count; i++) {
		json_open(out, NULL, '{');
		left_out_write_members(out, &list[i]);
		json_close(out, '}');
	}
	json_close(out, ']');
}
