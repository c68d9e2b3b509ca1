/* RAPL through /sys/class/powercap, for where perf does not offer it. */
#pragma once

#include "sources/pmu/machine.h"
#include "sources/sampler.h"

#define POWERCAP_DIRECTORY "sys/class/powercap"
#define POWERCAP_ZONES_MAX 128

/* No domain draws this much, so a step that implies more was a reset. */
#define POWERCAP_WATTS_MAX 10000

struct powercap_zone {
	int fd; /* -1 if its socket is excluded */
	int socket;
	const char *domain;
	int series;        /* the dies of a package share one */
	uint64_t range_uj; /* where the counter wraps, or 0 if unknown */
	uint64_t energy_uj;
	double watts;
	enum state state;
};

/* A zeroed one has no zones. */
struct powercap {
	struct powercap_zone zones[POWERCAP_ZONES_MAX];
	size_t count;
};

/* Declares the series. Returns 0, -ENOENT without zones, or why no zone could be read. */
int powercap_open(struct powercap *powercap, const struct machine *machine, int root_fd, struct output *out,
                  const struct metric *metric);
void powercap_sample(struct powercap *powercap, struct output *out, double seconds);
void powercap_close(struct powercap *powercap);

/* The mean power between two readings, across at most one wrap. -ERANGE if the counter was reset. */
int powercap_watts(uint64_t before_uj, uint64_t now_uj, uint64_t range_uj, double seconds, double *ret);
