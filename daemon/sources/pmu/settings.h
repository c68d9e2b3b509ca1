/* The settings that the sources core, uncore and power have in common. */
#pragma once

#include "model/setting.h"

#define EXCLUDE_CPUS_TEXT_MAX 256
#define NAMED_EVENTS_TEXT_MAX 4096
#define NAMED_EVENTS_MAX 64

int exclude_cpus_check(const char *value, char *problem, size_t problem_size);
int named_events_check(const char *value, char *problem, size_t problem_size);

#define EXCLUDE_CPUS_SETTING(settings, consequence)                                                          \
	{                                                                                                    \
		.key = "exclude_cpus", .type = SETTING_TEXT, SETTING_FIELD(settings, exclude_cpus),          \
		.fallback = "isolated", .check = exclude_cpus_check,                                         \
		.help = "CPUs that are never interrupted to read a counter: a list such as 2-5,8, nothing, " \
			"or isolated for those in isolcpus= and nohz_full=. " consequence,                   \
	}
