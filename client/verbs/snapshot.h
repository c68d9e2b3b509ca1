#pragma once

#include <json.h>

/* One row for each series, under a line with the time. */
void snapshot_print_table(struct json_object *snapshot);
