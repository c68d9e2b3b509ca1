/* Divides the machine's counters among the workloads that ran. docs/workloads.md gives the method. */
#pragma once

#include "common/tables/workloads.h"
#include "server/join/placement.h"
#include "store/store.h"

#include <json-c/json_object.h>

struct gpu_claim {
	uint32_t party;
	const char *gpu;
	double busy_ratio;
};

/* Set `store`, and zero the rest. */
struct hardware {
	struct store *store;
	uint16_t *sockets; /* by CPU */
	size_t cpu_count, socket_count;
	struct cpuset online;

	/* The claims of this second. Parties are positions among the rows. */
	struct placement placement;
	struct gpu_claim *gpu_claims;
	size_t gpu_claim_count, gpu_claim_capacity;
};

void hardware_free(struct hardware *hardware);

/* Takes the sockets and their CPUs from the result of `topology`. */
void hardware_set_layout(struct hardware *hardware, struct json_object *topology);

/* Whether any counter of the CPUs has a value in this second. If not, claims on CPUs are of no use. */
bool hardware_counts_cpus(const struct hardware *hardware);
bool hardware_has_gpus(const struct hardware *hardware);

/* `cpus` is a list such as "0-3,8". An empty one stands for all. */
void hardware_claim_cpus(struct hardware *hardware, uint32_t party, double seconds, const char *cpus);

/* Lists the CPUs that the party has claimed. If there are none, the text stays as it is. */
void hardware_list_claimed(const struct hardware *hardware, uint32_t party, char *cpus, size_t size);

/* The text must last until hardware_divide(). */
void hardware_claim_gpu(struct hardware *hardware, struct gpu_claim claim);

/* Fills in the shares and their flags, and forgets the claims. The first row gets the remainder. */
void hardware_divide(struct hardware *hardware, union field (*rows)[WORKLOAD_COLUMN_COUNT], size_t count);
