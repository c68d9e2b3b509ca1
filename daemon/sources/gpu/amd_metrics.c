#include "sources/gpu/amd_metrics.h"

#include "sources/gpu/figures.h"

#include <string.h>

#define HEADER_SIZE 4 /* u16 size, u8 format, u8 content */

/* An offset of 0 means that the version has no such field. */
struct field {
	uint16_t offset;
	uint8_t size;
	double scale;
};

/* Offsets are those of struct gpu_metrics_vF_C in the kernel's kgd_pp_interface.h. */
struct layout {
	uint8_t format, first_content, last_content;
	struct field fields[AMD_VALUE_COUNT];
	size_t throttle_status; /* indep_throttle_status */
	size_t throttle_status_from_content;
	size_t throttle_counts; /* throttle_residency_prochot, and the six that follow */
};

/* clang-format off */
#define PERCENT(offset) { offset, 2, 0.01 }
#define MHZ(offset) { offset, 2, 1e6 }
#define WHOLE(offset) { offset, 2, 1 }
#define HUNDREDTHS(offset) { offset, 2, 0.01 }
#define THOUSANDTHS(offset, size) { offset, size, 0.001 }
#define NONE { 0 }

/* Format 2 has the load too, but in percent on some chips and hundredths of that on others. */
static const struct layout layouts[] = {
	/*           busy         memory busy  power                graphics  memory    edge, hotspot, memory */
	{ 1, 0, 0, { PERCENT(28), PERCENT(30), WHOLE(34),           MHZ(54),  MHZ(58),  WHOLE(16), WHOLE(18), WHOLE(20) } },
	{ 1, 1, 3, { PERCENT(16), PERCENT(18), WHOLE(22),           MHZ(54),  MHZ(58),  WHOLE(4), WHOLE(6), WHOLE(8) },
	  .throttle_status = 112, .throttle_status_from_content = 3 },
	{ 1, 4, 4, { PERCENT(12), PERCENT(14), WHOLE(10),           MHZ(240), MHZ(280), NONE, WHOLE(4), WHOLE(6) } },
	{ 1, 5, 5, { PERCENT(12), PERCENT(14), WHOLE(10),           MHZ(312), MHZ(352), NONE, WHOLE(4), WHOLE(6) } },
	{ 2, 0, 0, { NONE,        NONE,        THOUSANDTHS(44, 2),  MHZ(80),  MHZ(84),  HUNDREDTHS(16) } },
	{ 2, 1, 4, { NONE,        NONE,        THOUSANDTHS(40, 2),  MHZ(76),  MHZ(80),  HUNDREDTHS(4) },
	  .throttle_status = 120, .throttle_status_from_content = 2 },
	{ 3, 0, 0, { PERCENT(42), NONE,        THOUSANDTHS(112, 4), MHZ(174), MHZ(186), HUNDREDTHS(4) },
	  .throttle_counts = 228 },
};
/* clang-format on */

struct table {
	const uint8_t *bytes;
	size_t size;
};

/* The driver fills the table with ones, and then writes the fields that the chip has. */
static bool read_field(const struct table *table, size_t offset, size_t size, uint64_t *ret)
{
	uint64_t value = 0;

	if (offset == 0 || size == 0 || offset + size > table->size)
		return false;
	for (size_t i = size; i-- > 0;)
		value = value << 8 | table->bytes[offset + i];
	*ret = value;
	return value != UINT64_MAX >> (64 - 8 * size);
}

static const struct layout *find_layout(uint8_t format, uint8_t content)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].format == format && content >= layouts[i].first_content &&
		    content <= layouts[i].last_content)
			return &layouts[i];
	return NULL;
}

static double decode_value(const struct table *table, const struct layout *layout, enum amd_value which)
{
	const struct field *field = &layout->fields[which];
	uint64_t raw;

	if (!read_field(table, field->offset, field->size, &raw))
		return NAN;
	if ((which == AMD_BUSY_RATIO || which == AMD_MEMORY_BUSY_RATIO) && raw > 100)
		return NAN;
	/* A card without one of these sensors gives 0 for it. */
	if (which >= AMD_EDGE_CELSIUS && raw == 0)
		return NAN;
	return (double)raw * field->scale;
}

/* The SMU_THROTTLER_*_BIT of amdgpu_smu.h come in four groups of 16. */
static unsigned decode_throttles(uint64_t status)
{
	static const unsigned groups[] = { GPU_THROTTLE_POWER, GPU_THROTTLE_CURRENT, GPU_THROTTLE_THERMAL,
		                           GPU_THROTTLE_OTHER };
	unsigned throttles = 0;

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (status >> 16 * i & 0xffff)
			throttles |= groups[i];
	return throttles;
}

/* They are PROCHOT, three power limits and three temperatures. */
static bool decode_throttle_counts(const struct table *table, size_t offset, struct amd_metrics *metrics)
{
	for (size_t i = 0; i < 7; i++) {
		uint64_t count;

		if (offset == 0 || !read_field(table, offset + 4 * i, 4, &count))
			return false;
		if (i >= 1 && i <= 3)
			metrics->power_throttle_count += (uint32_t)count;
		else
			metrics->thermal_throttle_count += (uint32_t)count;
	}
	return true;
}

int amd_metrics_decode(const uint8_t *bytes, size_t size, struct amd_metrics *ret)
{
	struct table table = { bytes, size < HEADER_SIZE ? 0 : (size_t)(bytes[0] | bytes[1] << 8) };
	const struct layout *layout;
	uint64_t status = 0;

	if (table.size < HEADER_SIZE || table.size > size)
		return -EINVAL;
	layout = find_layout(bytes[2], bytes[3]);
	if (!layout)
		return -EOPNOTSUPP;

	memset(ret, 0, sizeof(*ret));
	for (enum amd_value which = 0; which < AMD_VALUE_COUNT; which++)
		ret->values[which] = decode_value(&table, layout, which);
	ret->has_throttles = bytes[3] >= layout->throttle_status_from_content &&
	                     read_field(&table, layout->throttle_status, 8, &status);
	if (ret->has_throttles)
		ret->throttles = decode_throttles(status);
	ret->has_throttle_counts = decode_throttle_counts(&table, layout->throttle_counts, ret);
	return 0;
}
