/* One GPU's render node and its OA stream. Errors are negative errnos. */
#pragma once

#include "sources/gpu/drm_card.h"
#include "sources/oa/driver.h"
#include "sources/oa/switch_log.h"

/* It must not move while it is open. */
struct oa_stream {
	int root_fd, sleep_lock;
	struct drm_card card;
	const struct oa_driver *driver;
	struct oa_node node;
	int fd;
	int64_t opened_ns;
	struct oa_decoder decoder;
	struct oa_switch_log switches; /* it outlasts closing */
	struct oa_anchor anchor;       /* taken once in each drain that needs it */
	bool anchored;
};

/* NULL unless the card is Intel's, under a driver that has OA. */
const struct oa_driver *oa_driver_of(const struct drm_card *card);

void oa_stream_init(struct oa_stream *stream, int root_fd, int sleep_lock, const struct drm_card *card,
                    const struct oa_chip *chip);

/* Opens the render node, which can wake the GPU, and fills `node.device`. -EOPNOTSUPP if there is no OA. */
int oa_stream_probe(struct oa_stream *stream);

/* After a probe: gives the kernel this programming unless it has it, and returns the id. */
int oa_stream_configure(struct oa_stream *stream, const struct oa_program *program);

/* -ECANCELED while the machine is going to sleep. */
int oa_stream_open(struct oa_stream *stream, uint64_t config_id);

/* Reads what there is into `decoder.sums` and the switch log. Returns the number of bytes. */
int oa_stream_drain(struct oa_stream *stream);

/* Closes the stream and the node, so that the GPU can sleep. */
void oa_stream_close(struct oa_stream *stream);
