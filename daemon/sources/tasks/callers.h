/* Tells the server, which can open no file, where the processes are that have connected to it. */
#pragma once

#include "model/desired.h"
#include "sources/output.h"
#include "sources/tasks/known_tasks.h"

/* Zeroed at first. */
struct callers {
	uint32_t answered[DESIRED_CALLERS_MAX];
};

void callers_answer(struct callers *callers, struct known_tasks *known, const struct desired *desired,
                    struct output *out);
