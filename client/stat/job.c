#include "stat/job.h"

#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/report.h"
#include "base/when.h"

#define TASK_ROWS_MAX 20000
#define ANCESTORS_MAX 256
#define POLL_PHASE 0.5 /* of each second: well after the tick that samples the tasks */

static void accumulate(double *sum, double amount)
{
	if (!isnan(amount))
		*sum = fmax(*sum, 0) + amount;
}

static struct json_object *row_of(struct json_object *rows, int64_t pid)
{
	char key[24];

	snprintf(key, sizeof(key), "%lld", (long long)pid);
	return field_object(rows, key);
}

static bool descends_from(struct json_object *rows, struct json_object *task, int64_t root)
{
	for (int i = 0; task && i < ANCESTORS_MAX; i++) {
		int64_t parent = field_integer(task, "parent_pid", 0);

		if (parent == root)
			return true;
		task = row_of(rows, parent);
	}
	return false;
}

void job_add_tasks(struct job *job, struct json_object *reply, int64_t root)
{
	AUTO_JSON struct json_object *rows = NULL;
	struct json_object *tasks = field_array(reply, "tasks");
	double interval = field_number(reply, "interval");

	for (size_t i = 0; i < field_count(tasks); i++)
		rows = field_set(rows, field_encode(field_get(field_at(tasks, i), "pid")),
		                 json_object_get(field_at(tasks, i)));
	/* In another pid namespace, our number names a stranger. */
	if (strncmp(field_string(row_of(rows, root), "name", ""), "hwmonctl", strlen("hwmonctl")) != 0)
		return;
	for (size_t i = 0; i < field_count(tasks); i++) {
		struct json_object *task = field_at(tasks, i);
		double wait = field_number(task, "wait_seconds_per_second");

		if (!descends_from(rows, task, root))
			continue;
		accumulate(&job->wait_seconds, wait * interval);
		accumulate(&job->gpu_seconds, field_number(task, "gpu_busy_ratio") * interval);
		if (!isnan(wait))
			accumulate(&job->seen_cpu_seconds,
			           field_number(task, "cpu_seconds_per_second") * interval);
	}
}

static void poll_tasks(struct session *session, struct job *job, double *last_time)
{
	AUTO_JSON struct json_object *reply = NULL;

	if (session_call(session, "tasks", field_set_number(NULL, "limit", TASK_ROWS_MAX), &reply) < 0 ||
	    field_number(reply, "time") == *last_time)
		return;
	*last_time = field_number(reply, "time");
	job_add_tasks(job, reply, getpid());
}

/* A zombie still has its first thread's exact figures. They win where that thread did most of the work. */
static void read_schedstat(struct job *job, pid_t pid)
{
	AUTO(fclose) FILE *file = NULL;
	char text[128], *end;
	double ran;

	snprintf(text, sizeof(text), "/proc/%d/schedstat", pid);
	file = fopen(text, "re");
	if (!file || !fgets(text, sizeof(text), file))
		return;
	ran = strtod(text, &end) / 1e9;
	if (ran > job->seen_cpu_seconds) {
		job->seen_cpu_seconds = ran;
		job->wait_seconds = fmax(job->wait_seconds, strtod(end, NULL) / 1e9);
	}
}

/* Collects the orphans that have ended, so that their use counts. True if the command itself has. */
static bool reap_orphans(pid_t command)
{
	for (;;) {
		siginfo_t ended = { 0 };

		if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid == 0)
			return false;
		if (ended.si_pid == command)
			return true;
		waitpid(ended.si_pid, NULL, 0);
	}
}

static double seconds_between(struct timeval before, struct timeval after)
{
	return (double)(after.tv_sec - before.tv_sec) + (double)(after.tv_usec - before.tv_usec) / 1e6;
}

static void account(struct job *job, const struct child *child, const struct rusage *before)
{
	struct rusage after;

	getrusage(RUSAGE_CHILDREN, &after);
	job->status = child->status;
	job->user_seconds = seconds_between(before->ru_utime, after.ru_utime);
	job->system_seconds = seconds_between(before->ru_stime, after.ru_stime);
	job->voluntary_switches = (double)(after.ru_nvcsw - before->ru_nvcsw);
	job->preempted_switches = (double)(after.ru_nivcsw - before->ru_nivcsw);
	job->max_rss_bytes = 1024.0 * (double)child->usage.ru_maxrss;
}

int job_run(struct session *session, char **argv, struct job *ret)
{
	struct job job = { .start = when_now(), .wait_seconds = NAN, .gpu_seconds = NAN };
	struct child child = { .fd = -1 };
	double started = when_monotonic(), last_time = NAN, due = 0;
	struct rusage before;
	int r;

	/* Orphans then stay our descendants. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	getrusage(RUSAGE_CHILDREN, &before);
	r = child_start(&child, argv);
	if (r != 0)
		return r;
	do {
		if (session && when_monotonic() >= due) {
			if (due > 0)
				poll_tasks(session, &job, &last_time);
			due = when_monotonic() + 1.001 - fmod(when_now() + 1 - POLL_PHASE, 1);
		}
		poll(&(struct pollfd){ child.fd, POLLIN }, 1,
		     session ? (int)ceil(fmax(due - when_monotonic(), 0) * 1000) : -1);
		if (reap_orphans(child.pid))
			read_schedstat(&job, child.pid);
	} while (!child_ended(&child, 0));
	job.end = job.start + when_monotonic() - started;
	reap_orphans(0);
	account(&job, &child, &before);
	*ret = job;
	return 0;
}
