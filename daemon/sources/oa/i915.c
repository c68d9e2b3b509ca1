#include "base/clock.h"
#include "sources/oa/driver.h"
#include "sources/oa/i915_uapi.h"

#include <string.h>
#include <xf86drm.h>

#define RENDER_TIMESTAMP_REGISTER 0x2358
#define REVISION_WITH_POLL_PERIOD 5
#define TOPOLOGY_BYTES_MAX 65536

static int call(int fd, unsigned long request, void *argument)
{
	int r = drmIoctl(fd, request, argument);

	return r < 0 ? -errno : r;
}

static int get_parameter(int fd, int parameter)
{
	int value = 0;
	int r = call(fd, DRM_IOCTL_I915_GETPARAM, &(drm_i915_getparam_t){ parameter, &value });

	return r < 0 ? r : value;
}

/* Returns the item's length. Its own error comes back in that field while the ioctl succeeds. */
static int query_topology(int fd, void *bytes, int size)
{
	struct drm_i915_query_item item = {
		.query_id = DRM_I915_QUERY_TOPOLOGY_INFO,
		.length = size,
		.data_ptr = (uintptr_t)bytes,
	};
	struct drm_i915_query query = { .num_items = 1, .items_ptr = (uintptr_t)&item };
	int r = call(fd, DRM_IOCTL_I915_QUERY, &query);

	return r < 0 ? r : item.length;
}

static int read_topology(struct oa_node *node)
{
	AUTO_FREE uint8_t *bytes = NULL;
	int size = query_topology(node->fd, NULL, 0), r;

	if (size <= 0 || size > TOPOLOGY_BYTES_MAX)
		return size < 0 ? size : -EBADMSG;
	bytes = calloc(1, (size_t)size);
	if (!bytes)
		return -ENOMEM;
	r = query_topology(node->fd, bytes, size);
	return r < 0 ? r : oa_device_parse_i915_topology(&node->device, bytes, (size_t)size);
}

static int i915_probe(struct oa_node *node)
{
	int streamer_hz = get_parameter(node->fd, I915_PARAM_CS_TIMESTAMP_FREQUENCY);
	int oa_hz = get_parameter(node->fd, I915_OA_TIMESTAMP_FREQUENCY);
	int revision = get_parameter(node->fd, I915_PARAM_REVISION);

	if (streamer_hz <= 0)
		return streamer_hz ?: -EBADMSG;
	if (revision < 0)
		return revision;
	/* The two clocks differ only from DG2 on, and a kernel that cannot tell them apart has no OA there.
	 */
	if (oa_hz <= 0 && node->device.chip->version >= OA_XE_HP)
		return -EOPNOTSUPP;

	node->streamer_hz = (uint64_t)streamer_hz;
	node->device.timestamp_hz = (uint64_t)(oa_hz > 0 ? oa_hz : streamer_hz);
	node->device.revision = (uint32_t)revision;
	return read_topology(node);
}

static uint32_t block_count(const struct oa_block *block)
{
	return block ? (uint32_t)block->count : 0;
}

static uint64_t block_address(const struct oa_block *block)
{
	return block ? (uintptr_t)block->registers : 0;
}

static int i915_add_config(const struct oa_node *node, const struct oa_program *program)
{
	struct drm_i915_perf_oa_config config = {
		.n_mux_regs = block_count(program->blocks[OA_BLOCK_NOA]),
		.n_boolean_regs = block_count(program->blocks[OA_BLOCK_OA]),
		.n_flex_regs = block_count(program->blocks[OA_BLOCK_FLEX]),
		.mux_regs_ptr = block_address(program->blocks[OA_BLOCK_NOA]),
		.boolean_regs_ptr = block_address(program->blocks[OA_BLOCK_OA]),
		.flex_regs_ptr = block_address(program->blocks[OA_BLOCK_FLEX]),
	};

	memcpy(config.uuid, program->guid, sizeof(config.uuid));
	return call(node->fd, DRM_IOCTL_I915_PERF_ADD_CONFIG, &config);
}

static int read_default_sseu(int fd, struct drm_i915_gem_context_param_sseu *sseu)
{
	struct drm_i915_gem_context_param parameter = {
		.param = I915_CONTEXT_PARAM_SSEU,
		.size = sizeof(*sseu),
		.value = (uintptr_t)sseu,
	};

	return call(fd, DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, &parameter);
}

static int i915_open_stream(const struct oa_node *node, uint64_t config_id, unsigned exponent)
{
	struct drm_i915_gem_context_param_sseu sseu = { 0 };
	struct property {
		uint64_t id, value;
	} properties[6] = {
		{ DRM_I915_PERF_PROP_SAMPLE_OA, 1 },
		{ DRM_I915_PERF_PROP_OA_METRICS_SET, config_id },
		{ DRM_I915_PERF_PROP_OA_FORMAT, i915_format_id(oa_chip_format(node->device.chip)) },
		{ DRM_I915_PERF_PROP_OA_EXPONENT, exponent },
	};
	struct drm_i915_perf_open_param parameters = {
		.flags = I915_PERF_FLAG_FD_CLOEXEC | I915_PERF_FLAG_FD_NONBLOCK,
		.num_properties = 4,
		.properties_ptr = (uintptr_t)properties,
	};

	if (get_parameter(node->fd, I915_PARAM_PERF_REVISION) >= REVISION_WITH_POLL_PERIOD)
		properties[parameters.num_properties++] =
			(struct property){ DRM_I915_PERF_PROP_POLL_OA_PERIOD, OA_POLL_PERIOD_MS * NS_PER_MS };

	/* Without this a Gen11 stream turns off half the subslices, for every program. Better no stream. */
	if (node->device.chip->version == OA_GEN11) {
		int r = read_default_sseu(node->fd, &sseu);

		if (r < 0)
			return r;
		properties[parameters.num_properties++] =
			(struct property){ DRM_I915_PERF_PROP_GLOBAL_SSEU, (uintptr_t)&sseu };
	}
	return call(node->fd, DRM_IOCTL_I915_PERF_OPEN, &parameters);
}

static int i915_read(int stream_fd, struct oa_decoder *decoder, uint8_t *buffer, size_t size)
{
	ssize_t length = read(stream_fd, buffer, size);

	if (length <= 0)
		return length < 0 ? -errno : -ENODEV;
	return oa_decoder_feed_i915(decoder, buffer, (size_t)length) ?: (int)length;
}

static int i915_read_clock(const struct oa_node *node, uint64_t *ret_ticks, int64_t *ret_ns)
{
	struct drm_i915_reg_read timestamp = { .offset = RENDER_TIMESTAMP_REGISTER | I915_REG_READ_8B_WA };
	int64_t before_ns = clock_now_ns(CLOCK_MONOTONIC);
	int r = call(node->fd, DRM_IOCTL_I915_REG_READ, &timestamp);

	if (r < 0)
		return r;
	*ret_ns = before_ns + (clock_now_ns(CLOCK_MONOTONIC) - before_ns) / 2;
	*ret_ticks = timestamp.val;
	return 0;
}

const struct oa_driver oa_driver_i915 = {
	.name = "i915",
	.min_mhz = "gt_min_freq_mhz",
	.max_mhz = "gt_max_freq_mhz",
	.probe = i915_probe,
	.add_config = i915_add_config,
	.open_stream = i915_open_stream,
	.read = i915_read,
	.read_clock = i915_read_clock,
};
