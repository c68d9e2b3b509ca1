#include "server/join/claims.h"

#include "base/array.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

void claims_free(struct claims *claims)
{
	placement_free(&claims->placement);
	free(claims->gpus);
}

void claims_forget(struct claims *claims)
{
	claims->placement.count = claims->placement.claim_count = claims->gpu_count = 0;
}

void claims_add_gpu(struct claims *claims, const struct gpu_claim *claim)
{
	for (size_t i = 0; i < claims->gpu_count; i++) {
		struct gpu_claim *held = &claims->gpus[i];

		if (held->party == claim->party && strcmp(held->gpu, claim->gpu) == 0) {
			held->busy_ratio += claim->busy_ratio;
			held->open_ratio += claim->open_ratio;
			return;
		}
	}
	if (ARRAY_RESERVE(claims->gpus, claims->gpu_capacity, claims->gpu_count + 1) == 0)
		claims->gpus[claims->gpu_count++] = *claim;
}

void claims_use_gpu(struct claims *claims, uint32_t party, const char *gpu, double busy_ratio)
{
	struct gpu_claim claim = { party, .busy_ratio = fmax(busy_ratio, 0), .open_ratio = 1 };

	snprintf(claim.gpu, sizeof(claim.gpu), "%s", gpu);
	claims_add_gpu(claims, &claim);
}

void claims_list_cpus(const struct claims *claims, uint32_t party, char *cpus, size_t size)
{
	struct cpuset set = { 0 };

	for (size_t i = 0; i < claims->placement.count; i++)
		if (claims->placement.stays[i].party == party)
			cpuset_add(&set, claims->placement.stays[i].cpu);
	if (cpuset_next(&set, 0) >= 0)
		cpuset_format(&set, cpus, size);
}
