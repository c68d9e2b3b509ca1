#include "job/job.h"

#include <limits.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/report.h"
#include "base/when.h"
#include "job/crowding.h"
#include "job/figures.h"
#include "job/ledger.h"
#include "job/memory.h"
#include "job/preload.h"
#include "job/ranks.h"

#define TASK_ROWS_MAX 20000
#define ROWS_PHASE 0.15 /* of each second: after the tick that samples the tasks */
#define ROWS_RETRY_SECONDS 0.2
#define ROWS_MISSED_MAX 60
#define LAST_ROWS_SECONDS 3 /* how long they are waited for */
#define LOOK_SECONDS_MIN 0.05
#define LOOK_SECONDS_MAX 1
/* A launcher ends the other ranks only once it has seen ours fail. */
#define FAILED_RANK_SECONDS 1
#define INTERIM_SECONDS_MIN 5
#define OVERCOUNT 1.05
#define EXACT 0.98

/* A wait, and what the threads whose wait that is have used. */
struct seen {
	double wait_seconds, cpu_seconds, switches;
};

struct job {
	struct session *session;
	const struct job_options *options;
	struct json_object *early; /* has the notes from before the start */
	char *rank_folder;
	struct child child;
	struct peer_result all; /* the status is the first that was not 0 */
	struct seen first_thread;
	double start, began;             /* on the wall clock, and on the monotonic one */
	double command_seconds, seconds; /* these and the following count from the start */
	double looked_at, look_due, rows_due, reported_at;
	int reported_status;
	bool can_look;
	struct crowding crowding;
	struct memory memory;
	struct ledger ledger;
};

static double elapsed(const struct job *job)
{
	return when_monotonic() - job->began;
}

/* The CPUs of our cpuset. With `stay`, we keep them all, and so get out of the way of a pinned rank. */
static int count_available_cpus(bool stay)
{
	cpu_set_t before, all;

	memset(&all, 0xff, sizeof(all));
	if (sched_getaffinity(0, sizeof(before), &before) < 0 || sched_setaffinity(0, sizeof(all), &all) < 0)
		return (int)sysconf(_SC_NPROCESSORS_ONLN);
	sched_getaffinity(0, sizeof(all), &all);
	if (!stay)
		sched_setaffinity(0, sizeof(before), &before);
	return CPU_COUNT(&all);
}

static int start_command(struct child *child, char **command)
{
	/* Orphans then stay our descendants. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return child_start(child, command);
}

int job_start(struct session *session, const struct job_options *options, struct job **ret)
{
	AUTO(job_free) struct job *job = must(calloc(1, sizeof(*job)));
	int r;

	*job = (struct job){ session,
		             options,
		             must(json_object_new_object()),
		             .child.fd = -1,
		             .first_thread.wait_seconds = NAN,
		             .command_seconds = NAN,
		             .seconds = NAN,
		             .look_due = LOOK_SECONDS_MIN,
		             .can_look = tree_is_readable() };
	if (options->mpi && (job->rank_folder = preload_make_folder(options->mpi_folder, job->early)) &&
	    !preload_enable(job->rank_folder, job->early))
		preload_remove_folder(TAKE(job->rank_folder));
	job->start = job->ledger.start = when_now();
	job->began = when_monotonic();
	job->rows_due = ceil(job->start) - job->start + ROWS_PHASE;
	r = start_command(&job->child, options->command);
	if (r != 0)
		return r;
	job->crowding.cpus = count_available_cpus(options->peers);
	*ret = TAKE(job);
	return 0;
}

void job_free(struct job *job)
{
	if (!job)
		return;
	preload_remove_folder(job->rank_folder);
	json_object_put(job->early);
	ledger_release(&job->ledger);
	free(job);
}

int job_status(const struct job *job)
{
	return job->child.status;
}

/* Collects the orphans that have ended, so that their use counts. True if the command itself has. */
static bool reap_orphans(pid_t command, struct usage *usage)
{
	for (;;) {
		siginfo_t ended = { 0 };
		struct rusage reaped;

		if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid == 0)
			return false;
		if (ended.si_pid == command)
			return true;
		if (wait4(ended.si_pid, NULL, 0, &reaped) > 0)
			usage_add(usage, usage_of(&reaped));
	}
}

/* A zombie still has the figures of its first thread. For a job of one thread, no daemon is needed. */
static void read_first_thread(struct job *job)
{
	AUTO(fclose) FILE *file = NULL;
	char text[128], *at = text;

	snprintf(text, sizeof(text), "/proc/%d/schedstat", job->child.pid);
	file = job->can_look ? fopen(text, "re") : NULL;
	if (!file || !fgets(text, sizeof(text), file))
		return;
	job->first_thread.cpu_seconds = strtod(at, &at) / 1e9;
	job->first_thread.wait_seconds = strtod(at, &at) / 1e9;
	job->first_thread.switches = strtod(at, &at);
}

static void attend_to_command(struct job *job)
{
	bool running = job->child.fd >= 0;

	if (reap_orphans(running ? job->child.pid : 0, &job->all.usage))
		read_first_thread(job);
	if (!running || !child_ended(&job->child, 0))
		return;
	job->command_seconds = elapsed(job);
	usage_add(&job->all.usage, usage_of(&job->child.usage));
	job->all.status = job->all.status ?: job->child.status;
}

static struct tree read_tree(const struct job *job)
{
	struct tree tree = { 0 };

	if (!job->can_look)
		return tree;
	tree_add(&tree, getpid());
	for (struct member peer = { 0 }; field_next(peers_running(job->options->peers), &peer);)
		tree_add(&tree, (pid_t)strtol(peer.key, NULL, 10));
	return tree;
}

static void look(struct job *job)
{
	double began = when_own_cpu(), now = elapsed(job);
	AUTO_TREE struct tree tree = read_tree(job);

	job->look_due = now + fmax(fmin(fmax(now / 20, LOOK_SECONDS_MIN), LOOK_SECONDS_MAX),
	                           tree_rest_seconds(when_own_cpu() - began, now));
	crowding_add(&job->crowding, &tree, now - job->looked_at);
	memory_add(&job->memory, &tree, now);
	job->looked_at = now;
	/* The daemon hides a setuid process from us, and so would hide whose children its children are. */
	for (size_t i = 0; job->ledger.identified && i < tree.count; i++)
		ledger_admit(&job->ledger, tree.processes[i].pid, job->ledger.until);
}

static struct json_object *ask_rows(struct job *job, double time)
{
	struct json_object *params = field_set_number(NULL, "limit", TASK_ROWS_MAX), *reply = NULL;

	if (!isnan(time))
		field_set_number(params, "time", time);
	return session_call(job->session, "tasks", params, &reply) < 0 ? NULL : reply;
}

static void book_rows(struct job *job, struct json_object *reply)
{
	ledger_add(&job->ledger, reply, getpid(), peers_known(job->options->peers), job->memory.bytes);
}

static void fetch_rows(struct job *job)
{
	AUTO_JSON struct json_object *latest = ask_rows(job, NAN);
	double booked = fmax(job->ledger.until, floor(job->start));
	double from = field_number(latest, "time") - field_number(latest, "interval"), phase;

	/* We may have been stopped, or starved by the job. History still has the busiest rows. */
	for (int i = (int)fmin(fmax(round(from - booked), 0), ROWS_MISSED_MAX); i > 0; i--) {
		AUTO_JSON struct json_object *missed = ask_rows(job, from - i + 0.5);

		if (field_number(missed, "time") <= from)
			book_rows(job, missed);
	}
	book_rows(job, latest);
	phase = fmod(when_now(), 1);
	job->rows_due = elapsed(job) + (latest && job->ledger.until < floor(when_now()) && phase < 0.8
	                                        ? ROWS_RETRY_SECONDS
	                                        : 1 - phase + ROWS_PHASE);
}

static bool has_ended(const struct job *job)
{
	return job->child.fd < 0 &&
	       (!peers_running(job->options->peers) ||
	        (job->child.status != 0 && elapsed(job) > job->command_seconds + FAILED_RANK_SECONDS));
}

bool job_follow(struct job *job, int other_fd)
{
	struct pollfd polled[] = { { job->child.fd, POLLIN },
		                   { peers_fd(job->options->peers), POLLIN },
		                   { other_fd, POLLIN } };
	double due = fmin(job->can_look && isnan(job->seconds) ? job->look_due : INFINITY,
	                  job->session ? job->rows_due : INFINITY);

	poll(polled, ARRAY_SIZE(polled), (int)ceil(1000 * fmin(fmax(due - elapsed(job), 0), 1)));
	attend_to_command(job);
	peers_serve(job->options->peers, job->rank_folder, &job->all);
	if (!has_ended(job))
		job->seconds = NAN;
	else if (isnan(job->seconds))
		job->seconds = elapsed(job);
	if (job->can_look && isnan(job->seconds) && elapsed(job) >= job->look_due)
		look(job);
	if (job->session && elapsed(job) >= job->rows_due)
		fetch_rows(job);
	return !isnan(job->seconds);
}

/* A wait ends with a switch, so threads that were missed show in the switches even if their CPU time was
 * seen. */
static double coverage_of(struct seen seen, const struct usage *usage)
{
	double cpu = usage->user_seconds + usage->system_seconds;
	double switches = usage->voluntary_switches + usage->preempted_switches;

	return isnan(seen.wait_seconds) ? 0 : fmin(1, fmin(seen.cpu_seconds / cpu, seen.switches / switches));
}

static void await_last_rows(struct job *job)
{
	bool brief = job->seconds < 1 && coverage_of(job->first_thread, &job->all.usage) >= EXACT;
	AUTO_JSON struct json_object *latest = job->session && !brief ? ask_rows(job, NAN) : NULL;

	/* A process that ends just before a tick can be booked in the next. */
	while (field_count(field_array(latest, "tasks")) > 0 &&
	       job->ledger.until < job->start + job->seconds + LOOK_SECONDS_MIN &&
	       elapsed(job) < job->seconds + LAST_ROWS_SECONDS)
		job_follow(job, -1);
}

/* Returns how many processes have not been reaped. */
static size_t add_living(const struct job *job, struct usage *usage)
{
	AUTO_TREE struct tree tree = read_tree(job);

	for (size_t i = 0; i < tree.count; i++)
		usage_add(usage,
		          (struct usage){ tree.processes[i].user_seconds, tree.processes[i].system_seconds,
		                          .max_rss_bytes = tree.processes[i].rss_bytes });
	return tree.count;
}

static void describe_usage(const struct usage *usage, struct json_object *own)
{
	figure_set(own, "cpu_seconds", usage->user_seconds + usage->system_seconds);
	figure_set(own, "user_seconds", usage->user_seconds);
	figure_set(own, "system_seconds", usage->system_seconds);
	field_set_number(own, "voluntary_switches", usage->voluntary_switches);
	field_set_number(own, "preempted_switches", usage->preempted_switches);
	field_set_number(own, "max_rss_bytes", usage->max_rss_bytes);
	field_set_number(own, "disk_read_bytes", usage->disk_read_bytes);
	field_set_number(own, "disk_write_bytes", usage->disk_write_bytes);
}

static void describe_wait(const struct job *job, const struct usage *usage, struct json_object *own)
{
	struct seen rows = { field_number(job->ledger.totals, "wait_seconds"), job->ledger.seen_cpu_seconds,
		             job->ledger.seen_switches };
	struct seen best =
		coverage_of(job->first_thread, usage) > coverage_of(rows, usage) ? job->first_thread : rows;

	figure_set(own, "wait_seconds", best.wait_seconds);
	figure_set(own, "wait_coverage", coverage_of(best, usage));
	/* Rows that add up to more than the kernel has counted have counted something twice. */
	if (best.wait_seconds == rows.wait_seconds &&
	    (job->ledger.estimated_wait_seconds > (1 - EXACT) * rows.wait_seconds ||
	     rows.cpu_seconds > OVERCOUNT * (usage->user_seconds + usage->system_seconds)))
		field_append_string(own, "estimates", "wait_seconds");
}

/* The daemon has no row yet of a command that was too short to be waited for. */
static void describe_only_process(const struct job *job, struct json_object *summary)
{
	static const char *const copied[] = { "cpu_seconds", "wait_seconds", "disk_read_bytes",
		                              "disk_write_bytes", "max_rss_bytes" };
	struct json_object *process = field_set_number(NULL, "pid", job->child.pid);

	field_set_number(field_set_string(process, "name", basename(*job->options->command ?: "")), "count",
	                 1);
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		field_set(process, copied[i],
		          json_object_get(field_get(field_get(summary, "job"), copied[i])));
	field_append(summary, "processes", process);
}

/* Batch systems set these. Empty, "-1" and "NoDevFiles" mean none. */
static bool has_gpus_granted(void)
{
	static const char *const variables[] = { "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
		                                 "ZE_AFFINITY_MASK" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (!strchr("N-", *(getenv(variables[i]) ?: "")))
			return true;
	return false;
}

static struct json_object *describe(const struct job *job, const struct usage *usage)
{
	static const char *const from_rows[] = { "gpu_seconds", "gpu_wait_seconds", "gpu_memory_bytes" };
	struct json_object *own = NULL;

	for (char **word = job->options->command; *word; word++)
		own = field_append_string(own, "command", *word);
	field_set_number(own, "exit_status",
	                 isnan(job->seconds) && job->all.status == 0 ? NAN : job->all.status);
	field_set_number(own, "parent_pid", getpid());
	describe_usage(usage, own);
	describe_wait(job, usage, own);
	for (size_t i = 0; i < ARRAY_SIZE(from_rows); i++)
		figure_set(own, from_rows[i], field_number(job->ledger.totals, from_rows[i]));
	field_set_bool(own, "gpus_granted", has_gpus_granted());
	if (*job->ledger.workload)
		field_set_string(own, "workload", job->ledger.workload);
	if (job->can_look) {
		memory_describe(&job->memory, usage->max_rss_bytes, own);
		crowding_describe(&job->crowding, own);
	}
	return own;
}

static void add_notes(const struct job *job, size_t living, struct json_object *summary)
{
	struct json_object *early = field_array(job->early, "notes");
	int silent, peers = peers_count(job->options->peers, &silent);

	for (size_t i = 0; i < field_count(early); i++)
		field_append(summary, "notes", json_object_get(field_at(early, i)));
	if (isnan(job->seconds))
		figure_say(
			summary, "notes",
			"The recording stopped before the job had ended, so the job's figures are partial.");
	else if (silent > 0)
		figure_say(summary, "notes",
		           "%d of the host's %d tasks were killed or had not ended, so the job's figures are "
		           "partial.",
		           silent, peers + 1);
	else if (living > 0)
		figure_say(summary, "notes",
		           "The command left %zu process%s running, whose CPU time and wait count until this "
		           "report.",
		           living, plural((double)living, "es"));
}

static struct json_object *make_report(const struct job *job)
{
	double seconds = isnan(job->seconds) ? elapsed(job) : job->seconds;
	struct json_object *summary = field_set_number(NULL, "start", job->start);
	struct usage usage = job->all.usage;

	field_set_number(summary, "end", job->start + seconds);
	field_set_number(summary, "seconds", round(seconds * 1e6) / 1e6);
	add_notes(job, add_living(job, &usage), summary);
	field_set(summary, "job", describe(job, &usage));
	ledger_describe(&job->ledger, job->start + seconds, summary);
	if (!job->ledger.processes && coverage_of(job->first_thread, &usage) >= EXACT)
		describe_only_process(job, summary);
	if (job->rank_folder)
		ranks_collect(job->rank_folder, summary);
	return summary;
}

struct json_object *job_interim(struct job *job)
{
	if (job->all.status == job->reported_status &&
	    elapsed(job) < fmax(1.25 * job->reported_at, job->reported_at + INTERIM_SECONDS_MIN))
		return NULL;
	job->reported_status = job->all.status;
	job->reported_at = elapsed(job);
	return make_report(job);
}

struct json_object *job_finish(struct job *job)
{
	/* A peer that comes late makes the job run again. */
	do {
		while (isnan(job->seconds))
			job_follow(job, -1);
		await_last_rows(job);
	} while (isnan(job->seconds));
	reap_orphans(0, &job->all.usage);
	return make_report(job);
}

int job_run_as_peer(char **command, int leader_fd)
{
	AUTO_JSON struct json_object *unread_notes = must(json_object_new_object());
	struct peer_result result = { 0 };
	struct child child = { .fd = -1 };
	char folder[PATH_MAX];

	if (peer_await_folder(leader_fd, folder, sizeof(folder)) && *folder)
		preload_enable(folder, unread_notes);
	result.status = start_command(&child, command);
	while (!child_ended(&child, -1))
		reap_orphans(child.pid, &result.usage);
	usage_add(&result.usage, usage_of(&child.usage));
	result.status = result.status ?: child.status;
	peer_hand_in(leader_fd, result);
	/* A launcher may kill all as soon as one has failed, so the leader gets time to save. */
	if (result.status != 0 && leader_fd >= 0)
		sleep(FAILED_RANK_SECONDS);
	return result.status;
}
