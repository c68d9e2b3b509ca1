/* The source `tasks`: decides each second which threads to read, from the trace or else by polling. */
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "sources/tasks/admission.h"
#include "sources/tasks/callers.h"
#include "sources/tasks/endings.h"
#include "sources/tasks/noticing.h"
#include "sources/tasks/reading.h"
#include "sources/tasks/role.h"
#include "sources/tasks/rows.h"
#include "sources/tasks/turns.h"

#include <malloc.h>
#include <string.h>

#define SWEEP_MIN 2          /* threads a second */
#define PROCESSES_AT_ONCE 64 /* then the trace is drained, so that a long round does not overflow it */
#define TRIM_AFTER_FREED 512 /* threads */
#define TRIM_DELAY 3         /* seconds; for two, `sched` remembers the threads that have ended */

/*
 * After this long, first readings are left to the next round. A crowd then never makes the worker look
 * hung.
 */
#define ROUND_NS (400 * NS_PER_MS)

/* But this many are taken in any case, or thousands of active processes would keep the others out for good.
 */
#define FIRST_READINGS_MIN 1024

struct tasks {
	const struct sampler_context *context;
	struct tasks_shared *shared;
	struct known_tasks known;
	struct hidepid hidepid;
	int64_t round_ns;
	int last_pids[2]; /* when /proc was last listed, and the time before */
	size_t peak_threads;
	int64_t trim_second;
	bool reported;
	bool estimates_endings; /* the last trace was ftrace's */
	struct callers callers;
	int processes_series, threads_series;
};

/* Those that found no room come in once there is some, even if their process does not run. */
static void look_for_missing_threads(struct known_tasks *known)
{
	struct process *process;

	LIST_FOREACH(process, &known->processes, link) {
		if (process->thread_count >= process->kernel_thread_count)
			continue;
		if (known->threads.count < known->max)
			known_tasks_make_due(known, &process->leader);
		else
			known->full = known->incomplete = true;
	}
}

/* An id is given out before its process shows in /proc, so a listing is trusted only after two alike. */
static void find_new_processes(struct tasks *tasks)
{
	struct known_tasks *known = &tasks->known;
	int last_pid = procfs_read_last_pid(&known->procfs);
	AUTO(closedir) DIR *dir = NULL;
	bool was_full = known->full;

	if (last_pid > 0 && last_pid == tasks->last_pids[0] && last_pid == tasks->last_pids[1] &&
	    !known->incomplete)
		return;
	tasks->last_pids[1] = tasks->last_pids[0];
	tasks->last_pids[0] = last_pid;
	dir = file_list(known->procfs.fd, ".");
	known->incomplete = !dir;
	known->full = false;
	known->refused_processes = 0;
	FOREACH_DIRENT(entry, dir) {
		int pid = parse_numbered_name(entry->d_name, "");

		if (pid > 0 && !known_tasks_add(known, pid, pid))
			known->refused_processes += known->full;
	}
	if (was_full)
		look_for_missing_threads(known);
}

static bool may_have_run(struct known_tasks *known, const struct process *process)
{
	uint64_t run_ns;

	if (known->procfs.view->own_pids)
		return procfs_read_cpu_clock(&known->procfs, process->leader.tid, &run_ns) < 0 ||
		       run_ns != process->run_ns;
	return process->thread_count > 1 || reading_would_differ(known, &process->leader);
}

static void poll_processes(struct tasks *tasks)
{
	struct process *process;

	LIST_FOREACH(process, &tasks->known.processes, link)
		if (process->due || may_have_run(&tasks->known, process)) {
			process->polled = true;
			known_tasks_make_due(&tasks->known, &process->leader);
		}
	find_new_processes(tasks);
}

/* What does not run can still lose memory, or be reniced, moved or orphaned. */
static void sweep(struct known_tasks *known, const struct tasks_settings *settings)
{
	int64_t seconds = settings->sweep_ms / 1000;
	size_t quota = (known->threads.count + seconds - 1) / seconds;
	struct thread *thread;

	if (quota < SWEEP_MIN)
		quota = SWEEP_MIN;
	TAILQ_FOREACH(thread, &known->by_age, by_age) {
		int64_t age = known->second - thread->read_second;

		if (quota-- == 0 || (age < SWEEP_AGE_MIN && age < seconds))
			break;
		known_tasks_make_due(known, thread);
	}
}

static void make_unread_due(struct known_tasks *known)
{
	struct process *process;

	LIST_FOREACH(process, &known->processes, link)
		if (process->has_unread)
			known_tasks_make_due(known, &process->leader);
}

/* A process that was never read and is not known to have run has no figure that a delay could spoil. */
static bool can_wait(const struct process *process)
{
	return !process->leader.seen && !process->leader.activity && process->thread_count == 1 &&
	       !process->strays;
}

static void update_due(struct tasks *tasks, const struct round *round)
{
	struct process *process, *postponed = NULL;
	size_t first_readings = 0;
	bool late = false;

	for (size_t count = 1; (process = tasks->known.due); count++) {
		tasks->known.due = process->next_due;
		if (can_wait(process) && ++first_readings > FIRST_READINGS_MIN && late) {
			process->next_due = postponed;
			postponed = process;
			continue;
		}
		rows_update(round, process);
		if (count % PROCESSES_AT_ONCE != 0)
			continue;
		sched_shared_drain(&tasks->shared->sched);
		late = clock_now_ns(CLOCK_MONOTONIC) - tasks->round_ns > ROUND_NS;
	}
	tasks->known.due = postponed;
}

/* free() keeps small blocks for later, so after a crowd has gone its memory is handed back here. */
static void return_memory(struct tasks *tasks, size_t seen_threads)
{
	size_t threads = tasks->known.threads.count + seen_threads;

	if (threads > tasks->peak_threads)
		tasks->peak_threads = threads;
	if (tasks->peak_threads - threads >= TRIM_AFTER_FREED && threads < tasks->peak_threads * 3 / 4)
		tasks->trim_second = tasks->trim_second ?: tasks->known.second + TRIM_DELAY;
	if (tasks->known.second == tasks->trim_second) {
		malloc_trim(0);
		tasks->trim_second = 0;
		tasks->peak_threads = threads;
	}
}

static void report_state(const struct tasks *tasks)
{
	const struct proc_view *view = &tasks->shared->view;
	struct output *out = tasks->context->out;
	const char *method = "reading the tasks that the trace saw run";

	if (!tasks->shared->sched.running)
		method = "polling /proc, since the scheduler is not traced; short processes are missed";
	else if (!view->global_pids)
		method = "polling /proc, since its process ids are not those of the trace; short processes "
			 "are missed";
	else if (tasks->estimates_endings)
		method = "reading the tasks that the trace saw run; without BPF, short processes are "
			 "estimated";
	if (tasks->hidepid.restricted && !view->root)
		output_state(out, STATE_RUNNING, "run hwmond as root",
		             "%s; hidepid hides other users' processes", method);
	else
		output_state(out, STATE_RUNNING, NULL, "%s", method);
}

static void follow_hidepid(struct tasks *tasks)
{
	const struct proc_view *view = &tasks->shared->view;

	if (!hidepid_update(&tasks->hidepid, tasks->known.procfs.fd) && tasks->reported)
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
	const struct activity *activity = tasks->shared->sched.activity;
	bool traced = activity && tasks->shared->view.global_pids;
	struct known_tasks *known = &tasks->known;
	bool detailed = tasks->context->desired->detailed;
	unsigned turns = turns_plan(known);
	const struct round round = {
		.known = known,
		.out = tasks->context->out,
		.elapsed_ns = now_ns - tasks->round_ns,
		.previous_ns = tasks->round_ns,
		.cpu_words = traced ? activity->cpu_words : 0,
		.turns = detailed ? 1 : turns,
		.complete = traced && activity->complete,
		.counted = traced && activity->counted,
		.detailed = detailed,
		.crowded = traced && activity->counted && activity->count > READINGS_PER_ROUND && !detailed,
		.endings = &(struct endings){ 0 },
	};

	known->second++;
	tasks->round_ns = now_ns;
	follow_hidepid(tasks);
	admission_run(&round, traced ? activity : NULL);
	noticing_rechecks(known);
	if (traced) {
		noticing_activity(&round, activity);
		tasks->estimates_endings = !activity->counted;
	}
	if (detailed)
		make_unread_due(known);
	if (!traced || !activity->complete || known->incomplete)
		poll_processes(tasks);
	sweep(known, tasks->context->settings);
	update_due(tasks, &round);
	endings_send(&round);
	known_tasks_close_unused(known);
	return_memory(tasks, activity ? activity->count : 0);
	output_left_out(round.out, &tasks_cap, admission_left_out(known));
	report_state(tasks);
	tasks->reported = true;
}

static int tasks_sample(void *state, const struct tick *tick)
{
	struct tasks *tasks = state;

	if (tick->whole_second)
		update(tasks, tick->now_ns);
	output_gauge(tasks->context->out, tasks->processes_series, (double)tasks->known.process_count);
	output_gauge(tasks->context->out, tasks->threads_series, (double)tasks->known.threads.count);
	return 0;
}

static void tasks_steer(void *state)
{
	struct tasks *tasks = state;

	callers_answer(&tasks->callers, &tasks->known, tasks->context->desired, tasks->context->out);
}

/* A process that has not been read yet is at least in the namespaces of its parent. */
static const char *find_place(void *state, const struct thread_facts *facts)
{
	const struct known_tasks *known = state;
	const struct thread *thread = known_tasks_find(known, facts->known ? facts->pid : facts->tid);

	if (thread && thread->process->place &&
	    (!facts->process_start_ns ||
	     facts->process_start_ns / known->procfs.tick_ns == thread->start_ticks))
		return thread->process->place->text;
	thread = known_tasks_find(known, facts->parent_pid);
	return thread && thread->process->place ? thread->process->place->child_text : NULL;
}

static void tasks_close(void *state)
{
	struct tasks *tasks = state;

	tasks->shared->sched.find_place = NULL;
	hidepid_close(&tasks->hidepid);
	known_tasks_done(&tasks->known);
	free(tasks);
}

DEFINE_CLEANUP(struct tasks *, tasks_close)

static int tasks_open(const struct sampler_context *context, void **ret_state)
{
	AUTO(tasks_close) struct tasks *tasks = context->shared ? calloc(1, sizeof(*tasks)) : NULL;
	const struct tasks_settings *settings = context->settings;
	struct output *out = context->out;
	int r;

	if (!tasks)
		return output_fail(out, STATE_FAILED, NULL, "out of memory");
	tasks->context = context;
	tasks->shared = context->shared;
	r = known_tasks_init(&tasks->known, context->root_fd, &tasks->shared->view, settings);
	hidepid_open(&tasks->hidepid, tasks->known.procfs.fd);
	if (r == -EACCES)
		return output_fail(out, STATE_DENIED, "let every user enter the --sysroot directory",
		                   "cannot open /proc: %s", strerror(-r));
	if (r < 0)
		return output_fail(out, r == -ENOENT ? STATE_ABSENT : STATE_FAILED, NULL,
		                   "cannot open /proc: %s", strerror(-r));
	tasks->round_ns = clock_now_ns(CLOCK_MONOTONIC);
	tasks->known.second = 1;
	find_new_processes(tasks);
	update_due(tasks, &(struct round){ .known = &tasks->known, .elapsed_ns = 1, .turns = 1 });
	if (tasks->known.process_count == 0)
		return output_fail(out, STATE_ABSENT, NULL, "/proc shows no process");
	tasks->processes_series = output_series(out, &tasks_metrics[TASKS_METRIC_PROCESSES], NULL);
	tasks->threads_series = output_series(out, &tasks_metrics[TASKS_METRIC_THREADS], NULL);
	report_state(tasks);
	tasks->shared->sched.find_place = find_place;
	tasks->shared->sched.finder = &tasks->known;
	*ret_state = TAKE(tasks);
	return 0;
}

const struct sampler sampler_tasks = {
	.source = &source_tasks,
	.open = tasks_open,
	.sample = tasks_sample,
	.close = tasks_close,
	.steer = tasks_steer,
};
