#include "sources/oa/stream.h"
#include "base/clock.h"
#include "base/file.h"
#include "sources/oa/sleep_guard.h"

#include <fcntl.h>
#include <string.h>

#define VENDOR_INTEL 0x8086
#define KERNEL_ENOTSUPP 524 /* i915 lets this one escape to user space */
#define PERIOD_MAX_US 12000
#define EXPONENT_MAX 31
#define READ_BYTES 65536
#define READS_PER_DRAIN_MAX 512 /* twice the kernel's buffer */

const struct oa_driver *oa_driver_of(const struct drm_card *card)
{
	if (!card->pci || card->vendor_id != VENDOR_INTEL)
		return NULL;
	if (strcmp(card->driver, oa_driver_i915.name) == 0)
		return &oa_driver_i915;
	return strcmp(card->driver, oa_driver_xe.name) == 0 ? &oa_driver_xe : NULL;
}

void oa_stream_init(struct oa_stream *stream, int root_fd, int sleep_lock, const struct drm_card *card,
                    const struct oa_chip *chip)
{
	*stream = (struct oa_stream){
		.root_fd = root_fd,
		.sleep_lock = sleep_lock,
		.card = *card,
		.driver = oa_driver_of(card),
		.node = { .fd = -1, .device.chip = chip },
		.fd = -1,
	};
}

static uint64_t read_hz(const struct oa_stream *stream, const char *file)
{
	uint64_t mhz = 0;

	file_read_u64(stream->root_fd, &mhz, "sys/class/drm/%s/%s", stream->card.card, file);
	return mhz * 1000000;
}

int oa_stream_probe(struct oa_stream *stream)
{
	struct oa_node *node = &stream->node;
	int fd, r;

	if (!file_exists(stream->root_fd, "sys/class/drm/%s/metrics", stream->card.card))
		return -EOPNOTSUPP;
	if (!stream->card.render[0])
		return -ENOENT;
	/* Ioctls need no write access, so the worker is given none. */
	fd = file_open(stream->root_fd, O_RDONLY | O_NOCTTY, "dev/dri/%s", stream->card.render);
	if (fd < 0)
		return fd;
	close_fd(&node->fd);
	node->fd = fd;

	r = stream->driver->probe(node);
	if (r < 0)
		return r;
	node->device.min_hz = read_hz(stream, stream->driver->min_mhz);
	node->device.max_hz = read_hz(stream, stream->driver->max_mhz);
	return 0;
}

static int find_config(const struct oa_stream *stream, const char *guid)
{
	uint64_t id;
	int r = file_read_u64(stream->root_fd, &id, "sys/class/drm/%s/metrics/%s/id", stream->card.card,
	                      guid);

	return r < 0 ? r : id == 0 || id > INT_MAX ? -EBADMSG : (int)id;
}

/* Configurations are shared with other tools by their GUID, so they are never removed. */
int oa_stream_configure(struct oa_stream *stream, const struct oa_program *program)
{
	int r = find_config(stream, program->guid);

	if (r < 0)
		r = stream->driver->add_config(&stream->node, program);
	if (r == -EADDRINUSE)
		r = find_config(stream, program->guid);
	return r == -KERNEL_ENOTSUPP ? -EOPNOTSUPP : r;
}

static void take_anchor(struct oa_stream *stream)
{
	const struct oa_node *node = &stream->node;
	struct oa_anchor *anchor = &stream->anchor;
	uint64_t ticks;

	stream->anchored = true;
	if (node->streamer_hz == 0 || stream->driver->read_clock(node, &ticks, &anchor->time_ns) < 0) {
		*anchor = (struct oa_anchor){ .time_ns = clock_now_ns(CLOCK_MONOTONIC) };
		return;
	}
	/* From DG2 to Arrow Lake, reports count the same clock with one or more extra low bits. */
	anchor->ticks_hz = node->device.timestamp_hz;
	anchor->ticks = (uint32_t)((unsigned __int128)ticks * anchor->ticks_hz / node->streamer_hz);
}

static void note_switch(void *userdata, uint32_t ticks, uint32_t context)
{
	struct oa_stream *stream = userdata;

	if (!stream->anchored)
		take_anchor(stream);
	oa_switch_log_add(&stream->switches,
	                  (struct oa_switch){ oa_anchor_time_ns(&stream->anchor, ticks), context });
}

/* The kernel does not say when, only that it was after the last report that it handed over. */
static void note_loss(void *userdata)
{
	struct oa_stream *stream = userdata;

	if (!stream->anchored)
		take_anchor(stream);
	oa_switch_log_add(
		&stream->switches,
		(struct oa_switch){
			.time_ns = stream->decoder.seen
	                                   ? oa_anchor_time_ns(&stream->anchor, stream->decoder.last_ticks)
	                                   : stream->opened_ns,
			.lost = true,
		});
}

/* The longest period that Haswell's counters survive with a report or two lost. It suits the others too. */
static unsigned choose_exponent(uint64_t timestamp_hz)
{
	unsigned exponent = 0;

	while (exponent < EXPONENT_MAX && (UINT64_C(4) << exponent) * 1000000 / timestamp_hz <= PERIOD_MAX_US)
		exponent++;
	return exponent;
}

int oa_stream_open(struct oa_stream *stream, uint64_t config_id)
{
	const struct oa_device *device = &stream->node.device;
	int fd;

	if (!oa_sleep_lock_take(stream->sleep_lock, stream->node.fd))
		return -ECANCELED;
	fd = stream->driver->open_stream(&stream->node, config_id, choose_exponent(device->timestamp_hz));
	if (fd < 0)
		return fd == -KERNEL_ENOTSUPP ? -EOPNOTSUPP : fd;
	stream->fd = fd;
	stream->opened_ns = clock_now_ns(CLOCK_MONOTONIC);
	oa_decoder_init(&stream->decoder, device, true);
	stream->decoder.observer = (struct oa_observer){ note_switch, note_loss, stream };
	return 0;
}

int oa_stream_drain(struct oa_stream *stream)
{
	uint8_t buffer[READ_BYTES];
	int total = 0;

	stream->anchored = false;
	for (int i = 0; i < READS_PER_DRAIN_MAX; i++) {
		int r = stream->driver->read(stream->fd, &stream->decoder, buffer, sizeof(buffer));

		if (r == -EAGAIN || r == -EINTR)
			break;
		if (r < 0)
			return r;
		total += r;
		/* The buffer is empty. Under a slow driver there would always be something new by the next
		 * read. */
		if (r > OA_READ_STATUS && r < READ_BYTES - 2 * OA_REPORT_SIZE_MAX)
			break;
	}
	return total;
}

void oa_stream_close(struct oa_stream *stream)
{
	close_fd(&stream->fd);
	if (stream->node.fd >= 0)
		oa_sleep_lock_release(stream->sleep_lock, stream->node.fd);
	close_fd(&stream->node.fd);
}
