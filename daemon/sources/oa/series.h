/* Turns a set's counters into hwmond's metrics, for one GPU. */
#pragma once

#include "sources/oa/set.h"
#include "sources/output.h"

enum oa_headline {
	OA_HEADLINE_ACTIVE,
	OA_HEADLINE_STALL,
	OA_HEADLINE_OCCUPANCY,
	OA_HEADLINE_BUSY,
	OA_HEADLINE_CLOCK,
	OA_HEADLINE_READ,
	OA_HEADLINE_WRITE,
	OA_HEADLINE_COUNT,
};

/* The position of the set's counter for it, or -1. */
int oa_headline_find(const struct oa_set *set, enum oa_headline which);

struct oa_series {
	struct output *out;
	const char *gpu;
	const struct oa_set *set;
	int switches, losses, overflows;
	struct {
		int id, counter; /* both negative while the set has no such counter */
	} headlines[OA_HEADLINE_COUNT];
	struct oa_published {
		int id;
		struct oa_unit unit;
	} * values; /* for each counter of the set; NULL until the device is known */
	size_t value_count;
	unsigned impossible; /* a bit for each headline whose last value could not be true */
};

/* Declares the series that need no set. `gpu` must outlive them. */
void oa_series_init(struct oa_series *series, struct output *out, const char *gpu,
                    const struct oa_chip *chip);

/*
 * Declares the series of `set` and retires those of the previous one, which may have been freed. Without
 * `device` it declares only the headlines, since the device decides which counters exist. 0 or -ENOMEM.
 */
int oa_series_use(struct oa_series *series, const struct oa_set *set, const struct oa_device *device);
void oa_series_clear(struct oa_series *series);

/* The GPU is gone. Nothing may be emitted after this. A zeroed one has nothing to retire. */
void oa_series_retire(struct oa_series *series);

/* While the stream is open, a tick has the losses and either the values or the reason for none. */
void oa_series_emit_losses(const struct oa_series *series, const struct oa_sums *sums, double seconds);

/* Returns the share of the time in which the GPU had work, or NAN if the set does not tell. */
double oa_series_emit(struct oa_series *series, const struct oa_device *device, const struct oa_sums *sums,
                      double coverage);
void oa_series_emit_missing(const struct oa_series *series, enum state reason);

void oa_series_emit_closed(const struct oa_series *series, enum state reason);
