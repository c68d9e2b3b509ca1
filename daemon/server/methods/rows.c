#include "base/array.h"
#include "common/nearest.h"
#include "server/methods/service.h"

#include <string.h>
#include <sys/param.h>

#define ROWS_MAX 20000

enum sort {
	SORT_CPU,
	SORT_WAIT,
	SORT_SWITCHES,
	SORT_PREEMPTED,
	SORT_RSS,
	SORT_GPU,
	SORT_PID,
	SORT_NAME,
	SORT_COUNT
};

static const char *const sort_names[SORT_COUNT] = { "cpu", "wait", "switches", "preempted",
	                                            "rss", "gpu",  "pid",      "name" };
static const char *const rate_names[TASK_RATE_COUNT] = { "cpu_seconds_per_second", "wait_seconds_per_second",
	                                                 "switches_per_second", "preempted_per_second" };

/* A row that the caller may see: from the table, or else from a frame of the history. */
struct entry {
	double rank; /* the highest comes first */
	const char *sort_name;
	int32_t pid, tid;
	float rates[TASK_RATE_COUNT];
	double rss_bytes, gpu_busy_ratio, gpu_memory_bytes;
	const struct task_row *live;
	const struct frame_row *past;
};

struct listing {
	enum sort sort;
	double pid; /* negative for all */
	bool threads;
	struct entry *entries;
	size_t count, capacity;
	bool incomplete;
	/* Whatever is not listed: */
	double processes, rss_bytes, rates[TASK_RATE_COUNT];
};

static void listing_free(struct listing *listing)
{
	free(listing->entries);
}

static void count_as_other(struct listing *listing, const struct entry *entry, int sign)
{
	listing->processes += sign;
	listing->rss_bytes += sign * entry->rss_bytes;
	for (size_t rate = 0; rate < TASK_RATE_COUNT; rate++)
		listing->rates[rate] += isnan(entry->rates[rate]) ? 0 : sign * (double)entry->rates[rate];
}

static void add_entry(struct listing *listing, struct entry entry, const char *name)
{
	if (listing->pid >= 0 && entry.pid != listing->pid)
		return;
	if (ARRAY_RESERVE(listing->entries, listing->capacity, listing->count + 1) < 0) {
		listing->incomplete = true;
		return;
	}
	if (listing->sort <= SORT_PREEMPTED)
		entry.rank = entry.rates[listing->sort];
	else if (listing->sort <= SORT_GPU)
		entry.rank = listing->sort == SORT_RSS ? entry.rss_bytes : entry.gpu_busy_ratio;
	entry.rank = isnan(entry.rank) ? -1 : entry.rank;
	entry.sort_name = listing->sort == SORT_NAME ? name : "";
	listing->entries[listing->count++] = entry;
}

static struct entry entry_of(const struct roster *table, const struct task_row *row)
{
	struct task_figures figures = roster_figures(table, row);
	struct entry entry = { .pid = figures.pid,
		               .tid = figures.tid,
		               .rss_bytes = (double)figures.rss_bytes,
		               .gpu_busy_ratio = NAN,
		               .gpu_memory_bytes = NAN,
		               .live = row };

	task_rates_of(&figures, entry.rates);
	if (!figures.tid)
		roster_sum_gpu(table, &figures, &entry.gpu_busy_ratio, &entry.gpu_memory_bytes);
	return entry;
}

static bool may_see(const struct call *call, const struct task_row *row)
{
	return row && policy_shows_task(&call->caller, row->figures.uid, row->figures.guarded);
}

static void list_live(const struct call *call, struct listing *listing)
{
	const struct roster *table = &call->service->ingest->intake.tasks;
	const struct task_row *row;

	for (size_t cursor = 0; (row = map_next(&table->processes, &cursor));) {
		struct entry entry = entry_of(table, row);

		if (!may_see(call, row))
			count_as_other(listing, &entry, 1);
		else if (!listing->threads || row->figures.threads <= 1)
			add_entry(listing, entry, row->texts);
	}
	for (size_t cursor = 0; listing->threads && (row = map_next(&table->threads, &cursor));) {
		const struct task_row *process = roster_process_of(table, row);

		if (may_see(call, process) && may_see(call, row) && process->figures.threads > 1)
			add_entry(listing, entry_of(table, row), row->texts);
	}
}

static void list_past(const struct call *call, const struct frame *frame, struct listing *listing)
{
	listing->processes = frame->processes;
	listing->rss_bytes = frame->rss_bytes;
	memcpy(listing->rates, frame->rates, sizeof(listing->rates));
	for (const struct frame_row *row = frame->rows; row < frame->rows + frame->row_count; row++) {
		struct entry entry = { .pid = row->pid,
			               .rss_bytes = row->rss_bytes,
			               .gpu_busy_ratio = row->gpu_busy_ratio,
			               .gpu_memory_bytes = row->gpu_memory_bytes,
			               .past = row };

		if (!policy_shows_task(&call->caller, row->uid, row->guarded))
			continue;
		memcpy(entry.rates, row->rates, sizeof(entry.rates));
		count_as_other(listing, &entry, -1);
		add_entry(listing, entry, row->name);
	}
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	if (x->rank != y->rank)
		return x->rank < y->rank ? 1 : -1;
	return strcasecmp(x->sort_name, y->sort_name) ?: (x->pid > y->pid) - (x->pid < y->pid) ?: (x->tid > y->tid) - (x->tid < y->tid);
}

static void write_gpus(struct json_out *out, const struct roster *table, const struct task_figures *process)
{
	const struct task_gpu_use *entry = roster_next_gpu(table, process, NULL);

	if (!entry)
		return;
	json_open(out, "gpus", '[');
	for (; entry; entry = roster_next_gpu(table, process, entry)) {
		json_open(out, NULL, '{');
		json_string(out, "gpu", entry->use.gpu);
		json_integer(out, "memory_bytes", entry->use.memory_bytes);
		json_open(out, "engines", '{');
		for (size_t engine = 0; engine < ENGINE_CLASS_COUNT; engine++)
			if (!isnan(entry->use.busy_ratio[engine]))
				json_fixed(out, engine_class_name(engine), entry->use.busy_ratio[engine], 6);
		json_close(out, '}');
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void write_live_members(struct json_out *out, const struct roster *table, const struct task_row *row)
{
	const struct task_figures *figures = &row->figures;

	json_integer(out, "parent_pid", figures->parent_pid);
	json_string_sized(out, "state", &figures->state, figures->state != '\0');
	json_integer(out, "nice", figures->nice);
	json_integer(out, "threads", figures->threads);
	json_string(out, "cgroup", task_row_text(row, TASK_CGROUP));
	json_string(out, "affinity", task_row_text(row, TASK_AFFINITY));
	json_string(out, "cpus", row->second == table->second ? task_row_text(row, TASK_CPUS) : "");
	json_fixed(out, "cpu_seconds", figures->cpu_seconds, 6);
	json_integer(out, "voluntary_switches", (double)figures->voluntary_switches);
	json_integer(out, "preempted_switches", (double)figures->preempted_switches);
	if (!figures->tid)
		write_gpus(out, table, figures);
}

static void write_entry(struct call *call, const struct listing *listing, const struct entry *entry)
{
	struct json_out *out = call->out;

	json_open(out, NULL, '{');
	json_integer(out, "pid", entry->pid);
	if (listing->threads)
		json_integer(out, "tid", entry->tid ?: entry->pid);
	json_integer(out, "uid", entry->live ? entry->live->figures.uid : entry->past->uid);
	json_string(out, "name", entry->live ? entry->live->texts : entry->past->name);
	json_integer(out, "rss_bytes", entry->rss_bytes);
	for (size_t rate = 0; rate < TASK_RATE_COUNT; rate++)
		json_fixed(out, rate_names[rate], entry->rates[rate], rate < TASK_RATE_SWITCHES ? 6 : 2);
	if (!isnan(entry->gpu_busy_ratio) || !isnan(entry->gpu_memory_bytes)) {
		json_fixed(out, "gpu_busy_ratio", entry->gpu_busy_ratio, 6);
		json_integer(out, "gpu_memory_bytes", entry->gpu_memory_bytes);
	}
	if (entry->live)
		write_live_members(out, &call->service->ingest->intake.tasks, entry->live);
	json_close(out, '}');
}

static double as_seen(double sum, const struct lens *lens)
{
	/* Taking the listed rows from the sum of all can leave a speck, of either sign. */
	sum = sum < 1e-6 ? 0 : sum;
	return lens->rounded ? round_to_three_digits(sum) : sum;
}

static void round_others(struct listing *listing, const struct lens *lens)
{
	listing->processes = as_seen(listing->processes, lens);
	listing->rss_bytes = as_seen(listing->rss_bytes, lens);
	for (size_t rate = 0; rate < TASK_RATE_COUNT; rate++)
		listing->rates[rate] = as_seen(listing->rates[rate], lens);
}

static void write_others(struct json_out *out, struct listing *listing, const struct lens *lens)
{
	round_others(listing, lens);
	json_open(out, "others", '{');
	json_integer(out, "processes", listing->processes);
	json_integer(out, "rss_bytes", listing->rss_bytes);
	for (size_t rate = 0; rate < TASK_RATE_COUNT; rate++)
		json_number(out, rate_names[rate], listing->rates[rate]);
	json_close(out, '}');
}

static int write_listing(struct call *call, struct listing *listing, const struct window *window,
                         const struct lens *lens)
{
	size_t shown =
		(size_t)MIN(param_number(call->request, "limit", ROWS_MAX), MIN(listing->count, ROWS_MAX));

	if (listing->incomplete)
		return request_fail(call->request, ERROR_INTERNAL,
		                    "the server is out of memory; try again later");
	if (listing->count > 1)
		qsort(listing->entries, listing->count, sizeof(*listing->entries), compare_entries);
	json_seconds(call->out, "time", window->end_ms);
	json_seconds(call->out, "interval", window->length_ms);
	json_integer(call->out, "count", (double)listing->count);
	json_open(call->out, "tasks", '[');
	for (size_t i = 0; i < shown && i < listing->count; i++)
		write_entry(call, listing, &listing->entries[i]);
	json_close(call->out, ']');
	/* Rounded before the caller's own rows join in, or moving the limit would probe the digits behind. */
	round_others(listing, lens);
	for (size_t i = shown; !listing->threads && i < listing->count; i++)
		count_as_other(listing, &listing->entries[i], 1);
	/* Callers can read their own rows in /proc, but the sum of the others is data like any other. */
	if (listing->pid >= 0 || window->level < lens->floor)
		json_null(call->out, "others");
	else
		write_others(call->out, listing, lens);
	return 0;
}

static int parse_sort(struct call *call, enum sort *ret)
{
	struct nearest nearest = { .word = param_string(call->request, "sort") ?: "cpu" };

	for (*ret = 0; *ret < SORT_COUNT; (*ret)++) {
		if (strcmp(nearest.word, sort_names[*ret]) == 0 ||
		    (*ret <= SORT_PREEMPTED && strcmp(nearest.word, rate_names[*ret]) == 0))
			return 0;
		nearest_offer(&nearest, sort_names[*ret]);
	}
	return request_fail(
		call->request, ERROR_PARAMS,
		"\"sort\" is cpu, wait, switches, preempted, rss, gpu, pid or name; did you mean \"%s\"?",
		nearest.best);
}

static int answer_from_table(struct call *call, struct listing *listing, const struct lens *lens)
{
	struct service *service = call->service;
	struct source_status status;

	source_describe(ingest_view(service->ingest), registry_source_named("tasks"), &status);
	if ((status.state == STATE_RUNNING || status.state == STATE_PENDING) &&
	    service->ingest->intake.tasks_time_ms == 0 && call->waited_ms < OPENING_STALLED_AFTER_MS)
		return CALL_WAIT;
	if (status.state != STATE_RUNNING || service->ingest->intake.tasks_time_ms == 0)
		return request_fail(call->request, ERROR_UNAVAILABLE,
		                    "the source tasks is %s: %.150s (%.150s)", state_name(status.state),
		                    status.detail, *status.remedy ? status.remedy : "try again later");
	list_live(call, listing);
	return write_listing(call, listing,
	                     &(struct window){ LEVEL_SECONDS, service->ingest->intake.tasks_time_ms, 1000 },
	                     lens);
}

/* A time is the end of its interval, as in a snapshot. */
static int answer_from_history(struct call *call, struct listing *listing, const struct lens *lens)
{
	int64_t time_ms = MIN(param_time_ms(call->request, "time", 0),
	                      call->service->store->levels[LEVEL_SECONDS].last.end_ms);

	if (listing->threads)
		return request_fail(call->request, ERROR_PARAMS,
		                    "the history keeps no threads; leave out \"threads\" or \"time\"");
	for (enum level level = MAX(lens->floor, LEVEL_SECONDS); level < LEVEL_COUNT; level++) {
		struct window window = { level, time_ceil(time_ms, level_step_ms(level)),
			                 level_step_ms(level) };
		const struct frame *frame = task_history_get(&call->service->ingest->intake.task_history,
		                                             level, window.end_ms / window.length_ms - 1);

		if (frame) {
			list_past(call, frame, listing);
			return write_listing(call, listing, &window, lens);
		}
	}
	return request_fail(call->request, ERROR_UNAVAILABLE,
	                    "no tasks were recorded at that time; history shows where there is data");
}

static int run_tasks(struct call *call)
{
	__attribute__((cleanup(listing_free))) struct listing listing = {
		.pid = param_number(call->request, "pid", -1),
		.threads = param_bool(call->request, "threads"),
	};
	struct lens lens = policy_lens(call->service->policy, call->caller.tier, VISIBILITY_NORMAL);
	int r = parse_sort(call, &listing.sort);

	if (r < 0)
		return r;
	if (!call->service->ingest->ready)
		return CALL_WAIT;
	return param_given(call->request, "time") ? answer_from_history(call, &listing, &lens)
	                                          : answer_from_table(call, &listing, &lens);
}

const struct method method_tasks = { "tasks", RIGHT_READ, run_tasks,
	                             PARAMS({ "pid", PARAM_INTEGER }, { "threads", PARAM_BOOL },
	                                    { "sort", PARAM_STRING }, { "limit", PARAM_INTEGER },
	                                    { "time", PARAM_NUMBER }) };
