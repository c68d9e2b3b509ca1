/* What a plan is made for: the CPUs, those of them to be left alone, and the names of the PMUs. */
#pragma once

#include "sources/pmu/pmu.h"
#include "sources/pmu/settings.h"
#include "sources/system/topology.h"

struct machine {
	int root_fd; /* borrowed */
	struct cpu_topology *topology;
	struct cpuset excluded;
	bool excluded_by_default;   /* they are the kernel's isolated CPUs, not the administrator's list */
	bool reads_by_neighbours;   /* the administrator allows what neighbours.h does */
	char (*pmus)[PMU_NAME_MAX]; /* in natural order */
	size_t pmu_count, pmu_capacity;
	uint64_t pmu_hash; /* of their names and masks */
};

/* Where in a PMU's mask a CPU stands. A package with several dies has one CPU in the mask for each. */
struct site {
	const struct cpu_place *cpu;
	unsigned rank;  /* among the mask's CPUs of the same socket */
	unsigned ranks; /* how many those are */
	bool first;     /* of the whole mask */
};

/* `first` is as for cpu_topology_update(). Clear the machine after a failure too. */
int machine_read(struct machine *machine, int root_fd, const struct cpu_topology *first,
                 const struct cpuset *isolated, const struct counters_settings *settings);
void machine_clear(struct machine *machine);

/* Lists the online CPUs on which to open a PMU's events. Returns their number or -ENOMEM; free() the list. */
int machine_sites(const struct machine *machine, const struct pmu *pmu, struct site **ret);

/* Whether the kernel now lists other PMUs, or has moved one to other CPUs. */
bool machine_pmus_changed(const struct machine *machine);

bool machine_has_pmu(const struct machine *machine, const char *pattern);
bool machine_has_smt(const struct machine *machine);
