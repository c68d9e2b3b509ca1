#include "sources/oa/device.h"
#include "sources/oa/xe_uapi.h"

#include <ctype.h>
#include <hwmond/cleanup.h>
#include <i915_drm.h>
#include <string.h>

#define SUBSLICES_PER_SLICE_MAX 8

enum variable_kind {
	VARIABLE_EUS,
	VARIABLE_EUS_PER_SUBSLICE,
	VARIABLE_THREADS,
	VARIABLE_SLICES,
	VARIABLE_SUBSLICES,
	VARIABLE_SLICE_MASK,
	VARIABLE_SUBSLICE_MASK,
	VARIABLE_TIMESTAMP_HZ,
	VARIABLE_MIN_HZ,
	VARIABLE_MAX_HZ,
	VARIABLE_L3_BANKS,
	VARIABLE_L3_NODES,
	VARIABLE_SQIDIS,
	VARIABLE_COMPUTE_ENGINES,
	VARIABLE_COPY_ENGINES,
	VARIABLE_VERSION,
	VARIABLE_UNTOLD,
	/* For the rest, 0 is a value like any other. */
	VARIABLE_REVISION,
	VARIABLE_QUERY_MODE,
	VARIABLE_HAS_SLICE,
	VARIABLE_HAS_SLICE_CORE,
	VARIABLE_HAS_CORE,
};

static const struct {
	const char *name;
	enum variable_kind kind;
} variables[] = {
	{ "EuCoresTotalCount", VARIABLE_EUS },
	{ "VectorEngineTotalCount", VARIABLE_EUS },
	{ "VectorEnginePerXeCoreCount", VARIABLE_EUS_PER_SUBSLICE },
	{ "EuThreadsCount", VARIABLE_THREADS },
	{ "VectorEngineThreadsCount", VARIABLE_THREADS },
	{ "EuSlicesTotalCount", VARIABLE_SLICES },
	{ "SliceTotalCount", VARIABLE_SLICES },
	{ "EuSubslicesTotalCount", VARIABLE_SUBSLICES },
	{ "EuDualSubslicesTotalCount", VARIABLE_SUBSLICES },
	{ "XeCoreTotalCount", VARIABLE_SUBSLICES },
	{ "SliceMask", VARIABLE_SLICE_MASK },
	{ "GtSliceMask", VARIABLE_SLICE_MASK },
	{ "SubsliceMask", VARIABLE_SUBSLICE_MASK },
	{ "DualSubsliceMask", VARIABLE_SUBSLICE_MASK },
	{ "XeCoreMask", VARIABLE_SUBSLICE_MASK },
	{ "GtSubsliceMask", VARIABLE_SUBSLICE_MASK },
	{ "GtDualSubsliceMask", VARIABLE_SUBSLICE_MASK },
	{ "GtXeCoreMask", VARIABLE_SUBSLICE_MASK },
	{ "GpuTimestampFrequency", VARIABLE_TIMESTAMP_HZ },
	{ "GpuMinFrequency", VARIABLE_MIN_HZ },
	{ "GpuMaxFrequency", VARIABLE_MAX_HZ },
	{ "L3BankTotalCount", VARIABLE_L3_BANKS },
	{ "L3BankMaxCount", VARIABLE_L3_BANKS },
	{ "L3NodeTotalCount", VARIABLE_L3_NODES },
	{ "SqidiTotalCount", VARIABLE_SQIDIS },
	{ "ComputeEngineTotalCount", VARIABLE_COMPUTE_ENGINES },
	{ "CopyEngineTotalCount", VARIABLE_COPY_ENGINES },
	{ "SkuRevisionId", VARIABLE_REVISION },
	{ "QueryMode", VARIABLE_QUERY_MODE },
	{ "GraphicsVersion", VARIABLE_VERSION }, /* ours, for the built-in sets */
	/* No driver reports the first three, and Mesa and IGT disagree on what the last one counts. */
	{ "GeometryPipeTotalCount", VARIABLE_UNTOLD },
	{ "DepthPipeTotalCount", VARIABLE_UNTOLD },
	{ "ColorPipeTotalCount", VARIABLE_UNTOLD },
	{ "EuDualSubslicesSlice0123Count", VARIABLE_UNTOLD },
};

static bool bit_is_set(const uint8_t *bytes, size_t bit)
{
	return bytes[bit / 8] >> bit % 8 & 1;
}

static uint32_t count_bits(const uint8_t *bytes, size_t size)
{
	uint32_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += (uint32_t)__builtin_popcount(bytes[i]);
	return count;
}

/* From DG2 on the drivers give one flat mask of cores, in which each slice has a fixed share. */
static unsigned cores_per_slice(const struct oa_chip *chip)
{
	if (chip->version >= OA_XE3)
		return 6;
	return chip->version >= OA_XE_HP && chip->version != OA_XE_HPC ? 4 : SUBSLICES_PER_SLICE_MAX;
}

static int add_subslice(struct oa_device *device, size_t slice, size_t subslice)
{
	if (slice >= OA_SLICES_MAX || subslice >= SUBSLICES_PER_SLICE_MAX)
		return -EBADMSG;
	device->subslices[slice] |= 1u << subslice;
	return 0;
}

static int add_core(struct oa_device *device, size_t core)
{
	unsigned share = cores_per_slice(device->chip);

	return add_subslice(device, core / share, core % share);
}

static int finish_topology(struct oa_device *device)
{
	uint8_t *slices = device->subslices;

	/* DG2-G11 has just two slices, and its definitions call them 2 and 3 wherever a mask puts them. */
	if (device->chip->chipset && strcmp(device->chip->chipset, "acmgt1") == 0 && !slices[2] &&
	    !slices[3]) {
		memcpy(slices + 2, slices, 2);
		memset(slices, 0, 2);
	}
	return device->eu_count > 0 ? 0 : -EBADMSG;
}

static bool i915_topology_fits(const struct drm_i915_query_topology_info *info, size_t size)
{
	size_t slices = info->max_slices;

	return slices <= OA_SLICES_MAX && (slices + 7) / 8 <= size &&
	       info->max_subslices <= info->subslice_stride * 8 &&
	       info->subslice_offset + slices * info->subslice_stride <= size &&
	       info->eu_offset + slices * info->max_subslices * info->eu_stride <= size;
}

int oa_device_parse_i915_topology(struct oa_device *device, const uint8_t *bytes, size_t size)
{
	struct drm_i915_query_topology_info info;
	bool flat = device->chip->version >= OA_XE_HP;
	const uint8_t *masks;

	if (size < sizeof(info))
		return -EBADMSG;
	memcpy(&info, bytes, sizeof(info));
	masks = bytes + sizeof(info);
	if (!i915_topology_fits(&info, size - sizeof(info)))
		return -EBADMSG;

	device->eu_count = 0;
	memset(device->subslices, 0, sizeof(device->subslices));
	for (size_t slice = 0; slice < info.max_slices; slice++) {
		const uint8_t *subslices = masks + info.subslice_offset + slice * info.subslice_stride;

		for (size_t subslice = 0; subslice < info.max_subslices; subslice++) {
			size_t core = slice * info.max_subslices + subslice;

			if (!bit_is_set(masks, slice) || !bit_is_set(subslices, subslice))
				continue;
			if ((flat ? add_core(device, core) : add_subslice(device, slice, subslice)) < 0)
				return -EBADMSG;
			device->eu_count +=
				count_bits(masks + info.eu_offset + core * info.eu_stride, info.eu_stride);
		}
	}
	return finish_topology(device);
}

static int add_cores(struct oa_device *device, const uint8_t *mask, size_t size)
{
	for (size_t core = 0; core < size * 8; core++)
		if (bit_is_set(mask, core) && add_core(device, core) < 0)
			return -EBADMSG;
	return 0;
}

static void set_l3_banks(struct oa_device *device, const uint8_t *mask, size_t size)
{
	device->l3_banks = count_bits(mask, size);
	device->l3_groups = 0;
	for (size_t i = 0; i < size; i++)
		device->l3_groups += !!(mask[i] & 0x0f) + !!(mask[i] & 0xf0);
}

int oa_device_parse_xe_topology(struct oa_device *device, const uint8_t *bytes, size_t size)
{
	uint32_t eus_per_core = 0;

	memset(device->subslices, 0, sizeof(device->subslices));
	for (size_t at = 0; at < size;) {
		struct xe_query_topology_mask head;
		const uint8_t *mask;

		if (size - at < sizeof(head))
			return -EBADMSG;
		memcpy(&head, bytes + at, sizeof(head));
		at += sizeof(head);
		if (size - at < head.num_bytes)
			return -EBADMSG;
		mask = bytes + at;
		at += head.num_bytes;

		/* The OA unit that hwmond opens is in the first GT, and counts only that. */
		if (head.gt_id != 0)
			continue;
		if (head.type == XE_TOPO_L3_BANK)
			set_l3_banks(device, mask, head.num_bytes);
		else if (head.type == XE_TOPO_EU_PER_DSS || head.type == XE_TOPO_SIMD16_EU_PER_DSS)
			eus_per_core = count_bits(mask, head.num_bytes);
		else if ((head.type == XE_TOPO_DSS_GEOMETRY || head.type == XE_TOPO_DSS_COMPUTE) &&
		         add_cores(device, mask, head.num_bytes) < 0)
			return -EBADMSG;
	}
	device->eu_count = eus_per_core * count_bits(device->subslices, sizeof(device->subslices));
	return finish_topology(device);
}

/* Moves past `prefix` and the number after it, if both are there. */
static bool take_numbered(const char **text, const char *prefix, uint8_t *ret)
{
	size_t length = strlen(prefix);
	unsigned long number;
	char *end;

	if (strncmp(*text, prefix, length) != 0 || !isdigit((unsigned char)(*text)[length]))
		return false;
	number = strtoul(*text + length, &end, 10);
	if (number > UINT8_MAX)
		return false;
	*ret = (uint8_t)number;
	*text = end;
	return true;
}

bool oa_variable_find(const char *name, struct oa_variable *ret)
{
	struct oa_variable found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (strcmp(name, variables[i].name) == 0) {
			*ret = (struct oa_variable){ .kind = variables[i].kind };
			return true;
		}

	if (take_numbered(&name, "GtXeCore", &found.core))
		found.kind = VARIABLE_HAS_CORE;
	else if (!take_numbered(&name, "GtSlice", &found.slice))
		return false;
	else if (take_numbered(&name, "XeCore", &found.core) ||
	         take_numbered(&name, "DualSubslice", &found.core))
		found.kind = VARIABLE_HAS_SLICE_CORE;
	else
		found.kind = VARIABLE_HAS_SLICE;
	if (*name)
		return false;
	*ret = found;
	return true;
}

static uint64_t slice_mask(const struct oa_device *device)
{
	uint64_t mask = 0;

	for (unsigned slice = 0; slice < OA_SLICES_MAX; slice++)
		mask |= (uint64_t)(device->subslices[slice] != 0) << slice;
	return mask;
}

static uint64_t subslice_mask(const struct oa_device *device)
{
	unsigned stride = device->chip->version < OA_GEN11 ? 3 : 8;
	uint64_t mask = 0;

	for (unsigned slice = 0; slice < 8; slice++)
		mask |= (uint64_t)device->subslices[slice] << slice * stride;
	return mask;
}

static bool has_subslice(const struct oa_device *device, unsigned slice, unsigned subslice)
{
	return slice < OA_SLICES_MAX && subslice < SUBSLICES_PER_SLICE_MAX &&
	       (device->subslices[slice] >> subslice & 1);
}

static uint64_t variable_value(struct oa_variable variable, const struct oa_device *device)
{
	uint32_t subslices = count_bits(device->subslices, sizeof(device->subslices));
	unsigned share = cores_per_slice(device->chip);

	switch ((enum variable_kind)variable.kind) {
	case VARIABLE_EUS:
		return device->eu_count;
	case VARIABLE_EUS_PER_SUBSLICE:
		return subslices ? device->eu_count / subslices : 0;
	case VARIABLE_THREADS:
		return device->chip->threads_per_eu;
	case VARIABLE_SLICES:
		return (uint64_t)__builtin_popcountll(slice_mask(device));
	case VARIABLE_SUBSLICES:
		return subslices;
	case VARIABLE_SLICE_MASK:
		return slice_mask(device);
	case VARIABLE_SUBSLICE_MASK:
		return subslice_mask(device);
	case VARIABLE_TIMESTAMP_HZ:
		return device->timestamp_hz;
	case VARIABLE_MIN_HZ:
		return device->min_hz;
	case VARIABLE_MAX_HZ:
		return device->max_hz;
	case VARIABLE_L3_BANKS:
		return device->l3_banks;
	case VARIABLE_L3_NODES:
		return device->l3_banks / 4;
	case VARIABLE_SQIDIS:
		/* Small Xe3 parts group their banks in twos, and nothing that the driver tells sets them
		 * apart. */
		return device->chip->version >= OA_XE3 && device->l3_banks < 8 ? 0 : device->l3_groups;
	case VARIABLE_COMPUTE_ENGINES:
		return device->compute_engines;
	case VARIABLE_COPY_ENGINES:
		return device->copy_engines;
	case VARIABLE_VERSION:
		return device->chip->version;
	case VARIABLE_REVISION:
		return device->revision;
	case VARIABLE_HAS_SLICE:
		return variable.slice < OA_SLICES_MAX && device->subslices[variable.slice];
	case VARIABLE_HAS_SLICE_CORE:
		return has_subslice(device, variable.slice, variable.core);
	case VARIABLE_HAS_CORE:
		return has_subslice(device, variable.core / share, variable.core % share);
	case VARIABLE_QUERY_MODE:
	case VARIABLE_UNTOLD:
		break;
	}
	return 0;
}

bool oa_variable_value(struct oa_variable variable, const struct oa_device *device, uint64_t *ret)
{
	uint64_t value = variable_value(variable, device);

	if (value == 0 && variable.kind <= VARIABLE_UNTOLD)
		return false;
	*ret = value;
	return true;
}
