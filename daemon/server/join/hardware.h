/* Divides the machine's counters among the workloads that ran. docs/workloads.md gives the method. */
#pragma once

#include "common/tables/workloads.h"
#include "server/join/claims.h"
#include "store/store.h"

#include <json-c/json_object.h>

typedef union field workload_row[WORKLOAD_COLUMN_COUNT];

/* Set `store`, and zero the rest. */
struct hardware {
	struct store *store;
	uint16_t *sockets;              /* by CPU */
	size_t cpu_count, socket_count; /* they never fall, so earlier claims stay within them */
	struct cpuset online;
};

void hardware_free(struct hardware *hardware);

/* Takes the sockets and their CPUs from the result of `topology`. */
void hardware_set_layout(struct hardware *hardware, struct json_object *topology);

/* Whether any counter of the CPUs has a value in this second. If not, claims on CPUs are of no use. */
bool hardware_counts_cpus(const struct hardware *hardware);
bool hardware_has_gpus(const struct hardware *hardware);

/* `cpus` is a list such as "0-3,8". An empty one stands for all. */
void hardware_claim_cpus(const struct hardware *hardware, struct claims *claims, uint32_t party,
                         double seconds, const char *cpus);

/*
 * Fills in the shares and their flags, of the second that is ending or of the longer step that has just
 * ended. The first row gets the remainder. It leaves the claims on CPUs settled.
 */
void hardware_divide(const struct hardware *hardware, enum level level, struct claims *claims,
                     workload_row *rows, size_t count);
