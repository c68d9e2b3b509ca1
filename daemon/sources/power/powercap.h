/* RAPL through /sys/class/powercap, for where perf does not offer it. */
#pragma once

#include "sources/pmu/machine.h"
#include "sources/sampler.h"

#define POWERCAP_DIRECTORY "sys/class/powercap"

/* No package and no whole machine draws this much, so a step that implies more was a reset. */
#define POWERCAP_PACKAGE_WATTS_MAX 2000
#define POWERCAP_PLATFORM_WATTS_MAX 10000

struct powercap_zone {
	int fd;          /* -1 if its socket is excluded */
	int socket, die; /* the die is -1 where a zone is the whole package */
	const char *domain;
	int series;        /* the dies of a package share one */
	uint64_t range_uj; /* where the counter wraps, or 0 if unknown */
	uint64_t energy_uj;
	double watts;
	enum state state;
};

/* A zeroed one has no zones. */
struct powercap {
	struct powercap_zone *zones;
	size_t count, capacity;
};

/* Declares the series. Returns 0, -ENOENT without zones, or why no zone could be read. */
int powercap_open(struct powercap *powercap, const struct machine *machine, int root_fd, struct output *out,
                  const struct metric *metric);
void powercap_sample(struct powercap *powercap, struct output *out, double seconds);
void powercap_close(struct powercap *powercap);

/* How many zones are left alone because their CPU is excluded. */
size_t powercap_count_excluded(const struct powercap *powercap);

/* "package-1" and "package-1-die-0" give 1, and any other name -1. The die is -1 if there is none. */
int powercap_package_parse(const char *name, int *ret_die);

/* The mean power since the zone's last reading, across at most one wrap. -ERANGE if it was reset. */
int powercap_watts(const struct powercap_zone *zone, uint64_t energy_uj, double seconds, double *ret);
