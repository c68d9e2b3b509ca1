#include "sources/gpu/amd_metrics.h"

#include "base/file.h"
#include "sources/gpu/figures.h"

#include <fcntl.h>
#include <hwmond/cleanup.h>
#include <string.h>

#define HEADER_SIZE 4 /* u16 size, u8 format, u8 content */

#define HOTSPOT_THROTTLER (UINT64_C(1) << 36)
#define HOTSPOT_NEAR_LIMIT_CELSIUS 10
#define HOTSPOT_USUAL_LIMIT_CELSIUS 100
#define THROTTLE_COUNTS_MAX 4
#define LINKS 8
#define NPU_COLUMNS 8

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
	unsigned throttle_status_from_content;
	uint16_t power_counts[THROTTLE_COUNTS_MAX], thermal_counts[THROTTLE_COUNTS_MAX]; /* u32 residencies */
	struct link_counts {
		uint16_t offset, count;
	} links_read, links_written; /* u64 each */
	uint16_t npu_columns, npu_clock;
};

/* clang-format off */
#define PERCENT(offset) { offset, 2, 0.01 }
#define MHZ(offset) { offset, 2, 1e6 }
#define WHOLE(offset) { offset, 2, 1 }
#define HUNDREDTHS(offset) { offset, 2, 0.01 }
#define THOUSANDTHS(offset, size) { offset, size, 0.001 }
#define NONE { 0 }
#define XGMI(offset) .links_read = { offset, LINKS }, .links_written = { (offset) + 8 * LINKS, LINKS }

/* Format 2 has the load too, but in percent on some chips and hundredths of that on others. */
static const struct layout layouts[] = {
	/*           busy         memory busy  power                graphics  memory    edge, hotspot, memory */
	{ 1, 0, 0, { PERCENT(28), PERCENT(30), WHOLE(34),           MHZ(54),  MHZ(58),  WHOLE(16), WHOLE(18), WHOLE(20) } },
	{ 1, 1, 3, { PERCENT(16), PERCENT(18), WHOLE(22),           MHZ(54),  MHZ(58),  WHOLE(4), WHOLE(6), WHOLE(8) },
	  .throttle_status = 112, .throttle_status_from_content = 3 },
	{ 1, 4, 4, { PERCENT(12), PERCENT(14), WHOLE(10),           MHZ(240), MHZ(280), NONE, WHOLE(4), WHOLE(6) },
	  XGMI(104) },
	{ 1, 5, 5, { PERCENT(12), PERCENT(14), WHOLE(10),           MHZ(312), MHZ(352), NONE, WHOLE(4), WHOLE(6) },
	  XGMI(176) },
	{ 1, 6, 6, { PERCENT(12), PERCENT(14), WHOLE(10),           MHZ(264), MHZ(304), NONE, WHOLE(4), WHOLE(6) },
	  .power_counts = { 40 }, .thermal_counts = { 36, 44, 48, 52 }, XGMI(128) },
	{ 1, 7, 8, { PERCENT(12), PERCENT(14), WHOLE(10),           MHZ(296), MHZ(336), NONE, WHOLE(4), WHOLE(6) },
	  .power_counts = { 48 }, .thermal_counts = { 44, 52, 56, 60 }, XGMI(136) },
	{ 2, 0, 0, { NONE,        NONE,        THOUSANDTHS(44, 2),  MHZ(80),  MHZ(84),  HUNDREDTHS(16) } },
	{ 2, 1, 4, { NONE,        NONE,        THOUSANDTHS(40, 2),  MHZ(76),  MHZ(80),  HUNDREDTHS(4) },
	  .throttle_status = 120, .throttle_status_from_content = 2 },
	{ 3, 0, 0, { PERCENT(42), NONE,        THOUSANDTHS(112, 4), MHZ(174), MHZ(186), HUNDREDTHS(4) },
	  .power_counts = { 232, 236, 240 }, .thermal_counts = { 228, 244, 248, 252 },
	  .npu_columns = 46, .npu_clock = 180 },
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

/* The ids are those of enum amdgpu_metrics_attr_id. Of an array, such as the graphics clocks, the first
 * counts. */
static void place_attribute(struct layout *layout, unsigned id, uint16_t offset, uint8_t size,
                            uint16_t instances)
{
	enum {
		PROCHOT = 10,
		POWER_LIMIT,
		SOCKET_TEMPERATURE,
		REGULATOR_TEMPERATURE,
		HBM_TEMPERATURE,
		XGMI_READ = 29,
		XGMI_WRITTEN,
	};
	static const struct {
		unsigned id;
		enum amd_value which;
		double scale;
	} values[] = {
		{ 0, AMD_HOTSPOT_CELSIUS, 1 },
		{ 1, AMD_MEMORY_CELSIUS, 1 },
		{ 3, AMD_POWER_WATTS, 1 },
		{ 4, AMD_BUSY_RATIO, 0.01 },
		{ 5, AMD_MEMORY_BUSY_RATIO, 0.01 },
		{ 33, AMD_FREQUENCY_HERTZ, 1e6 },
		{ 37, AMD_MEMORY_FREQUENCY_HERTZ, 1e6 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		if (values[i].id == id)
			layout->fields[values[i].which] = (struct field){ offset, size, values[i].scale };
	if (size == sizeof(uint64_t) && (id == XGMI_READ || id == XGMI_WRITTEN))
		*(id == XGMI_READ ? &layout->links_read : &layout->links_written) =
			(struct link_counts){ offset, instances };
	if (size < 4 || id < PROCHOT || id > HBM_TEMPERATURE)
		return;
	if (id == POWER_LIMIT)
		layout->power_counts[0] = offset;
	else
		layout->thermal_counts[id == PROCHOT ? 0 : id - POWER_LIMIT] = offset;
}

/*
 * Version 1.9 describes itself: a 32-bit count, and that many unpadded entries. Each is a 64-bit tag, as
 * AMDGPU_METRICS_ENC_ATTR makes it, and then its values. Nothing can be found past an entry of unknown
 * length.
 */
static void read_layout(const struct table *table, struct layout *layout)
{
	size_t at = HEADER_SIZE + 4;
	uint64_t count, tag;

	if (!read_field(table, HEADER_SIZE, 4, &count))
		return;
	for (; count > 0 && read_field(table, at, sizeof(tag), &tag); count--) {
		size_t instances = tag & 0x3ff, type = tag >> 20 & 0xf, size = (size_t)1 << type / 2;

		at += sizeof(tag);
		if (size > sizeof(uint64_t) || at + instances * size > table->size)
			return;
		if (instances > 0)
			place_attribute(layout, tag >> 10 & 0x3ff, at, size, instances);
		at += instances * size;
	}
}

static bool find_layout(const struct table *table, struct layout *ret)
{
	uint8_t format = table->bytes[2], content = table->bytes[3];

	if (format == 1 && content == 9) {
		*ret = (struct layout){ 0 };
		read_layout(table, ret);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		*ret = layouts[i];
		if (ret->format == format && content >= ret->first_content && content <= ret->last_content)
			return true;
	}
	return false;
}

static double decode_value(const struct table *table, const struct layout *layout, enum amd_value which)
{
	const struct field *field = &layout->fields[which];
	uint64_t raw;

	if (!read_field(table, field->offset, field->size, &raw))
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

/*
 * RDNA3 and RDNA4 set a throttler's bit for any share of its limit above 0
 * (smu_v13_0_7_get_throttler_status), and the hotspot's is rarely 0.
 */
static bool hotspot_is_cool(double celsius, double limit_celsius)
{
	return celsius <
	       (limit_celsius > 0 ? limit_celsius : HOTSPOT_USUAL_LIMIT_CELSIUS) - HOTSPOT_NEAR_LIMIT_CELSIUS;
}

/* Returns whether the chip has any of them. */
static bool add_counts(const struct table *table, const uint16_t offsets[static THROTTLE_COUNTS_MAX],
                       uint32_t *sum)
{
	bool any = false;
	uint64_t count;

	for (size_t i = 0; i < THROTTLE_COUNTS_MAX; i++) {
		if (!read_field(table, offsets[i], 4, &count))
			continue;
		*sum += (uint32_t)count;
		any = true;
	}
	return any;
}

/* Returns whether the chip has any link. */
static bool add_links(const struct table *table, struct link_counts counts, uint64_t *sum)
{
	bool any = false;
	uint64_t kib;

	for (size_t i = 0; i < counts.count; i++) {
		if (!read_field(table, counts.offset + i * sizeof(kib), sizeof(kib), &kib))
			continue;
		*sum += kib;
		any = true;
	}
	return any;
}

static void decode_npu(const struct table *table, const struct layout *layout, struct amd_metrics *ret)
{
	uint64_t raw;

	ret->npu_busy_ratio = NAN;
	for (size_t i = 0; layout->npu_columns && i < NPU_COLUMNS; i++)
		if (read_field(table, layout->npu_columns + 2 * i, 2, &raw))
			ret->npu_busy_ratio = fmax(ret->npu_busy_ratio, (double)raw / 100);
	ret->npu_hertz = read_field(table, layout->npu_clock, 2, &raw) ? (double)raw * 1e6 : NAN;
}

int amd_metrics_decode(const uint8_t *bytes, size_t size, double hotspot_limit_celsius,
                       struct amd_metrics *ret)
{
	struct table table = { bytes, size < HEADER_SIZE ? 0 : (size_t)(bytes[0] | bytes[1] << 8) };
	struct layout layout;
	uint64_t status = 0;

	if (table.size < HEADER_SIZE || table.size > size)
		return -EINVAL;
	if (!find_layout(&table, &layout))
		return -EOPNOTSUPP;

	memset(ret, 0, sizeof(*ret));
	for (enum amd_value which = 0; which < AMD_VALUE_COUNT; which++)
		ret->values[which] = decode_value(&table, &layout, which);
	ret->has_throttles = bytes[3] >= layout.throttle_status_from_content &&
	                     read_field(&table, layout.throttle_status, 8, &status);
	if (hotspot_is_cool(ret->values[AMD_HOTSPOT_CELSIUS], hotspot_limit_celsius))
		status &= ~HOTSPOT_THROTTLER;
	if (ret->has_throttles)
		ret->throttles = decode_throttles(status);
	ret->has_throttle_counts = add_counts(&table, layout.power_counts, &ret->power_throttle_count) &&
	                           add_counts(&table, layout.thermal_counts, &ret->thermal_throttle_count);
	ret->has_links = add_links(&table, layout.links_read, &ret->link_read_kib) &&
	                 add_links(&table, layout.links_written, &ret->link_written_kib);
	decode_npu(&table, &layout, ret);
	return 0;
}

int amd_metrics_load(int dir_fd, const char *path, double hotspot_limit_celsius, struct amd_metrics *ret)
{
	AUTO_CLOSE int fd = file_open(dir_fd, O_RDONLY, "%s", path);
	uint8_t table[AMD_METRICS_SIZE_MAX];
	ssize_t size;

	if (fd < 0)
		return fd;
	size = read(fd, table, sizeof(table));
	return size < 0 ? -errno : amd_metrics_decode(table, (size_t)size, hotspot_limit_celsius, ret);
}
