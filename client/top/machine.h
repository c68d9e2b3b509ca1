/* What top and stat work out from the `topology` reply. */
#pragma once

#include "top/timeline.h"

/* From these shares of its capacity on, a resource counts as near its limit. */
#define LIMIT_BANDWIDTH 0.7 /* DRAM, socket links and PCIe: queues grow long before the wire is full */
#define LIMIT_BUSY 0.9      /* CPUs and GPUs */
/* Likewise for the share of the time in which some task is stalled. */
#define LIMIT_IO_STALL 0.2
#define LIMIT_MEMORY_STALL 0.1

#define SOCKETS_MAX 16
#define GPUS_MAX 16
#define PARTS_MAX 64 /* channels, links or stacks of one socket */

enum pcie_way {
	PCIE_TO_DEVICE,
	PCIE_FROM_DEVICE,
};

/* The item of topology[list] whose `key` is the string `value`, or NULL. */
struct json_object *machine_find(struct json_object *topology, const char *list, const char *key,
                                 const char *value);
struct json_object *machine_part(struct json_object *topology, const char *list, const char *socket,
                                 const char *part);

/* Bytes a second, each way, of the links between a stack's root ports and their devices. NAN if unknown. */
double machine_stack_capacity(struct json_object *topology, const char *socket, const char *stack);
/* Payload that moves one way through a stack. */
struct reading machine_stack_flow(const struct timeline *timeline, const char *socket, const char *stack,
                                  enum pcie_way way, int64_t column);
/* The busier way's share of `capacity`. */
double machine_stack_load(const struct timeline *timeline, const char *socket, const char *stack,
                          double capacity, int64_t column);
