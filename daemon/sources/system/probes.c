#include "sources/system/probes.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"

#include <string.h>
#include <sys/param.h>

struct probe {
	int series, fd, power_fd;
	enum state state;
	double value;
	int64_t due_ns, took_ns;
};

struct probes {
	struct output *out;
	double scale;
	int64_t interval_ns;
	bool started;
	struct probe *items;
	size_t count, capacity;
	size_t next; /* where the budget ran out */
};

struct probes *probes_new(struct output *out, double scale, int64_t interval_ms)
{
	struct probes *probes = malloc(sizeof(*probes));

	if (probes)
		*probes =
			(struct probes){ .out = out, .scale = scale, .interval_ns = interval_ms * NS_PER_MS };
	return probes;
}

void probes_add(struct probes *probes, int series, int fd, int power_fd)
{
	if (ARRAY_RESERVE(probes->items, probes->capacity, probes->count + 1) < 0) {
		close_fd(&fd);
		close_fd(&power_fd);
		return;
	}
	probes->items[probes->count++] = (struct probe){ series, fd, power_fd, STATE_PENDING };
}

size_t probes_count(const struct probes *probes)
{
	return probes->count;
}

void *probes_finish(struct probes *probes)
{
	if (probes->count > 0)
		return probes;
	probes_close(probes);
	return NULL;
}

static enum state probe_read(struct probe *probe, double scale)
{
	char power[16];
	int64_t number;
	int r;

	if (probe->power_fd >= 0) {
		r = file_reread_text(probe->power_fd, power, sizeof(power));
		if (r < 0)
			return STATE_ABSENT;
		if (strcmp(power, "active") != 0)
			return STATE_ASLEEP;
	}
	r = file_reread_i64(probe->fd, &number);
	if (r < 0)
		return r == -ENODEV || r == -ENODATA || r == -ENXIO ? STATE_ABSENT : STATE_FAILED;
	probe->value = (double)number * scale;
	return STATE_RUNNING;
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

	for (size_t i = 0; i < probes->count && now_ns - start_ns < PROBES_BUDGET_MS * NS_PER_MS; i++) {
		struct probe *probe = &probes->items[probes->next];
		int64_t before_ns = now_ns;

		probes->next = (probes->next + 1) % probes->count;
		if (probe->due_ns > tick_ns)
			continue;
		probe->state = probe_read(probe, probes->scale);
		now_ns = clock_now_ns(CLOCK_MONOTONIC);
		probe_schedule(probe, tick_ns, now_ns - before_ns, probes->interval_ns);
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

	for (size_t i = 0; i < probes->count; i++) {
		close_fd(&probes->items[i].fd);
		close_fd(&probes->items[i].power_fd);
	}
	free(probes->items);
	free(probes);
}
