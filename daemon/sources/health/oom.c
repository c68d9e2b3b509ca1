/*
 * OOM kills. /proc/vmstat says how many there were, and the cgroups where. The kernel's log adds the process,
 * and the cgroup even if that is gone by now, as a service's or a container's usually is.
 */
#include "base/clock.h"
#include "base/file.h"
#include "common/workload.h"
#include "sources/health/oom_cgroups.h"
#include "sources/health/oom_log.h"
#include "sources/health/watcher.h"
#include "sources/system/lines.h"

#include <fcntl.h>
#include <string.h>

struct oom {
	bool open, has_log;
	int vmstat_fd, series;
	struct error_counter kills;
	struct oom_cgroups cgroups;
};

static bool take_line(const char *line, void *userdata)
{
	int64_t *kills = userdata;

	return strncmp(line, "oom_kill ", strlen("oom_kill ")) != 0 ||
	       parse_i64(line + strlen("oom_kill "), kills) < 0;
}

/* Negative if it cannot be read. */
static int64_t read_total(int vmstat_fd)
{
	int64_t kills = -1;

	lines_read(vmstat_fd, take_line, &kills);
	return kills;
}

/* A user's work is theirs alone to see. The system's services and containers are anyone's, as in their
 * cgroups. */
static double audience_of(const struct workload *workload, double uid)
{
	if (workload->user != WORKLOAD_NO_USER)
		return workload->user;
	if (workload->kind == KIND_CGROUP)
		return uid == 0 || workload->branch || strcmp(workload->cgroup, "/") == 0 ? UID_HOST : uid;
	return workload->kind == KIND_JOB || workload->kind == KIND_SESSION ? uid : UID_HOST;
}

static void report(struct output *out, const char *cgroup, const struct oom_victim *process, uint64_t count)
{
	struct incident_victim victim = { .uid = NAN, .pid = NAN };
	struct workload workload;

	if (process)
		victim = (struct incident_victim){ .name = process->name,
			                           .uid = process->uid,
			                           .pid = process->pid };
	workload_of(cgroup, &workload);
	victim.audience = audience_of(&workload, victim.uid);
	if (strcmp(workload.cgroup, "/") != 0) {
		victim.workload_cgroup = workload.cgroup;
		victim.workload = workload.name;
	}
	incident_report_victim(out, (struct incident){ INCIDENT_OOM_KILL, SEVERITY_ERROR, .count = count },
	                       &victim,
	                       !process            ? "cause unknown"
	                       : process->at_limit ? "at a cgroup's memory limit"
	                                           : "the machine ran out of memory");
}

static bool holds(const char *ancestor, const char *cgroup)
{
	size_t length = strcmp(ancestor, "/") == 0 ? 0 : strlen(ancestor);

	return strncmp(ancestor, cgroup, length) == 0 && (cgroup[length] == '/' || cgroup[length] == '\0');
}

/* The deepest place with a kill left that holds the cgroup. For an unknown cgroup, the only place left. */
static struct oom_place *find_place(const struct oom_cgroups *cgroups, const char *cgroup)
{
	struct oom_place *only = NULL;

	for (size_t i = 0; i < cgroups->count; i++) {
		struct oom_place *place = &cgroups->places[i];

		if (place->kills == 0)
			continue;
		if (*cgroup && holds(place->cgroup, cgroup))
			return place;
		if (!*cgroup && only)
			return NULL;
		only = place;
	}
	return *cgroup ? NULL : only;
}

static void report_victims(struct output *out, struct oom_cgroups *cgroups, const struct oom_log *log,
                           bool with_cgroup)
{
	for (size_t i = 0; i < log->count; i++) {
		const struct oom_victim *victim = &log->victims[i];
		struct oom_place *place =
			(*victim->cgroup != '\0') == with_cgroup ? find_place(cgroups, victim->cgroup) : NULL;

		if (!place)
			continue;
		place->kills--;
		report(out, with_cgroup ? victim->cgroup : place->cgroup, victim, 1);
	}
}

static void report_kills(struct oom *oom, const struct watcher_context *context, uint64_t kills)
{
	struct oom_log log = { 0 };

	oom_cgroups_search(&oom->cgroups, context->root_fd, kills);
	oom_log_read(&log, context->shared->kernel_log_fd);
	report_victims(context->out, &oom->cgroups, &log, true);
	report_victims(context->out, &oom->cgroups, &log, false);
	for (size_t i = 0; i < oom->cgroups.count; i++)
		report(context->out, oom->cgroups.places[i].cgroup, NULL, oom->cgroups.places[i].kills);
	free(log.victims);
}

static int oom_scan(void *state, const struct watcher_context *context)
{
	struct oom *oom = state;
	AUTO_CLOSE int fd = oom->open ? -1 : file_open(context->root_fd, O_RDONLY, "proc/vmstat");
	int64_t total = fd < 0 ? -1 : read_total(fd);

	if (total < 0)
		return 0;
	*oom = (struct oom){ true, lseek(context->shared->kernel_log_fd, 0, SEEK_END) >= 0, take_fd(&fd),
		             output_series(context->out, &source_health.metrics[HEALTH_OOM_KILLS], NULL) };
	error_counter_rise(&oom->kills, total);
	if (total > 0)
		oom_cgroups_begin(&oom->cgroups, context->root_fd);
	return 0;
}

static void oom_sample(void *state, const struct watcher_context *context, const struct tick *tick)
{
	struct oom *oom = state;
	int64_t total = oom->open ? read_total(oom->vmstat_fd) : -1;
	uint64_t kills = total < 0 ? 0 : error_counter_rise(&oom->kills, total);

	if (total >= 0)
		output_rate(context->out, oom->series, (double)kills, (double)tick->elapsed_ns / NS_PER_S, 1);
	else if (oom->open)
		output_missing(context->out, oom->series, STATE_FAILED);
	if (kills > 0)
		report_kills(oom, context, kills);
}

static void oom_release(void *state)
{
	struct oom *oom = state;

	if (oom->open)
		close_fd(&oom->vmstat_fd);
	oom_cgroups_clear(&oom->cgroups);
}

static bool kills_shown(const void *state)
{
	return ((const struct oom *)state)->open;
}

static bool victims_shown(const void *state)
{
	const struct oom *oom = state;

	return oom->open && oom->has_log;
}

const struct watcher watcher_oom = { sizeof(struct oom),
	                             oom_scan,
	                             oom_sample,
	                             oom_release,
	                             { { "OOM kills", kills_shown },
	                               { "OOM victims' names (/dev/kmsg)", victims_shown } } };
