/* Sentences about a `status` result, which doctor prints too. They may hold foreign text. */
#pragma once

#include "base/field.h"

struct status_line {
	char text[512];
};

/* "hwmond 0.1 on db1: 412 series for 0.3% of a CPU" */
struct status_line status_headline(struct json_object *hello, struct json_object *daemon);
/* How far back each step of `daemon.history` goes. */
struct status_line status_reach(struct json_object *history);
