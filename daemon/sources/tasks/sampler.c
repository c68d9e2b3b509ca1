/* The source `tasks`: decides each second which threads to read, from the trace or else by polling. */
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "sources/tasks/metrics.h"
#include "sources/tasks/role.h"
#include "sources/tasks/rows.h"

#include <malloc.h>

#define SWEEP_MIN 2          /* threads a second */
#define SWEEP_AGE_MIN 3      /* seconds */
#define PROCESSES_AT_ONCE 64 /* then the trace is drained, so that a long round does not overflow it */
#define TRIM_AFTER_FREED 512 /* threads */

/*
 * After this long, first readings are left to the next round. A crowd then never makes the worker look
 * hung.
 */
#define ROUND_NS (400 * NS_PER_MS)

struct tasks {
	const struct sampler_context *context;
	struct tasks_shared *shared;
	struct task_table table;
	struct hidepid hidepid;
	int64_t round_ns;
	int last_pids[2]; /* when /proc was last listed, and the time before */
	size_t peak_threads;
	bool reported;
	int processes_series, threads_series;
};

/* Makes a thread due, first adding it if it is new. Returns NULL if it has ended. */
static struct thread *notice(struct task_table *table, int32_t tid)
{
	struct thread *thread = task_table_find(table, tid);
	int pid = thread ? 0 : procfs_find_process(&table->procfs, tid);

	if (pid > 0)
		thread = task_table_add(table, pid, tid);
	else if (pid == -EMFILE || pid == -ENFILE || pid == -ENOMEM)
		table->incomplete = true;
	if (thread)
		task_table_make_due(table, thread);
	return thread;
}

static void notice_rechecks(struct task_table *table)
{
	AUTO_FREE int32_t *tids = TAKE(table->recheck);
	size_t count = table->recheck_count;

	table->recheck_count = table->recheck_capacity = 0;
	for (size_t i = 0; i < count; i++) {
		struct thread *thread = task_table_find(table, tids[i]);

		if (thread)
			thread->recheck = false;

		if (thread && thread->zombie && !rows_thread_changed(table, thread))
			task_table_recheck(table, tids[i]);
		else
			notice(table, tids[i]);
	}
}

static void notice_activity(struct task_table *table, const struct activity *activity)
{
	for (size_t i = 0; i < activity->count; i++) {
		struct thread *thread = notice(table, activity->threads[i].tid);

		if (thread)
			thread->activity = &activity->threads[i];
	}
}

/* An id is given out before its process shows in /proc, so a listing is trusted only after two alike. */
static void find_new_processes(struct tasks *tasks)
{
	struct task_table *table = &tasks->table;
	int last_pid = procfs_read_last_pid(&table->procfs);
	AUTO(closedir) DIR *dir = NULL;

	if (last_pid > 0 && last_pid == tasks->last_pids[0] && last_pid == tasks->last_pids[1] &&
	    !table->incomplete)
		return;
	tasks->last_pids[1] = tasks->last_pids[0];
	tasks->last_pids[0] = last_pid;
	dir = file_list(table->procfs.fd, ".");
	table->incomplete = !dir;
	table->full = false;
	FOREACH_DIRENT(entry, dir) {
		int pid = parse_numbered_name(entry->d_name, "");

		if (pid > 0)
			task_table_add(table, pid, pid);
	}
}

static bool may_have_run(struct task_table *table, const struct process *process)
{
	uint64_t run_ns;

	if (table->procfs.view->own_pids)
		return procfs_read_cpu_clock(&table->procfs, process->leader.tid, &run_ns) < 0 ||
		       run_ns != process->run_ns;
	return process->thread_count > 1 || rows_thread_changed(table, &process->leader);
}

static void poll_processes(struct tasks *tasks)
{
	struct process *process;

	LIST_FOREACH(process, &tasks->table.processes, link)
		if (process->due || may_have_run(&tasks->table, process)) {
			process->polled = true;
			task_table_make_due(&tasks->table, &process->leader);
		}
	find_new_processes(tasks);
}

/* What does not run can still lose memory, or be reniced, moved or orphaned. */
static void sweep(struct task_table *table, const struct tasks_settings *settings)
{
	int64_t seconds = settings->sweep_ms / 1000;
	size_t quota = (table->threads.count + seconds - 1) / seconds;
	struct thread *thread;

	if (quota < SWEEP_MIN)
		quota = SWEEP_MIN;
	TAILQ_FOREACH(thread, &table->by_age, by_age) {
		int64_t age = table->second - thread->read_second;

		if (quota-- == 0 || (age < SWEEP_AGE_MIN && age < seconds))
			break;
		task_table_make_due(table, thread);
	}
}

/* A process that was never read and is not known to have run has no figure that a delay could spoil. */
static bool can_wait(const struct process *process)
{
	return !process->leader.known && !process->leader.activity && process->thread_count == 1;
}

static void update_due(struct tasks *tasks, const struct round *round)
{
	struct process *process, *postponed = NULL;
	bool late = false;

	for (size_t count = 1; (process = tasks->table.due); count++) {
		tasks->table.due = process->next_due;
		if (late && can_wait(process)) {
			process->next_due = postponed;
			postponed = process;
			continue;
		}
		rows_update(round, process);
		if (count % PROCESSES_AT_ONCE != 0)
			continue;
		if (tasks->shared->sched.tracer)
			tracer_drain(tasks->shared->sched.tracer);
		late = clock_now_ns(CLOCK_MONOTONIC) - tasks->round_ns > ROUND_NS;
	}
	tasks->table.due = postponed;
}

/* free() keeps small blocks for later, so after a crowd has gone its memory is handed back here. */
static void return_memory(struct tasks *tasks, size_t seen_threads)
{
	size_t threads = tasks->table.threads.count + seen_threads;

	if (threads > tasks->peak_threads)
		tasks->peak_threads = threads;
	if (tasks->peak_threads - threads >= TRIM_AFTER_FREED && threads < tasks->peak_threads * 3 / 4) {
		malloc_trim(0);
		tasks->peak_threads = threads;
	}
}

static void report_state(const struct tasks *tasks)
{
	const struct proc_view *view = &tasks->shared->view;
	struct output *out = tasks->context->out;
	const char *method = "reading the tasks that the trace saw run";

	if (!tasks->shared->sched.tracer)
		method = "polling /proc, since the scheduler is not traced";
	else if (!view->global_pids)
		method = "polling /proc, since its process ids are not those of the trace";
	if (tasks->hidepid.restricted && !view->root)
		output_state(out, STATE_RUNNING, "run hwmond as root",
		             "%s; hidepid hides other users' processes", method);
	else if (tasks->table.full)
		output_state(out, STATE_RUNNING, NULL, "%s; tasks beyond the first %d are left out", method,
		             TASKS_MAX);
	else
		output_state(out, STATE_RUNNING, NULL, "%s", method);
}

static void follow_hidepid(struct tasks *tasks)
{
	const struct proc_view *view = &tasks->shared->view;

	if (!hidepid_update(&tasks->hidepid, tasks->table.procfs.fd) && tasks->reported)
		return;
	if (tasks->hidepid.restricted && !view->restricted && view->root) {
		/* A dropped capability cannot be taken back, but the supervisor starts a new worker. */
		log_info("/proc now has hidepid; restarting to keep reading it");
		_exit(EXIT_FAILURE);
	}
	output_hidepid(tasks->context->out, tasks->hidepid.hidden, tasks->hidepid.exempt_gid);
}

static void update(struct tasks *tasks, int64_t now_ns)
{
	const struct activity *activity =
		tasks->shared->sched.tracer ? tracer_take_activity(tasks->shared->sched.tracer) : NULL;
	bool traced = activity && tasks->shared->view.global_pids;
	struct task_table *table = &tasks->table;
	const struct round round = {
		.table = table,
		.out = tasks->context->out,
		.elapsed_ns = now_ns - tasks->round_ns,
		.previous_ns = tasks->round_ns,
		.cpu_words = traced ? activity->cpu_words : 0,
	};

	table->second++;
	tasks->round_ns = now_ns;
	follow_hidepid(tasks);
	notice_rechecks(table);
	if (traced)
		notice_activity(table, activity);
	if (!traced || !activity->complete || table->incomplete)
		poll_processes(tasks);
	sweep(table, tasks->context->settings);
	update_due(tasks, &round);
	task_table_close_unused(table);
	return_memory(tasks, activity ? activity->count : 0);
	report_state(tasks);
	tasks->reported = true;
}

static int tasks_sample(void *state, const struct tick *tick)
{
	struct tasks *tasks = state;

	if (tick->whole_second)
		update(tasks, tick->now_ns);
	output_gauge(tasks->context->out, tasks->processes_series, (double)tasks->table.process_count);
	output_gauge(tasks->context->out, tasks->threads_series, (double)tasks->table.threads.count);
	return 0;
}

static void tasks_close(void *state)
{
	struct tasks *tasks = state;

	tasks->shared->sched.tasks_open = false;
	hidepid_close(&tasks->hidepid);
	task_table_done(&tasks->table);
	free(tasks);
}

DEFINE_CLEANUP(struct tasks *, tasks_close)

static int tasks_open(const struct sampler_context *context, void **ret_state)
{
	AUTO(tasks_close) struct tasks *tasks = context->shared ? calloc(1, sizeof(*tasks)) : NULL;
	struct output *out = context->out;
	int r;

	if (!tasks)
		return output_fail(out, STATE_FAILED, NULL, "out of memory");
	tasks->context = context;
	tasks->shared = context->shared;
	r = task_table_init(&tasks->table, context->root_fd, &tasks->shared->view);
	hidepid_open(&tasks->hidepid, tasks->table.procfs.fd);
	if (r == -EACCES)
		return output_fail(out, STATE_DENIED, "let every user enter the --sysroot directory",
		                   "cannot open /proc: %s", strerror(-r));
	if (r < 0)
		return output_fail(out, r == -ENOENT ? STATE_ABSENT : STATE_FAILED, NULL,
		                   "cannot open /proc: %s", strerror(-r));
	tasks->round_ns = clock_now_ns(CLOCK_MONOTONIC);
	tasks->table.second = 1;
	find_new_processes(tasks);
	update_due(tasks, &(struct round){ .table = &tasks->table, .elapsed_ns = 1 });
	if (tasks->table.process_count == 0)
		return output_fail(out, STATE_ABSENT, NULL, "/proc shows no process");
	tasks->processes_series = output_series(out, &tasks_metrics[TASKS_METRIC_PROCESSES], NULL);
	tasks->threads_series = output_series(out, &tasks_metrics[TASKS_METRIC_THREADS], NULL);
	tasks->shared->sched.tasks_open = true;
	report_state(tasks);
	*ret_state = TAKE(tasks);
	return 0;
}

const struct sampler sampler_tasks = {
	.source = &source_tasks,
	.open = tasks_open,
	.sample = tasks_sample,
	.close = tasks_close,
};
