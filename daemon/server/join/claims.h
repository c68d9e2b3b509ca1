/* Who had the CPUs and the GPUs. Parties are positions among the rows of workloads. */
#pragma once

#include "server/join/placement.h"

struct gpu_claim {
	uint32_t party;
	char gpu[64];
	double busy_ratio;
	double open_ratio; /* the share of the time for which it had the GPU open */
};

/* A zeroed one is empty. */
struct claims {
	struct placement placement;
	struct gpu_claim *gpus;
	size_t gpu_count, gpu_capacity;
};

void claims_free(struct claims *claims);

/* Keeps the memory. */
void claims_forget(struct claims *claims);

/* A party's claims on one GPU are added up. Without memory, the claim is dropped. */
void claims_add_gpu(struct claims *claims, const struct gpu_claim *claim);

/* The party had the GPU open for all of a second. Its load may be NAN. */
void claims_use_gpu(struct claims *claims, uint32_t party, const char *gpu, double busy_ratio);

/* Lists the CPUs that the party has claimed. If there are none, the text stays as it is. */
void claims_list_cpus(const struct claims *claims, uint32_t party, char *cpus, size_t size);
