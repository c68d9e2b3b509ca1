/* The Intel GPUs that have an OA unit, by PCI device id. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum oa_format {
	OA_FORMAT_A45,    /* A45_B8_C8: Haswell */
	OA_FORMAT_A32U40, /* A32u40_A4u32_B8_C8: Gen8 to Gen12 */
	OA_FORMAT_A24U40, /* A24u40_A14u32_B8_C8: DG2, Ponte Vecchio, Meteor and Arrow Lake */
	OA_FORMAT_PEC64,  /* PEC64u64: Xe2 and Xe3 */
	OA_FORMAT_COUNT,
};

/* Graphics versions, times 100. */
enum {
	OA_GEN7_5 = 750,
	OA_GEN8 = 800,
	OA_GEN9 = 900,
	OA_GEN11 = 1100,
	OA_GEN12 = 1200,
	OA_XE_HP = 1255,
	OA_XE_HPC = 1260,
	OA_XE_LPG = 1270,
	OA_XE2 = 2000,
	OA_XE3 = 3000,
};

struct oa_chip {
	const char *name;
	const char *chipset; /* as in oa-CHIPSET.xml; NULL where Intel publishes no definitions */
	uint16_t version;
	uint8_t threads_per_eu;
	const uint16_t *device_ids; /* ends with 0 */
};

#define OA_CHIPS_MAX 48

/* Both return NULL if there is none. */
const struct oa_chip *oa_chip_at(size_t index);
const struct oa_chip *oa_chip_find(uint32_t device_id);

size_t oa_chip_index(const struct oa_chip *chip);
enum oa_format oa_chip_format(const struct oa_chip *chip);

/* The file in hwmond's data that holds this chip's built-in set, or NULL. */
const char *oa_chip_builtin(const struct oa_chip *chip);
