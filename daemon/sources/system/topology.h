/* The machine's online CPUs and memory nodes, read below a root directory. Any source may use it. */
#pragma once

#include "base/cpuset.h"

#include <hwmond/cleanup.h>

#define NODES_MAX 1024 /* the largest MAX_NUMNODES */

enum core_type {
	CORE_UNIFORM, /* not a hybrid chip */
	CORE_PERFORMANCE,
	CORE_EFFICIENCY,
};

enum cpu_vendor {
	CPU_VENDOR_OTHER,
	CPU_VENDOR_INTEL,
	CPU_VENDOR_AMD,
	CPU_VENDOR_HYGON,
};

/* Ids are the kernel's. They can be sparse and huge, so never index an array with one. */
struct cpu_place {
	int id;
	int socket;  /* physical_package_id; 0 where the kernel knows none */
	int die;     /* die_id; 0 likewise */
	int core;    /* unique on the machine: the core's lowest online CPU */
	int core_id; /* the kernel's, unique on the die; else as `core` */
	int node;    /* -1 if unknown */
	enum core_type type;
};

/* Of the first CPU in /proc/cpuinfo. Numbers that it does not give are -1. */
struct cpu_identity {
	enum cpu_vendor vendor;
	int family, model, stepping;
	bool hypervisor;
	char name[64]; /* may be empty */
};

struct cpu_topology {
	struct cpu_identity identity;
	struct cpuset online;
	struct cpuset slower;   /* efficiency cores by inference, where no PMU lists them */
	struct cpu_place *cpus; /* the online ones. All three lists ascend by id */
	int *sockets;
	int *nodes; /* those without CPUs too; none on a kernel without NUMA */
	size_t cpu_count, socket_count, node_count;
};

/* Returns 0, -ENOENT if there is no CPU below root_fd, or -ENOMEM. */
int cpu_topology_read(int root_fd, struct cpu_topology **ret);

/*
 * The same without interrupting any CPU, as reading /proc/cpuinfo and base frequencies can: what those told
 * is taken from `first`. With NULL, they are read.
 */
int cpu_topology_update(int root_fd, const struct cpu_topology *first, struct cpu_topology **ret);

void cpu_topology_free(struct cpu_topology *topology);
DEFINE_CLEANUP(struct cpu_topology *, cpu_topology_free)

/* NULL unless that CPU is online. */
const struct cpu_place *cpu_topology_find(const struct cpu_topology *topology, int cpu);

/* The socket's position in `sockets`, or -1. */
int cpu_topology_socket_index(const struct cpu_topology *topology, int socket);

/* Decodes the first block of /proc/cpuinfo. */
void cpu_identity_parse(const char *cpuinfo, struct cpu_identity *ret);

/* Decodes a mask such as "00000001,0000ff00". Returns 0 or -EINVAL. */
int cpu_mask_parse(const char *mask, struct cpuset *ret);
