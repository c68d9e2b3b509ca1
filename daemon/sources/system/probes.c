#include "sources/system/probes.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"

#include <string.h>
#include <sys/param.h>

/* A slow read adds the first to a score and a quick one takes 1 off, so that preemptions do not add up. */
#define SLOW_READ_SCORE 4
#define GIVE_UP_SCORE 16

struct probe {
	int series;
	struct probe_files files;
	enum state state;
	double value;
	int64_t due_ns, took_ns;
};

struct probes {
	struct output *out;
	struct probe_kind kind;
	bool started;
	int slowness;
	struct probe *items;
	size_t count, capacity;
	size_t next; /* where the budget ran out */
};

struct probes *probes_new(struct output *out, const struct probe_kind *kind)
{
	struct probes *probes = malloc(sizeof(*probes));

	if (probes)
		*probes = (struct probes){ .out = out, .kind = *kind };
	return probes;
}

static void close_files(struct probe_files *files)
{
	close_fd(&files->fd);
	close_fd(&files->power_fd);
	close_fd(&files->fault_fd);
}

static void add(struct probes *probes, int series, struct probe_files files, enum state state)
{
	if (ARRAY_RESERVE(probes->items, probes->capacity, probes->count + 1) < 0)
		close_files(&files);
	else
		probes->items[probes->count++] = (struct probe){ series, files, state, NAN };
}

void probes_add(struct probes *probes, int series, struct probe_files files)
{
	add(probes, series, files, STATE_PENDING);
}

void probes_add_unread(struct probes *probes, int series, enum state reason)
{
	add(probes, series, (struct probe_files){ -1, -1, -1 }, reason);
}

bool probes_gave_up(const struct probes *probes)
{
	return probes->slowness >= GIVE_UP_SCORE;
}

void *probes_finish(struct probes *probes)
{
	if (probes->count > 0)
		return probes;
	probes_close(probes);
	return NULL;
}

static enum state probe_read(struct probe *probe, const struct probe_kind *kind)
{
	const struct probe_files *files = &probe->files;
	int64_t number, fault;
	char power[16];
	int r;

	if (files->power_fd >= 0) {
		if (file_reread_text(files->power_fd, power, sizeof(power)) < 0)
			return STATE_ABSENT;
		if (strcmp(power, "suspended") == 0 || strcmp(power, "suspending") == 0)
			return STATE_ASLEEP;
	}
	r = file_reread_i64(files->fd, &number);
	if (r < 0)
		return r == -ENODEV || r == -ENODATA || r == -ENXIO ? STATE_ABSENT : STATE_FAILED;
	if ((files->fault_fd >= 0 && file_reread_i64(files->fault_fd, &fault) == 0 && fault != 0) ||
	    (kind->is_placeholder && kind->is_placeholder((double)number * kind->scale, probe->value)))
		return STATE_IMPOSSIBLE;
	probe->value = (double)number * kind->scale;
	return STATE_RUNNING;
}

static void judge_speed(struct probes *probes, int64_t took_ns)
{
	if (probes->kind.too_slow_ms > 0 && took_ns >= probes->kind.too_slow_ms * NS_PER_MS)
		probes->slowness += SLOW_READ_SCORE;
	else
		probes->slowness = MAX(probes->slowness - 1, 0);
	if (!probes_gave_up(probes))
		return;
	for (struct probe *probe = probes->items; probe < probes->items + probes->count; probe++) {
		if (probe->files.fd >= 0)
			probe->state = STATE_UNSUPPORTED;
		close_files(&probe->files);
	}
}

/* One slow read may have been preempted; two in a row show a slow file. */
static void probe_schedule(struct probe *probe, int64_t tick_ns, int64_t took_ns, int64_t interval_ns)
{
	int64_t rest_ns =
		MIN(MIN(took_ns, probe->took_ns) * PROBE_DUTY_DIVISOR, PROBE_SLOWEST_SECONDS * NS_PER_S);

	probe->took_ns = took_ns;
	probe->due_ns = tick_ns + MAX(interval_ns, rest_ns) - NS_PER_S / 2;
}

static void read_due(struct probes *probes, int64_t tick_ns)
{
	int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC), now_ns = start_ns;
	unsigned interrupts = 0;

	for (size_t i = 0; i < probes->count && now_ns - start_ns < PROBES_BUDGET_MS * NS_PER_MS; i++) {
		struct probe *probe = &probes->items[probes->next];
		int64_t before_ns = now_ns;

		probes->next = (probes->next + 1) % probes->count;
		if (probe->files.fd < 0 || probe->due_ns > tick_ns)
			continue;
		probe->state = probe_read(probe, &probes->kind);
		now_ns = clock_now_ns(CLOCK_MONOTONIC);
		probe_schedule(probe, tick_ns, now_ns - before_ns, probes->kind.interval_ms * NS_PER_MS);
		judge_speed(probes, now_ns - before_ns);
		if (probe->files.interrupts && ++interrupts == PROBES_INTERRUPTS_MAX)
			return;
	}
}

int probes_sample(void *state, const struct tick *tick)
{
	struct probes *probes = state;

	if (tick->whole_second || !probes->started)
		read_due(probes, tick->now_ns);
	probes->started = true;
	for (const struct probe *probe = probes->items; probe < probes->items + probes->count; probe++)
		if (probe->state != STATE_RUNNING)
			output_missing(probes->out, probe->series, probe->state);
		else if (tick->now_ns > probe->due_ns + PROBE_SLOWEST_SECONDS * NS_PER_S)
			output_missing(probes->out, probe->series, STATE_STALLED);
		else
			output_gauge(probes->out, probe->series, probe->value);
	return 0;
}

void probes_close(void *state)
{
	struct probes *probes = state;

	for (size_t i = 0; i < probes->count; i++)
		close_files(&probes->items[i].files);
	free(probes->items);
	free(probes);
}
