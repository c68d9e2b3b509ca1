#include "job/ledger.h"

#include <math.h>
#include <string.h>

#include "base/report.h"
#include "job/figures.h"

#define ANCESTORS_MAX 256
#define MEMBER_SECONDS 3 /* a process's children can be reported in the second after its end */
#define ROUND_SECONDS_MAX 10
#define YARDSTICK_MIN 1e-4 /* CPUs; rates have six decimals */
#define PROCESSES_HELD 4096
#define PROCESSES_LISTED 256

static const struct amount {
	const char *name, *of_task;
	bool peak; /* else it is the sum of a rate */
} amounts[] = {
	{ "cpu_seconds", "cpu_seconds_per_second" },
	{ "wait_seconds", "wait_seconds_per_second" },
	{ "disk_read_bytes", "disk_read_bytes_per_second" },
	{ "disk_write_bytes", "disk_write_bytes_per_second" },
	{ "gpu_seconds", "gpu_busy_ratio" },
	{ "gpu_wait_seconds", "gpu_wait_seconds_per_second" },
	{ "max_rss_bytes", "rss_bytes", .peak = true },
	{ "gpu_memory_bytes", "gpu_memory_bytes", .peak = true },
};

struct key {
	char text[128];
};

static struct key key_of(int64_t pid, const char *name)
{
	struct key key;

	snprintf(key.text, sizeof(key.text), "%lld%s%s", (long long)pid, name ? " " : "", name ?: "");
	return key;
}

void ledger_release(struct ledger *ledger)
{
	json_object_put(ledger->members);
	json_object_put(ledger->processes);
	json_object_put(ledger->totals);
	json_object_put(ledger->previous);
}

static void forget_old_members(struct ledger *ledger, double time)
{
	AUTO_JSON struct json_object *old = TAKE(ledger->members);

	for (struct member member = { 0 }; field_next(old, &member);)
		if (field_as_number(member.value) > time - MEMBER_SECONDS)
			ledger->members =
				field_set(ledger->members, member.key, json_object_get(member.value));
}

void ledger_admit(struct ledger *ledger, int64_t pid, double time)
{
	ledger->members =
		field_set(ledger->members, key_of(pid, NULL).text, must(json_object_new_double(time)));
}

void ledger_book(struct json_object *process, struct json_object *task, double seconds)
{
	for (const struct amount *amount = amounts; amount < amounts + ARRAY_SIZE(amounts); amount++)
		if (amount->peak)
			figure_raise(process, amount->name, field_number(task, amount->of_task));
		else
			figure_add(process, amount->name, field_number(task, amount->of_task) * seconds);
}

static void fold_into(struct json_object *sum, struct json_object *process)
{
	figure_add(sum, "count", field_number(process, "count"));
	for (const struct amount *amount = amounts; amount < amounts + ARRAY_SIZE(amounts); amount++)
		(amount->peak ? figure_raise : figure_add)(sum, amount->name,
		                                           field_number(process, amount->name));
}

/* A pid of 0 is for all short or folded processes of that name. */
static struct json_object *process_of(struct ledger *ledger, int64_t pid, const char *name)
{
	struct json_object *process = field_object(ledger->processes, key_of(pid, name).text);

	if (process)
		return process;
	process = field_set_string(field_set_number(NULL, "pid", pid ? (double)pid : NAN), "name", name);
	ledger->processes = field_set(ledger->processes, key_of(pid, name).text, process);
	return field_set_number(process, "count", pid != 0);
}

/* A long job can have any number of processes, so those that have ended are joined by name. */
static void fold_ended(struct ledger *ledger)
{
	AUTO_JSON struct json_object *old = TAKE(ledger->processes);

	for (struct member member = { 0 }; field_next(old, &member);) {
		bool room = !ledger->processes ||
		            json_object_object_length(ledger->processes) < PROCESSES_HELD / 2;

		if (field_get(ledger->members, key_of(field_integer(member.value, "pid", 0), NULL).text))
			ledger->processes =
				field_set(ledger->processes, member.key, json_object_get(member.value));
		else
			fold_into(process_of(ledger, 0,
			                     room ? field_string(member.value, "name", "") : "(others)"),
			          member.value);
	}
}

static struct ledger_bin *bin_at(struct ledger *ledger, double time)
{
	double offset = fmax(time - floor(ledger->start), 0);

	for (; ldexp(offset, -ledger->doublings) >= LEDGER_BINS; ledger->doublings++) {
		for (size_t i = 0; i < LEDGER_BINS / 2; i++) {
			struct ledger_bin a = ledger->bins[2 * i], b = ledger->bins[2 * i + 1];

			ledger->bins[i] =
				(struct ledger_bin){ a.seconds + b.seconds, a.cpu_seconds + b.cpu_seconds,
				                     a.wait_seconds + b.wait_seconds,
				                     a.gpu_seconds + b.gpu_seconds,
				                     fmaxf(a.memory_bytes, b.memory_bytes) };
		}
		memset(ledger->bins + LEDGER_BINS / 2, 0, sizeof(ledger->bins) / 2);
	}
	return &ledger->bins[(int)ldexp(offset, -ledger->doublings)];
}

static bool belongs(const struct ledger *ledger, struct json_object *by_pid, struct json_object *task,
                    int64_t own_pid, struct json_object *helpers)
{
	for (int i = 0; task && i < ANCESTORS_MAX; i++) {
		int64_t parent = field_integer(task, "parent_pid", 0);
		struct key key = key_of(parent, NULL);

		if (parent == own_pid || field_get(helpers, key.text) || field_get(ledger->members, key.text))
			return true;
		task = field_object(by_pid, key.text);
	}
	return false;
}

static void add_task(struct ledger *ledger, struct json_object *task, double seconds, struct ledger_bin *bin)
{
	int64_t pid = field_integer(task, "pid", 0);
	struct json_object *process = process_of(ledger, pid, field_string(task, "name", ""));
	double cpu = fmax(field_number(task, "cpu_seconds_per_second") * seconds, 0);
	double wait = field_number(task, "wait_seconds_per_second") * seconds;

	if (pid == 0)
		figure_add(process, "count", field_number(task, "ended"));
	ledger_book(process, task, seconds);
	ledger_book(ledger->totals, task, seconds);
	bin->cpu_seconds += cpu;
	bin->wait_seconds += fmax(wait, 0);
	bin->gpu_seconds += fmax(field_number(task, "gpu_busy_ratio") * seconds, 0);
	if (isnan(wait))
		return;
	ledger->estimated_wait_seconds += field_is_true(task, "estimate") ? wait : 0;
	ledger->seen_cpu_seconds += cpu;
	ledger->seen_switches += fmax(field_number(task, "switches_per_second") * seconds, 0);
}

/*
 * On a crowded machine the daemon reads late, so that a row's rates are of more or less than its interval.
 * The growth of the CPU times, against their rates, tells of how long.
 */
static double true_seconds(const struct ledger *ledger, struct json_object *by_pid, int64_t own_pid,
                           double interval)
{
	double growth = 0, rate = 0;

	for (struct member row = { 0 }; field_next(by_pid, &row);) {
		/* In the job's first second, the command has started from nothing. */
		bool fresh = !ledger->previous && ledger->until - interval <= ledger->start &&
		             field_integer(row.value, "parent_pid", 0) == own_pid;
		double before = fresh ? 0 : field_number(field_get(ledger->previous, row.key), "cpu_seconds");
		double own = field_number(row.value, "cpu_seconds") - before;
		double own_rate = field_number(row.value, "cpu_seconds_per_second");

		if (own >= 0 && own_rate > 0 && own <= ROUND_SECONDS_MAX * own_rate &&
		    strcmp(field_string(row.value, "state", ""), "X") != 0) {
			growth += own;
			rate += own_rate;
		}
	}
	return rate >= YARDSTICK_MIN ? growth / rate : interval;
}

void ledger_add(struct ledger *ledger, struct json_object *reply, int64_t own_pid,
                struct json_object *helpers, double memory_bytes)
{
	struct json_object *tasks = field_array(reply, "tasks"), *own;
	double time = field_number(reply, "time"), seconds = field_number(reply, "interval");
	AUTO_JSON struct json_object *by_pid = NULL;
	struct ledger_bin *bin;

	if (!(time > fmax(ledger->until, ledger->start) && seconds > 0))
		return;
	ledger->until = time;
	for (size_t i = 0; i < field_count(tasks); i++)
		if (field_integer(field_at(tasks, i), "pid", 0) > 0)
			by_pid = field_set(by_pid,
			                   key_of(field_integer(field_at(tasks, i), "pid", 0), NULL).text,
			                   json_object_get(field_at(tasks, i)));
	/* To a daemon that does not know of our pid namespace, our number names a stranger. */
	own = field_object(by_pid, key_of(own_pid, NULL).text);
	if (strncmp(field_string(own, "name", ""), "hwmonctl", strlen("hwmonctl")) == 0) {
		ledger->identified = true;
		snprintf(ledger->workload, sizeof(ledger->workload), "%s", field_string(own, "workload", ""));
	}
	forget_old_members(ledger, time);
	if (!ledger->identified)
		return;
	ledger->totals = ledger->totals ?: must(json_object_new_object());
	bin = bin_at(ledger, time - seconds / 2);
	seconds = true_seconds(ledger, by_pid, own_pid, seconds);
	json_object_put(ledger->previous);
	ledger->previous = json_object_get(by_pid);
	bin->seconds += seconds;
	bin->memory_bytes = fmax(bin->memory_bytes, memory_bytes);
	for (size_t i = 0; i < field_count(tasks); i++) {
		struct json_object *task = field_at(tasks, i);

		if (!belongs(ledger, by_pid, task, own_pid, helpers))
			continue;
		add_task(ledger, task, seconds, bin);
		if (field_integer(task, "pid", 0) > 0)
			ledger_admit(ledger, field_integer(task, "pid", 0), time);
	}
	if (ledger->processes &&
	    json_object_object_length(ledger->processes) >
	            PROCESSES_HELD + (ledger->members ? json_object_object_length(ledger->members) : 0))
		fold_ended(ledger);
}

void ledger_list(struct json_object *summary, struct json_object *taken_processes)
{
	size_t count = field_count(taken_processes);

	field_set(summary, "processes", taken_processes);
	figures_sort(taken_processes, "cpu_seconds", false);
	if (count > PROCESSES_LISTED) {
		struct json_object *others =
			field_set_string(field_set(NULL, "pid", NULL), "name", "(others)");

		for (size_t i = PROCESSES_LISTED - 1; i < count; i++)
			fold_into(others, field_at(taken_processes, i));
		json_object_array_del_idx(taken_processes, PROCESSES_LISTED - 1,
		                          count - (PROCESSES_LISTED - 1));
		field_append(summary, "processes", others);
	}
}

static void add_timelines(const struct ledger *ledger, double end, struct json_object *summary)
{
	double start = floor(ledger->start), step = ldexp(1, ledger->doublings);
	int count = (int)fmin(ceil((end - start) / step), LEDGER_BINS);
	float cpu[LEDGER_BINS], wait[LEDGER_BINS], gpu[LEDGER_BINS], memory[LEDGER_BINS];

	for (int i = 0; i < count; i++) {
		const struct ledger_bin *bin = &ledger->bins[i];
		float seconds = bin->seconds > 0 ? bin->seconds : NAN;

		cpu[i] = bin->cpu_seconds / seconds;
		wait[i] = bin->wait_seconds / seconds;
		gpu[i] = field_get(ledger->totals, "gpu_seconds") ? bin->gpu_seconds / seconds : NAN;
		memory[i] = bin->memory_bytes > 0 ? bin->memory_bytes : NAN;
	}
	figures_add_timeline(summary, &job_timelines[TIMELINE_CPU], start, step, cpu, count);
	figures_add_timeline(summary, &job_timelines[TIMELINE_WAIT], start, step, wait, count);
	figures_add_timeline(summary, &job_timelines[TIMELINE_MEMORY], start, step, memory, count);
	figures_add_timeline(summary, &job_timelines[TIMELINE_GPU], start, step, gpu, count);
}

void ledger_describe(const struct ledger *ledger, double end, struct json_object *summary)
{
	struct json_object *processes = must(json_object_new_array());

	for (struct member member = { 0 }; field_next(ledger->processes, &member);)
		json_object_array_add(processes, json_object_get(member.value));
	ledger_list(summary, processes);
	add_timelines(ledger, end, summary);
}
