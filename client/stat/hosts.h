/* Merges the reports of a job's hosts into one. */
#pragma once

#include "base/field.h"

/* Adds the row of `hosts`, and the host's part of the totals, ranks, causes, incidents and notes. */
void hosts_add(struct json_object *merged, struct json_object *summary, const char *file);

/* After the last: the window, and notes on where the hosts' clocks, windows or commands disagree. */
void hosts_compare_times(struct json_object *merged);
/* Sets `straggler`. Returns its row of `hosts`, or NULL if no host stands out. */
struct json_object *hosts_find_straggler(struct json_object *merged);
/* Turns what hosts_add() has gathered into `causes` and `notes`. */
void hosts_finish(struct json_object *merged);

/* Of the hosts that have the figure; the lower of the middle two. NAN if none has it. */
double hosts_median(struct json_object *hosts, const char *key, struct json_object *except);
