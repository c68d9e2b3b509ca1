#include "common/query/stretches.h"

#include <sys/param.h>

void stretches_free(struct stretches *stretches)
{
	free(stretches->items);
	*stretches = (struct stretches){ 0 };
}

static void add(struct stretches *stretches, struct stretch stretch)
{
	struct stretch *last = stretches->count ? &stretches->items[stretches->count - 1] : NULL;

	if (last && last->until_ms == stretch.from_ms && last->step_ms == stretch.step_ms) {
		last->until_ms = stretch.until_ms;
		return;
	}
	if (!stretches->items || stretches->count == stretches->capacity) {
		struct stretch *items =
			reallocarray(stretches->items, 2 * stretches->count + 4, sizeof(stretch));

		stretches->incomplete |= !items;
		if (!items)
			return;
		stretches->items = items;
		stretches->capacity = 2 * stretches->count + 4;
	}
	stretches->items[stretches->count++] = stretch;
}

int64_t stretches_find_coarser(struct query_reader *reader, const struct query_metric *metric,
                               const struct query_axis *axis, struct stretches *ret)
{
	int64_t end_ms = query_axis_end_ms(axis), lookups = 0;

	ret->count = 0;
	for (int64_t from_ms = axis->start_ms, until_ms; from_ms < end_ms; from_ms = until_ms, lookups++) {
		int64_t step_ms = reader->read->finest(reader, metric, from_ms, &until_ms);

		if (step_ms > axis->grain_ms)
			add(ret, (struct stretch){ from_ms, MIN(until_ms, end_ms), step_ms });
	}
	return lookups;
}

void stretches_find_finer(struct query_reader *reader, const struct query_span *span,
                          const struct query_axis *axis, struct stretches *ret)
{
	if (axis->wanted_ms >= axis->step_ms)
		return;
	for (int64_t from_ms = span->since_ms, until_ms; from_ms < span->until_ms; from_ms = until_ms) {
		int64_t held_ms = reader->read->finest(reader, NULL, from_ms, &until_ms);
		int64_t step_ms = held_ms > 0 ? roundup(axis->wanted_ms, held_ms) : INT64_MAX;

		if (step_ms < axis->step_ms)
			add(ret, (struct stretch){ from_ms, MIN(until_ms, span->until_ms), step_ms });
	}
}

void stretches_write(struct json_out *out, const char *key, const struct stretches *stretches)
{
	out->overflow |= stretches->incomplete;
	if (stretches->count == 0)
		return;
	json_open(out, key, '[');
	for (size_t i = 0; i < stretches->count; i++) {
		json_open(out, NULL, '{');
		json_seconds(out, "from", stretches->items[i].from_ms);
		json_seconds(out, "until", stretches->items[i].until_ms);
		json_seconds(out, "step", stretches->items[i].step_ms);
		json_close(out, '}');
	}
	json_close(out, ']');
}
