/* A workload's figures from history, in the shape of a command's. */
#include <string.h>

#include "analysis/subject.h"
#include "base/report.h"
#include "job/ledger.h"
#include "stat/summary.h"

#define STEPS LEDGER_BINS
#define NARROWINGS 3
#define ROWS_MAX 20000

static const struct total {
	const char *name, *column;
	enum {
		OF_RATE,
		OF_AMOUNT,
		HIGHEST
	} how;
} totals[] = {
	{ "cpu_seconds", "cpu_seconds_per_second" },
	{ "wait_seconds", "wait_seconds_per_second" },
	{ "throttled_seconds", "throttled_seconds_per_second" },
	{ "disk_read_bytes", "disk_read_bytes_per_second" },
	{ "disk_write_bytes", "disk_write_bytes_per_second" },
	{ "gpu_seconds", "gpu_seconds_per_second" },
	{ "oom_kills", "oom_kills", OF_AMOUNT },
	{ "peak_memory_bytes", "memory_peak_bytes", HIGHEST },
	{ "memory_limit_bytes", "memory_limit_bytes", HIGHEST },
	{ "gpu_memory_bytes", "gpu_memory_bytes", HIGHEST },
};

static const char *const timeline_columns[JOB_TIMELINE_COUNT] = {
	[TIMELINE_CPU] = "cpu_seconds_per_second",
	[TIMELINE_WAIT] = "wait_seconds_per_second",
	[TIMELINE_MEMORY] = "memory_peak_bytes",
	[TIMELINE_GPU] = "gpu_seconds_per_second",
};

struct source {
	struct session *session;
	char *glob;
};

char *summary_exact_glob(const char *name)
{
	char *glob = must(calloc(strlen(name) + 1, 2)), *end = glob;

	for (; *name; name++) {
		if (strchr("*?[\\", *name))
			*end++ = '\\';
		*end++ = *name;
	}
	return glob;
}

static int ask(const struct source *source, const char *table, struct window window,
               struct json_object *params, struct json_object **ret)
{
	params =
		field_set_string(params, strcmp(table, "workloads") == 0 ? "name" : "workload", source->glob);
	return session_call(source->session, table,
	                    window_add_to(field_set_number(params, "limit", ROWS_MAX), window), ret);
}

static int ask_steps(const struct source *source, struct window window, struct json_object **ret)
{
	return ask(source, "workloads", window,
	           field_set_number(NULL, "step", ceil((window.until - window.since) / STEPS)), ret);
}

static struct window window_of(struct json_object *answer)
{
	return (struct window){ field_number(answer, "time") - field_number(answer, "interval"),
		                field_number(answer, "time") };
}

/* Rates are means over the time that was recorded. */
static double recorded_seconds(struct json_object *answer)
{
	return field_number(answer, "interval") * fmin(field_number(answer, "coverage"), 1);
}

/* Cuts the window to the steps in which the workload has a row. Each round can use shorter steps. */
static int narrow(const struct source *source, struct window *window)
{
	for (int round = 0; round < NARROWINGS; round++) {
		AUTO_JSON struct json_object *reply = NULL;
		struct window active = { NAN, NAN };
		int r = ask_steps(source, *window, &reply);

		if (r < 0)
			return r;
		for (size_t i = 0; i < field_count(field_array(reply, "steps")); i++) {
			struct json_object *step = field_at(field_array(reply, "steps"), i);

			if (field_count(field_array(step, "workloads")) > 0)
				active = (struct window){ fmin(active.since, window_of(step).since),
					                  window_of(step).until };
		}
		if (active.since < window->until && active.until > window->since)
			*window = (struct window){ fmax(window->since, active.since),
				                   fmin(window->until, active.until) };
	}
	return 0;
}

static void add_timelines(struct json_object *summary, struct json_object *steps)
{
	struct window window = summary_window(summary);
	double length = ceil((window.until - window.since) / STEPS);
	int count = (int)fmin(ceil((window.until - window.since) / length), STEPS);

	for (size_t id = 0; id < JOB_TIMELINE_COUNT; id++) {
		float values[STEPS];
		size_t next = 0;

		for (int i = 0; i < count; i++) {
			double middle = window.since + (i + 0.5) * length;
			struct json_object *step, *row;

			while (window_of(field_at(steps, next)).until <= middle)
				next++;
			step = field_at(steps, next);
			row = field_at(field_array(step, "workloads"), 0);
			values[i] = window_of(step).since <= middle
			                    ? (float)field_number(row, timeline_columns[id])
			                    : NAN;
		}
		figures_add_timeline(summary, &job_timelines[id], window.since, length, values, count);
	}
}

static void add_totals(struct json_object *summary, struct json_object *reply)
{
	struct json_object *rows = field_array(reply, "workloads");
	struct json_object *job =
		field_set(NULL, "workload", json_object_get(field_get(summary, "workload")));
	double coverage = fmin(recorded_seconds(reply) / field_number(reply, "interval"), 1);

	field_set(summary, "job", job);
	field_set_string(job, "kind", field_string(field_at(rows, 0), "kind", "cgroup"));
	for (const struct total *total = totals; total < totals + ARRAY_SIZE(totals); total++) {
		field_set(job, total->name, NULL);
		for (size_t i = 0; i < field_count(rows); i++)
			(total->how == HIGHEST ? figure_raise : figure_add)(
				job, total->name,
				field_number(field_at(rows, i), total->column) *
					(total->how == OF_RATE ? recorded_seconds(reply) : 1));
	}
	figure_set(job, "wait_coverage", field_get(job, "wait_seconds") ? coverage : 0);
	if (coverage < 0.95)
		figure_say(summary, "notes",
		           "Only %.0f%% of that time was recorded, and the totals are of that part.",
		           100 * coverage);
	if (field_count(rows) > 1)
		figure_say(summary, "notes", "%zu workloads have that name, and are added up.",
		           field_count(rows));
}

static void add_processes(const struct source *source, struct json_object *summary)
{
	struct json_object *processes = must(json_object_new_array());
	AUTO_JSON struct json_object *reply = NULL;
	double listed = 0, all = field_number(field_object(summary, "job"), "cpu_seconds");

	ask(source, "tasks", summary_window(summary), NULL, &reply);
	for (size_t i = 0; i < field_count(field_array(reply, "tasks")); i++) {
		struct json_object *task = field_at(field_array(reply, "tasks"), i);
		struct json_object *process = field_set_number(NULL, "pid", field_number(task, "pid"));

		field_set_string(process, "name", field_string(task, "name", ""));
		field_set_number(process, "count", fmax(field_number(task, "ended"), 1));
		ledger_book(process, task, recorded_seconds(reply));
		listed += fmax(field_number(process, "cpu_seconds"), 0);
		json_object_array_add(processes, process);
	}
	ledger_list(summary, processes);
	if (all >= 1 && listed < 0.9 * all)
		figure_say(summary, "notes",
		           "History keeps only the busiest processes; those listed explain %.0f%% of the CPU "
		           "time.",
		           100 * listed / all);
}

static void add_own_wait(const struct source *source, struct json_object *summary)
{
	AUTO_JSON struct json_object *reply = NULL;

	ask(source, "waits", summary_window(summary), field_set_string(NULL, "by_workload", source->glob),
	    &reply);
	for (size_t i = 0; i < field_count(field_array(reply, "waits")); i++)
		figure_add(field_object(summary, "job"), "surplus_wait_seconds",
		           field_number(field_at(field_array(reply, "waits"), i), "wait_seconds"));
}

int summary_of_workload(struct session *session, const char *name, struct window window,
                        struct json_object **ret)
{
	struct json_object *summary = *ret = summary_begin(NULL, window);
	struct inquiry inquiry = { session, { window, name }, .report = json_object_get(summary) };
	AUTO_JSON struct json_object *whole = NULL, *steps = NULL;
	AUTO_FREE char *glob = NULL;
	struct source source = { session };
	int r;

	subject_resolve(&inquiry);
	inquiry_release(&inquiry);
	if (inquiry.error < 0 || field_is_true(summary, "unseen"))
		return inquiry.error ?: -ESRCH;
	source.glob = glob = summary_exact_glob(field_string(summary, "workload", name));
	if ((r = narrow(&source, &window)) < 0 || (r = ask(&source, "workloads", window, NULL, &whole)) < 0 ||
	    (r = ask_steps(&source, window, &steps)) < 0)
		return r;
	summary_begin(summary, window);
	add_totals(summary, whole);
	add_timelines(summary, field_array(steps, "steps"));
	add_processes(&source, summary);
	add_own_wait(&source, summary);
	return 0;
}
