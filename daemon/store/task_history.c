#include "store/task_history.h"

#include <hwmond/cleanup.h>
#include <math.h>
#include <string.h>

/* Processes that one open bucket follows. Beyond that, newcomers only count towards the sum of all. */
#define SUMS_MAX 4096

void task_history_put(struct task_history *history, enum level level, struct frame *frame)
{
	struct task_level *state = &history->levels[level];

	if (state->length == 0) {
		free(frame);
		return;
	}
	free(state->frames[frame->bucket % state->length]);
	state->frames[frame->bucket % state->length] = frame;
}

const struct frame *task_history_get(const struct task_history *history, enum level level, int64_t bucket)
{
	const struct task_level *state = &history->levels[level];
	const struct frame *frame =
		state->length && bucket >= 0 ? state->frames[bucket % state->length] : NULL;

	return frame && frame->bucket == bucket ? frame : NULL;
}

static int set_length(struct task_history *history, enum level level, uint32_t length)
{
	struct task_level *state = &history->levels[level];
	struct frame **fresh = calloc(length, sizeof(*fresh));
	AUTO_FREE struct frame **old = fresh ? state->frames : NULL;
	uint32_t old_length = state->length;

	if (!fresh)
		return -ENOMEM;
	state->frames = fresh;
	state->length = length;
	for (uint32_t i = 0; i < old_length; i++) {
		const struct frame *rival = old[i] ? fresh[old[i]->bucket % length] : NULL;

		if (old[i] && (!rival || rival->bucket < old[i]->bucket))
			task_history_put(history, level, old[i]);
		else
			free(old[i]);
	}
	return 0;
}

int task_history_set_lengths(struct task_history *history, const uint32_t lengths[static LEVEL_COUNT])
{
	int r = 0;

	for (enum level level = LEVEL_SECONDS; r == 0 && level < LEVEL_COUNT; level++)
		if (lengths[level] != history->levels[level].length)
			r = set_length(history, level, lengths[level]);
	return r;
}

void task_history_destroy(struct task_history *history)
{
	for (struct task_level *state = history->levels; state < history->levels + LEVEL_COUNT; state++) {
		for (uint32_t i = 0; i < state->length; i++)
			free(state->frames[i]);
		free(state->frames);
		map_clear(&state->sums, free);
	}
}

static void add_row(struct task_level *state, uint64_t key, const struct frame_row *row)
{
	struct frame_row *sum = map_get(&state->sums, key), next = *row;

	for (size_t rate = 0; rate < TASK_RATE_COUNT; rate++) {
		state->rates[rate] += isnan(row->rates[rate]) ? 0 : row->rates[rate];
		/* fmaxf() passes over NAN, so a rate is unknown only if it never was known. */
		if (sum && !isnan(sum->rates[rate]))
			next.rates[rate] = fmaxf(next.rates[rate], 0) + sum->rates[rate];
	}
	if (sum && !isnan(sum->gpu_busy_ratio))
		next.gpu_busy_ratio = fmaxf(next.gpu_busy_ratio, 0) + sum->gpu_busy_ratio;
	/* A process that changed hands within the bucket is nobody's own. */
	if (sum)
		next.guarded |= sum->guarded || sum->uid != next.uid;
	else if (state->sums.count >= SUMS_MAX || !(sum = malloc(sizeof(*sum))) ||
	         map_put(&state->sums, key, sum) < 0)
		free(TAKE(sum));
	if (sum)
		*sum = next;
}

static void add_process(struct task_history *history, const struct roster *table,
                        const struct task_row *process)
{
	struct task_figures figures = roster_figures(table, process);
	struct frame_row row = { figures.pid, figures.uid, (double)figures.rss_bytes,
		                 .guarded = figures.guarded };
	double gpu_busy_ratio;

	task_rates_of(&figures, row.rates);
	roster_sum_gpu(table, &figures, &gpu_busy_ratio, &row.gpu_memory_bytes);
	row.gpu_busy_ratio = (float)gpu_busy_ratio;
	if (!(row.rates[TASK_RATE_CPU] > 0 || row.rates[TASK_RATE_SWITCHES] > 0 || gpu_busy_ratio > 0))
		return;
	snprintf(row.name, sizeof(row.name), "%s", task_row_text(process, TASK_NAME));
	/* Pids have at most 22 bits. */
	for (enum level level = LEVEL_SECONDS; level < LEVEL_COUNT; level++)
		add_row(&history->levels[level], figures.start_ticks << 24 ^ (uint64_t)figures.pid, &row);
}

void task_history_add(struct task_history *history, const struct roster *table)
{
	for (size_t i = 0; i < table->active_count; i++) {
		const struct task_row *process =
			table->active[i] > 0 ? map_get(&table->processes, table->active[i]) : NULL;

		if (process)
			add_process(history, table, process);
	}
	/* A process can keep a GPU busy without running itself. */
	for (size_t i = 0; i < table->gpu_count; i++) {
		const struct task_row *process = map_get(&table->processes, table->gpu_uses[i].use.pid);

		if (process && process->second != table->second &&
		    roster_next_gpu(table, &process->figures, NULL) == &table->gpu_uses[i])
			add_process(history, table, process);
	}
	for (enum level level = LEVEL_SECONDS; level < LEVEL_COUNT; level++) {
		history->levels[level].seconds++;
		history->levels[level].processes = table->processes.count;
		history->levels[level].rss_bytes = table->rss_bytes;
	}
}

/* Switches only break ties: a thousand of them count as a millisecond of CPU time. */
static float busyness(const struct frame_row *row)
{
	return fmaxf(row->rates[TASK_RATE_CPU], 0) + fmaxf(row->rates[TASK_RATE_WAIT], 0) +
	       fmaxf(row->gpu_busy_ratio, 0) + fmaxf(row->rates[TASK_RATE_SWITCHES], 0) * 1e-6f;
}

static int compare_busiest_first(const void *a, const void *b)
{
	float x = busyness(*(struct frame_row *const *)a), y = busyness(*(struct frame_row *const *)b);

	return (x < y) - (x > y);
}

static size_t rows_of_same_user(const struct frame *frame, const struct frame_row *row)
{
	size_t count = 0;

	for (size_t i = 0; i < frame->row_count; i++)
		count += frame->rows[i].uid == row->uid && frame->rows[i].guarded == row->guarded;
	return count;
}

static struct frame *make_frame(const struct task_level *state, int64_t bucket)
{
	AUTO_FREE struct frame *frame = malloc(sizeof(*frame) + FRAME_ROWS_MAX * sizeof(struct frame_row));
	AUTO_FREE struct frame_row **sorted = calloc(state->sums.count + 1, sizeof(*sorted));
	size_t cursor = 0, count = 0;
	struct frame *fitted;

	if (!frame || !sorted)
		return NULL;
	*frame = (struct frame){ bucket, state->rss_bytes, .processes = state->processes };
	for (size_t rate = 0; rate < TASK_RATE_COUNT; rate++)
		frame->rates[rate] = state->rates[rate] / state->seconds;
	while ((sorted[count] = map_next(&state->sums, &cursor)))
		count++;
	qsort(sorted, count, sizeof(*sorted), compare_busiest_first);
	for (size_t i = 0; i < count && frame->row_count < FRAME_ROWS_MAX; i++) {
		if (rows_of_same_user(frame, sorted[i]) == FRAME_ROWS_PER_USER)
			continue;
		for (size_t rate = 0; rate < TASK_RATE_COUNT; rate++)
			sorted[i]->rates[rate] /= (float)state->seconds;
		sorted[i]->gpu_busy_ratio /= (float)state->seconds;
		frame->rows[frame->row_count++] = *sorted[i];
	}
	fitted = malloc(frame_size(frame));
	return fitted ? memcpy(fitted, frame, frame_size(frame)) : NULL;
}

void task_history_close(struct task_history *history, enum level level, int64_t bucket)
{
	struct task_level *state = &history->levels[level];
	struct frame *frame = state->seconds > 0 && bucket >= 0 ? make_frame(state, bucket) : NULL;

	if (frame)
		task_history_put(history, level, frame);
	map_clear(&state->sums, free);
	*state = (struct task_level){ .frames = state->frames, .length = state->length };
}
