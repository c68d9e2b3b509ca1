/* A PMU as sysfs describes it, and events packed through its own format/ files. */
#pragma once

#include "base/cpuset.h"

#define PMU_DIRECTORY "sys/bus/event_source/devices"
#define PMU_NAME_MAX 64
#define PMU_CONFIG_WORDS 3
#define PMU_TERMS_MAX 256

struct pmu {
	int dir_fd; /* its sysfs folder, for other files and for listing events/ */
	char name[PMU_NAME_MAX];
	uint32_t type;
	/*
	 * Where to open an event, once each: `cpumask`, or `cpus` on a core PMU. The kernel silently
	 * redirects any other CPU, which would count a box twice. Without either file, any CPU will do.
	 */
	struct cpuset cpus;
	bool any_cpu;
};

struct pmu_event {
	uint32_t type;
	bool exclude_user, exclude_kernel; /* only core PMUs accept these */
	bool saturates;                    /* its counter stops when it is full */
	uint64_t config[PMU_CONFIG_WORDS];
	double scale; /* an alias's .scale, or NAN */
};

/* One format/ file: "config:0-7,32-35" puts a value's low 8 bits at 0 and its next 4 at 32. */
struct pmu_format {
	unsigned word;
	uint64_t mask;
};

/* -ENOENT if there is no such PMU. Types are assigned at registration, so never keep one across opens. */
int pmu_open(int root_fd, const char *name, struct pmu *ret);

/* Accepts PMU_CLOSED, so `AUTO_PMU struct pmu pmu = PMU_CLOSED` works. */
void pmu_close(struct pmu *pmu);
#define PMU_CLOSED ((struct pmu){ .dir_fd = -1 })
#define AUTO_PMU __attribute__((cleanup(pmu_close)))

/*
 * Encodes what perf accepts between slashes: an alias from events/, terms, or both, as in "cas_count_read",
 * "event=0x83,umask=4,edge", "gt-actual-frequency,gt=1" or "config=0x100000". Later terms replace earlier
 * ones. -ENOENT: unknown alias or term. -ERANGE: a value does not fit. -EINVAL: malformed.
 */
int pmu_encode(const struct pmu *pmu, const char *terms, struct pmu_event *ret);

/*
 * Matches a PMU's name and returns its box number, or -1. "uncore_imc_#" matches uncore_imc_3 and a lone
 * uncore_imc (box 0), but not uncore_imc_free_running_0. Any other pattern is a glob, and gives 0.
 */
int pmu_match(const char *pattern, const char *name);

int pmu_format_parse(const char *text, struct pmu_format *ret);
int pmu_format_pack(const struct pmu_format *format, uint64_t value,
                    uint64_t config[static PMU_CONFIG_WORDS]);
