/* What standard error is told beside an answer. */
#pragma once

#include "base/field.h"

struct remarks {
	bool quiet;   /* Drops what comes through remarks_add_once(). */
	bool holding; /* Keeps all until remarks_finish(). */
	struct json_object *seen, *held;
};

void remarks_add(struct remarks *remarks, const char *message);
/* Drops a message that differs from an earlier one only in its numbers. */
void remarks_add_once(struct remarks *remarks, const char *message);
/* Adds, once, each message in the member `left_out` of an answer. */
void remarks_add_left_out(struct remarks *remarks, const char *answer);

/* Prints what is held, and frees all. */
void remarks_finish(struct remarks *remarks);
