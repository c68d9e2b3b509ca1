/* A metric set: the registers that program the OA unit, and the counters that its reports then yield. */
#pragma once

#include "sources/oa/equation.h"
#include "sources/oa/metrics.h"

#include <hwmond/cleanup.h>

#define OA_COUNTERS_MAX 512    /* in one set; Intel's largest has 70 */
#define OA_REGISTERS_MAX 65536 /* in one block; Intel's largest has under 3,000 */
#define OA_BLOCKS_MAX 64
#define OA_GUID_LENGTH 36
#define OA_UNIT_MAX 64

/* In the order in which they are written to the hardware. */
enum oa_block_type {
	OA_BLOCK_NOA,
	OA_BLOCK_OA,
	OA_BLOCK_FLEX,
	OA_BLOCK_TYPE_COUNT,
};

struct oa_register {
	uint32_t address, value;
};

struct oa_block {
	enum oa_block_type type;
	struct oa_equation availability;
	struct oa_register *registers;
	size_t count, capacity;
};

struct oa_counter {
	char name[OA_NAME_MAX];
	char units[OA_UNIT_MAX]; /* Intel's word */
	bool real;
	struct oa_equation equation, availability;
};

struct oa_set {
	char name[OA_NAME_MAX];
	char guid[OA_GUID_LENGTH + 1];
	struct oa_counter *counters;
	size_t counter_count, counter_capacity;
	struct oa_block *blocks;
	size_t block_count, block_capacity;
};

/* What to program on one device: a block of each type, or NULL. */
struct oa_program {
	const char *guid;
	const struct oa_block *blocks[OA_BLOCK_TYPE_COUNT];
};

void oa_set_free(struct oa_set *set);
DEFINE_CLEANUP(struct oa_set *, oa_set_free)

/* Returns the counter's position, or -1. */
int oa_set_find(const struct oa_set *set, const char *name);

/* False if the set has no programming for this device's revision or fused-off units. */
bool oa_set_program(const struct oa_set *set, const struct oa_device *device, struct oa_program *ret);

/* Gives each counter's value in Intel's unit. Those that this device lacks are unknown. */
void oa_set_evaluate(const struct oa_set *set, const struct oa_device *device, const struct oa_sums *sums,
                     struct oa_value ret[static OA_COUNTERS_MAX]);

/* How a counter is published. */
struct oa_unit {
	char name[OA_UNIT_MAX + sizeof("_per_second")];
	double scale; /* from Intel's unit */
	enum {
		OA_UNIT_COUNT, /* to be divided by the time measured */
		OA_UNIT_SHARE, /* of the GPU's clocks */
		OA_UNIT_LEVEL,
	} kind;
};

struct oa_unit oa_counter_unit(const struct oa_counter *counter);
