/* Turns single switch events into slices: one for each time a task left a CPU. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/report.h"
#include "perfetto/gpus.h"

#define CPUS_MAX 8192
/* Wake-ups wait here by thread id. Two that share a slot cost one arrow, never a wrong one. */
#define WAKEUP_SLOTS 65536
#define SPAN_SECONDS_MAX INT64_C(1000000000)
#define UNKNOWN (-1)

struct wakeup {
	int64_t tid, ns;
	size_t flow; /* The arrow's number; 0 for none. */
};

struct cpu {
	bool named, traced;    /* `traced` while no event since `since_ns` can be missing. */
	int64_t tid, since_ns; /* What runs, or UNKNOWN before the first switch. */
	int64_t last_ns;       /* Of this CPU's last event. */
	char name[64];
	struct wakeup woken;
};

struct perfetto_slices {
	struct perfetto *trace;
	struct perfetto_tally tally;
	int64_t now_ns, last_break_ns;
	struct cpu cpus[CPUS_MAX];
	size_t cpu_count;
	struct perfetto_gpus *gpus;
	struct wakeup wakeups[WAKEUP_SLOTS];
};

struct perfetto_slices *perfetto_slices_new(struct perfetto *trace)
{
	struct perfetto_slices *slices = must(calloc(1, sizeof(*slices)));

	slices->trace = trace;
	slices->gpus = perfetto_gpus_new(trace, &slices->tally);
	slices->tally.first_time = NAN;
	return slices;
}

void perfetto_slices_free(struct perfetto_slices *slices)
{
	if (slices)
		perfetto_gpus_free(slices->gpus);
	free(slices);
}

static int track_of(const struct perfetto_slices *slices, const struct cpu *cpu)
{
	return (int)(cpu - slices->cpus) + 1;
}

static struct cpu *cpu_of(struct perfetto_slices *slices, struct json_object *event)
{
	int64_t number = field_integer(event, "cpu", -1);
	struct cpu *cpu = number >= 0 && number < CPUS_MAX ? &slices->cpus[number] : NULL;
	char name[32];

	if (!cpu || cpu->named)
		return cpu;
	if (slices->cpu_count == 0)
		perfetto_name(slices->trace, PERFETTO_CPUS, 0, "CPUs");
	if ((size_t)number >= slices->cpu_count)
		slices->cpu_count = (size_t)number + 1;
	snprintf(name, sizeof(name), "CPU %" PRId64, number);
	perfetto_name(slices->trace, PERFETTO_CPUS, track_of(slices, cpu), name);
	cpu->named = true;
	return cpu;
}

static void see(struct cpu *cpu, int64_t ns)
{
	if (!cpu->traced)
		*cpu = (struct cpu){ .named = true, .traced = true, .tid = UNKNOWN, .since_ns = ns };
	cpu->last_ns = ns;
}

/* Starts an instant event, on one track or, if that is 0, across its group. */
static struct json_out *open_mark(struct perfetto_slices *slices, const char *name, const char *category,
                                  int group, int track)
{
	struct json_out *out = perfetto_open(slices->trace, 'i', name, group, track, slices->now_ns);

	json_string(out, "cat", category);
	json_string(out, "s", track ? "t" : "p");
	return out;
}

/* `state` is NULL if the end of the slice was not seen. */
static void write_slice(struct perfetto_slices *slices, const struct cpu *cpu, int64_t tid, const char *name,
                        const char *state)
{
	struct perfetto *trace = slices->trace;
	struct json_out *out =
		perfetto_open(trace, 'X', name, PERFETTO_CPUS, track_of(slices, cpu), cpu->since_ns);
	bool started = cpu->tid == tid;

	perfetto_write_microseconds(out, "dur", cpu->last_ns - cpu->since_ns);
	if (started && cpu->woken.flow)
		perfetto_write_flow(out, "flow_in", cpu->woken.flow);
	json_string(out, "cat", state ? "switch" : "unfinished");
	json_open(out, "args", '{');
	json_integer(out, "tid", (double)tid);
	if (state)
		json_string(out, "end_state", state);
	if (!started)
		json_string(out, "start", "not seen");
	else if (cpu->woken.flow)
		perfetto_write_microseconds(out, "waited_us", cpu->since_ns - cpu->woken.ns);
	json_close(out, '}');
	perfetto_close(trace);
}

static void lose_track(struct perfetto_slices *slices, struct cpu *cpu)
{
	if (cpu->traced && cpu->tid > 0)
		write_slice(slices, cpu, cpu->tid, cpu->name, NULL);
	cpu->traced = false;
	slices->last_break_ns = slices->now_ns;
}

static void mark_loss(struct perfetto_slices *slices, struct cpu *cpu, double count)
{
	struct json_out *out;

	lose_track(slices, cpu);
	out = open_mark(slices, "events lost", "lost", PERFETTO_CPUS, track_of(slices, cpu));
	json_open(out, "args", '{');
	json_exact(out, "count", count);
	json_close(out, '}');
	perfetto_close(slices->trace);
	slices->tally.losses++;
}

static struct wakeup *wakeup_slot(struct perfetto_slices *slices, int64_t tid)
{
	return &slices->wakeups[(uint64_t)tid % WAKEUP_SLOTS];
}

static struct wakeup take_wakeup(struct perfetto_slices *slices, int64_t tid)
{
	struct wakeup *slot = wakeup_slot(slices, tid), taken = *slot;

	if (slot->tid != tid)
		return (struct wakeup){ 0 };
	*slot = (struct wakeup){ 0 };
	return taken.ns >= slices->last_break_ns ? taken : *slot;
}

static void add_switch(struct perfetto_slices *slices, struct json_object *event)
{
	struct cpu *cpu = cpu_of(slices, event);
	int64_t tid = field_integer(event, "pid", UNKNOWN);

	if (!cpu)
		return;
	/* If another task leaves than came, a switch is missing, though the kernel counted no loss. */
	if (cpu->traced && cpu->tid != UNKNOWN && cpu->tid != tid)
		mark_loss(slices, cpu, NAN);
	see(cpu, slices->now_ns);
	if (tid > 0)
		write_slice(slices, cpu, tid, field_string(event, "name", "?"),
		            field_string(event, "state", "?"));
	cpu->tid = field_integer(event, "next_pid", UNKNOWN);
	cpu->since_ns = slices->now_ns;
	cpu->woken = take_wakeup(slices, cpu->tid);
	snprintf(cpu->name, sizeof(cpu->name), "%s", field_string(event, "next_name", "?"));
	slices->tally.switches++;
}

static bool is_running(const struct perfetto_slices *slices, int64_t tid)
{
	for (size_t i = 0; i < slices->cpu_count; i++)
		if (slices->cpus[i].traced && slices->cpus[i].tid == tid)
			return true;
	return false;
}

static void add_wakeup(struct perfetto_slices *slices, struct json_object *event)
{
	struct cpu *cpu = cpu_of(slices, event);
	int64_t tid = field_integer(event, "next_pid", UNKNOWN);
	struct perfetto *trace = slices->trace;
	char name[80];
	struct json_out *out;

	if (!cpu)
		return;
	see(cpu, slices->now_ns);
	slices->tally.wakeups++;
	snprintf(name, sizeof(name), "wake %s", field_string(event, "next_name", "?"));
	/* An arrow has to start at a slice, so this is one without length. */
	out = perfetto_open(trace, 'X', name, PERFETTO_CPUS, track_of(slices, cpu), slices->now_ns);
	/* A task that is woken before it has left its CPU may never leave it. */
	if (!is_running(slices, tid)) {
		*wakeup_slot(slices, tid) = (struct wakeup){ tid, slices->now_ns, slices->tally.wakeups };
		perfetto_write_flow(out, "flow_out", slices->tally.wakeups);
	}
	json_integer(out, "dur", 0);
	json_string(out, "cat", "wakeup");
	json_open(out, "args", '{');
	json_integer(out, "tid", (double)tid);
	json_integer(out, "waker", (double)field_integer(event, "pid", UNKNOWN));
	json_close(out, '}');
	perfetto_close(trace);
}

static void add_loss(struct perfetto_slices *slices, struct json_object *event)
{
	struct cpu *cpu = cpu_of(slices, event);

	if (cpu)
		mark_loss(slices, cpu, field_number(event, "count"));
}

static void mark_all_cpus(struct perfetto_slices *slices, const char *name)
{
	for (size_t i = 0; i < slices->cpu_count; i++)
		lose_track(slices, &slices->cpus[i]);
	open_mark(slices, name, "throttle", PERFETTO_CPUS, 0);
	perfetto_close(slices->trace);
}

static void add_throttled(struct perfetto_slices *slices, struct json_object *event)
{
	mark_all_cpus(slices, "tracing throttled");
	slices->tally.throttlings++;
}

static void add_resumed(struct perfetto_slices *slices, struct json_object *event)
{
	mark_all_cpus(slices, "tracing resumed");
}

static void add_job_submission(struct perfetto_slices *slices, struct json_object *event)
{
	struct cpu *cpu = cpu_of(slices, event);

	if (cpu)
		perfetto_gpus_submit(slices->gpus, event, slices->now_ns, track_of(slices, cpu));
}

static const struct {
	const char *type;
	void (*add)(struct perfetto_slices *slices, struct json_object *event);
} handlers[] = {
	{ "switch", add_switch },       { "wakeup", add_wakeup },   { "lost", add_loss },
	{ "throttled", add_throttled }, { "resumed", add_resumed }, { "gpu_job_submit", add_job_submission },
};

void perfetto_slices_add(struct perfetto_slices *slices, struct json_object *page)
{
	struct json_object *events = field_array(page, "events");
	int64_t base = field_integer(page, "base", 0) - slices->trace->origin;

	if (base < -SPAN_SECONDS_MAX || base > SPAN_SECONDS_MAX)
		return;
	for (size_t i = 0; i < field_count(events); i++) {
		struct json_object *event = field_at(events, i);
		const char *type = field_string(event, "type", "");
		int64_t ns = base * 1000000000 + field_integer(event, "ns", 0);

		/* Slices on one track must not overlap, whatever the file or the clock did. */
		if (ns > slices->now_ns)
			slices->now_ns = ns;
		if (isnan(slices->tally.first_time))
			slices->tally.first_time = (double)slices->trace->origin + (double)ns / 1e9;
		for (size_t j = 0; j < ARRAY_SIZE(handlers); j++)
			if (strcmp(type, handlers[j].type) == 0)
				handlers[j].add(slices, event);
		perfetto_gpus_add(slices->gpus, type, event, slices->now_ns);
	}
}

struct perfetto_tally perfetto_slices_finish(struct perfetto_slices *slices)
{
	for (size_t i = 0; i < slices->cpu_count; i++) {
		/* No switch came, so the task was still there at the last event of any CPU. */
		slices->cpus[i].last_ns = slices->now_ns;
		lose_track(slices, &slices->cpus[i]);
	}
	perfetto_gpus_finish(slices->gpus, slices->now_ns);
	return slices->tally;
}
