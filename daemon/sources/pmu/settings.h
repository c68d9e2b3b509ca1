/* The settings that the sources core, uncore and power have in common. */
#pragma once

#include "sources/isolation.h"

#define NAMED_EVENTS_TEXT_MAX 4096
#define NAMED_EVENTS_MAX 64

int named_events_check(const char *value, char *problem, size_t problem_size);
