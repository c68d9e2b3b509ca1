/* Isolated CPUs: those that the administrator has set aside for work that no interrupt may disturb. */
#pragma once

#include "base/cpuset.h"
#include "model/setting.h"

struct isolation {
	struct cpuset cpus; /* isolcpus=, nohz_full= and isolated cpuset partitions */
	struct cpuset at_boot;
	unsigned generation; /* grows whenever `cpus` changes */
	int root_fd;
	unsigned polls_to_skip;
};

void isolation_init(struct isolation *isolation, int root_fd);

/* Partitions come and go without a device event, so they must be looked for. */
void isolation_refresh(struct isolation *isolation);

/* The same for a regular call. Where the search is long, some calls do nothing. */
void isolation_poll(struct isolation *isolation);

/* Those in nohz_full=, which run without a timer tick. */
void isolation_tickless(int root_fd, struct cpuset *ret);

/*
 * The CPUs that a source's `exclude_cpus` setting names. Returns whether the setting is the default,
 * "isolated", and not a list that the administrator wrote.
 */
bool isolation_excluded(const struct cpuset *isolated, const char *setting, struct cpuset *ret);

#define EXCLUDE_CPUS_TEXT_MAX 256

int exclude_cpus_check(const char *value, char *problem, size_t problem_size);

#define EXCLUDE_CPUS_SETTING(settings, consequence)                                                          \
	{                                                                                                    \
		.key = "exclude_cpus", .type = SETTING_TEXT, SETTING_FIELD(settings, exclude_cpus),          \
		.fallback = "isolated", .check = exclude_cpus_check,                                         \
		.help = "CPUs that this source never interrupts: a list such as 2-5,8, nothing, or "         \
			"isolated for those in isolcpus=, nohz_full= and isolated cpuset "                   \
			"partitions. " consequence,                                                          \
	}
