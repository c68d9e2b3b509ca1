#include "sources/oa/driver.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <xf86drm.h>

#define ANSWER_BYTES_MAX (1 << 20)

/* Whether `count` elements of a structure's last member lie within `size` bytes. */
#define ELEMENTS_FIT(structure, member, count, size)                                                         \
	((count) <= ((size) - sizeof(*(structure))) / sizeof((structure)->member[0]))

static int call(int fd, unsigned long request, void *argument)
{
	int r = drmIoctl(fd, request, argument);

	return r < 0 ? -errno : r;
}

static int observe(const struct oa_node *node, uint64_t operation, const void *parameter)
{
	struct xe_observation_param request = {
		.observation_type = XE_OBSERVATION_TYPE_OA,
		.observation_op = operation,
		.param = (uintptr_t)parameter,
	};

	return call(node->fd, XE_IOCTL_OBSERVATION, &request);
}

static int take_config(struct oa_node *node, const void *answer, size_t size)
{
	const struct xe_query_config *config = answer;

	if (!ELEMENTS_FIT(config, info, 1, size))
		return -EBADMSG;
	node->device.revision = config->info[0] >> 16 & 0xff;
	return 0;
}

static int take_topology(struct oa_node *node, const void *answer, size_t size)
{
	return oa_device_parse_xe_topology(&node->device, answer, size);
}

static int take_engines(struct oa_node *node, const void *answer, size_t size)
{
	const struct xe_query_engines *list = answer;

	if (!ELEMENTS_FIT(list, engines, list->num_engines, size))
		return -EBADMSG;
	node->device.compute_engines = node->device.copy_engines = 0;
	for (size_t i = 0; i < list->num_engines; i++) {
		const struct xe_engine_class_instance *engine = &list->engines[i].instance;

		node->device.compute_engines +=
			engine->gt_id == 0 && engine->engine_class == XE_ENGINE_CLASS_COMPUTE;
		node->device.copy_engines +=
			engine->gt_id == 0 && engine->engine_class == XE_ENGINE_CLASS_COPY;
	}
	return 0;
}

static int take_gts(struct oa_node *node, const void *answer, size_t size)
{
	const struct xe_query_gt_list *list = answer;

	if (!ELEMENTS_FIT(list, gt_list, 1, size))
		return -EBADMSG;
	node->streamer_hz = list->gt_list[0].reference_clock;
	return 0;
}

/* Takes the first unit that watches render and compute engines. */
static int take_units(struct oa_node *node, const void *answer, size_t size)
{
	const struct xe_query_oa_units *list = answer;
	size_t at = sizeof(*list);

	for (size_t i = 0; i < list->num_oa_units; i++) {
		const struct xe_oa_unit *unit = (const void *)((const uint8_t *)answer + at);

		if (size - at < sizeof(*unit) || !ELEMENTS_FIT(unit, eci, unit->num_engines, size - at))
			return -EBADMSG;
		if (unit->oa_unit_type == XE_OA_UNIT_TYPE_OAG && unit->num_engines &&
		    unit->oa_timestamp_freq) {
			node->xe_unit = unit->oa_unit_id;
			node->xe_engine = unit->eci[0];
			node->device.timestamp_hz = unit->oa_timestamp_freq;
			return 0;
		}
		at += sizeof(*unit) + unit->num_engines * sizeof(unit->eci[0]);
	}
	return -EOPNOTSUPP;
}

static const struct question {
	uint32_t query;
	size_t head_size;
	int (*take)(struct oa_node *node, const void *answer, size_t size);
} questions[] = {
	{ XE_DEVICE_QUERY_OA_UNITS, sizeof(struct xe_query_oa_units), take_units },
	{ XE_DEVICE_QUERY_CONFIG, sizeof(struct xe_query_config), take_config },
	{ XE_DEVICE_QUERY_GT_TOPOLOGY, sizeof(struct xe_query_topology_mask), take_topology },
	{ XE_DEVICE_QUERY_ENGINES, sizeof(struct xe_query_engines), take_engines },
	{ XE_DEVICE_QUERY_GT_LIST, sizeof(struct xe_query_gt_list), take_gts },
};

static int ask(struct oa_node *node, const struct question *question)
{
	struct xe_device_query query = { .query = question->query };
	AUTO_FREE void *answer = NULL;
	int r = call(node->fd, XE_IOCTL_DEVICE_QUERY, &query);
	size_t size = query.size;

	if (r < 0)
		return r == -EINVAL ? -EOPNOTSUPP
		                    : r; /* a kernel from before OA does not know the question */
	if (size < question->head_size || size > ANSWER_BYTES_MAX)
		return -EBADMSG;
	answer = calloc(1, size);
	if (!answer)
		return -ENOMEM;
	query.data = (uintptr_t)answer;
	r = call(node->fd, XE_IOCTL_DEVICE_QUERY, &query);
	return r < 0 ? r : question->take(node, answer, size);
}

static int xe_probe(struct oa_node *node)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(questions); i++)
		r = ask(node, &questions[i]);
	return r;
}

static int xe_add_config(const struct oa_node *node, const struct oa_program *program)
{
	AUTO_FREE struct oa_register *registers = NULL;
	struct xe_oa_config config = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < OA_BLOCK_TYPE_COUNT; i++)
		count += program->blocks[i] ? program->blocks[i]->count : 0;
	if (count == 0)
		return -EINVAL;
	registers = calloc(count, sizeof(*registers));
	if (!registers)
		return -ENOMEM;
	for (size_t i = 0; i < OA_BLOCK_TYPE_COUNT; i++)
		for (size_t j = 0; program->blocks[i] && j < program->blocks[i]->count; j++)
			registers[config.n_regs++] = program->blocks[i]->registers[j];

	config.regs_ptr = (uintptr_t)registers;
	memcpy(config.uuid, program->guid, sizeof(config.uuid));
	return observe(node, XE_OBSERVATION_OP_ADD_CONFIG, &config);
}

static int xe_open_stream(const struct oa_node *node, uint64_t config_id, unsigned exponent)
{
	/* Both 256-byte layouts have one number: the chip decides between them. */
	uint64_t format = oa_chip_format(node->device.chip) == OA_FORMAT_PEC64
	                          ? XE_OA_FORMAT(XE_OA_FMT_TYPE_PEC, 1, 1)
	                          : XE_OA_FORMAT(XE_OA_FMT_TYPE_OAG, 5, 0);
	struct xe_ext_set_property properties[] = {
		{ .property = XE_OA_PROPERTY_OA_UNIT_ID, .value = node->xe_unit },
		{ .property = XE_OA_PROPERTY_SAMPLE_OA, .value = 1 },
		{ .property = XE_OA_PROPERTY_OA_METRIC_SET, .value = config_id },
		{ .property = XE_OA_PROPERTY_OA_FORMAT, .value = format },
		{ .property = XE_OA_PROPERTY_OA_PERIOD_EXPONENT, .value = exponent },
	};
	AUTO_CLOSE int fd = -1;

	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		properties[i].base = (struct xe_user_extension){
			.next_extension = i + 1 < ARRAY_SIZE(properties) ? (uintptr_t)&properties[i + 1] : 0,
			.name = XE_OA_EXTENSION_SET_PROPERTY,
		};
	fd = observe(node, XE_OBSERVATION_OP_STREAM_OPEN, properties);
	if (fd < 0)
		return fd;
	if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
		return -errno;
	return take_fd(&fd);
}

static int read_status(int stream_fd, struct oa_decoder *decoder)
{
	struct xe_oa_stream_status status = { 0 };
	int r = call(stream_fd, XE_OBSERVATION_IOCTL_STATUS, &status);

	if (r < 0)
		return r;
	if (status.oa_status == 0)
		return -EIO;
	if (status.oa_status & XE_OASTATUS_REPORT_LOST)
		oa_decoder_loss(decoder);
	if (status.oa_status & XE_OASTATUS_BUFFER_OVERFLOW) {
		/* Unlike i915, xe leaves the restart to us; until then the buffer mixes old reports with new.
		 */
		oa_decoder_overflow(decoder);
		r = call(stream_fd, XE_OBSERVATION_IOCTL_DISABLE, NULL);
		if (r == 0)
			r = call(stream_fd, XE_OBSERVATION_IOCTL_ENABLE, NULL);
	}
	return r < 0 ? r : OA_READ_STATUS;
}

static int xe_read(int stream_fd, struct oa_decoder *decoder, uint8_t *buffer, size_t size)
{
	ssize_t length = read(stream_fd, buffer, size);

	if (length < 0 && errno == EIO)
		return read_status(stream_fd, decoder);
	if (length <= 0)
		return length < 0 ? -errno : -ENODEV;
	return oa_decoder_feed_xe(decoder, buffer, (size_t)length) ?: (int)length;
}

static int xe_read_clock(const struct oa_node *node, uint64_t *ret_ticks, int64_t *ret_ns)
{
	struct xe_query_engine_cycles cycles = { .eci = node->xe_engine, .clockid = CLOCK_MONOTONIC };
	struct xe_device_query query = {
		.query = XE_DEVICE_QUERY_ENGINE_CYCLES,
		.size = sizeof(cycles),
		.data = (uintptr_t)&cycles,
	};
	int r = call(node->fd, XE_IOCTL_DEVICE_QUERY, &query);

	if (r < 0)
		return r;
	*ret_ticks = cycles.engine_cycles;
	*ret_ns = (int64_t)(cycles.cpu_timestamp + cycles.cpu_delta / 2);
	return 0;
}

const struct oa_driver oa_driver_xe = {
	.name = "xe",
	.min_mhz = "device/tile0/gt0/freq0/min_freq",
	.max_mhz = "device/tile0/gt0/freq0/max_freq",
	.probe = xe_probe,
	.add_config = xe_add_config,
	.open_stream = xe_open_stream,
	.read = xe_read,
	.read_clock = xe_read_clock,
};
