/* Which workload a cgroup belongs to, from its path alone. docs/workloads.md lists the layouts. */
#pragma once

#include "common/table.h"

#include <sys/types.h>

#define WORKLOAD_DEPTH_MAX 16 /* what lies deeper, or has too long a path, counts towards its ancestor */
#define WORKLOAD_NO_USER ((uid_t)-1)

enum workload_kind {
	KIND_CGROUP,
	KIND_SERVICE,
	KIND_SESSION,
	KIND_CONTAINER,
	KIND_POD,
	KIND_VM,
	KIND_JOB,
	KIND_COUNT,
};

/* Who knows a better name than the path has. */
enum workload_registry {
	REGISTRY_NONE,
	REGISTRY_CONTAINERS, /* Docker or podman, by `id` */
	REGISTRY_KUBELET,    /* by `id` */
	REGISTRY_PROXMOX,    /* by `name` */
	REGISTRY_SLURM,      /* the title of the job's slurmstepd */
};

struct workload {
	enum workload_kind kind;
	enum workload_registry registry;
	uid_t user;                  /* the one that the path names, or WORKLOAD_NO_USER */
	bool branch;                 /* each cgroup below it is a workload of its own, as below a slice */
	char cgroup[FIELD_TEXT_MAX]; /* where it begins, which is the key of its row:
	                                "/system.slice/db.service" */
	char name[FIELD_TEXT_MAX];   /* users' text */
	char id[65];
};

/* Takes a path as /proc/PID/cgroup has it. Any other text gives the workload "/". */
void workload_of(const char *cgroup, struct workload *ret);

/* Its processes have users of their own, so their uids say nothing about its owner. */
static inline bool workload_is_walled(enum workload_kind kind)
{
	return kind == KIND_CONTAINER || kind == KIND_POD || kind == KIND_VM;
}

const char *workload_kind_name(enum workload_kind kind);
