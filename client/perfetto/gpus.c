#include "perfetto/gpus.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/report.h"

/* perfetto_open() has room for no more in a group. Further ones share the last. */
#define TRACKS_MAX 99999
/* Submissions wait here by job number. Two that share a slot cost one arrow, never a wrong one. */
#define SUBMISSION_SLOTS 65536
#define FIRST_FLOW ((size_t)1 << 31) /* wake-ups have the numbers below */
#define NONE (-1)

struct submission {
	int64_t job, ns;
	size_t flow; /* 0 for none */
};

struct track {
	struct track *next;
	int number;
	bool has_jobs;
	int64_t running, since_ns; /* a context or a job, or NONE */
	int64_t pid;
	char label[64];
	struct submission submitted;
	char name[128];
};

struct perfetto_gpus {
	struct perfetto *trace;
	struct perfetto_tally *tally;
	struct lh_table *index;
	struct track *tracks;
	size_t flows;
	struct submission submissions[SUBMISSION_SLOTS];
};

struct perfetto_gpus *perfetto_gpus_new(struct perfetto *trace, struct perfetto_tally *tally)
{
	struct perfetto_gpus *gpus = must(calloc(1, sizeof(*gpus)));

	gpus->trace = trace;
	gpus->tally = tally;
	gpus->index = must(lh_kchar_table_new(64, NULL));
	return gpus;
}

void perfetto_gpus_free(struct perfetto_gpus *gpus)
{
	lh_table_free(gpus->index);
	for (struct track *track = gpus->tracks, *next; track; track = next) {
		next = track->next;
		free(track);
	}
	free(gpus);
}

static struct track *track_of(struct perfetto_gpus *gpus, struct json_object *event)
{
	const char *queue = field_string(event, "queue", NULL);
	struct track added = { gpus->tracks, gpus->tracks ? gpus->tracks->number + 1 : 1, queue != NULL,
		               NONE };
	void *found;

	snprintf(added.name, sizeof(added.name), "%s%s%s", field_string(event, "gpu", "GPU"), queue ? " " : "",
	         queue && !queue[0] ? "jobs" : queue ?: "");
	if (lh_table_lookup_ex(gpus->index, added.name, &found))
		return found;
	if (added.number > TRACKS_MAX)
		return gpus->tracks;
	if (!gpus->tracks)
		perfetto_name(gpus->trace, PERFETTO_GPUS, 0, "GPUs");
	perfetto_name(gpus->trace, PERFETTO_GPUS, added.number, added.name);
	gpus->tracks = must(malloc(sizeof(added)));
	*gpus->tracks = added;
	if (lh_table_insert(gpus->index, gpus->tracks->name, gpus->tracks) < 0)
		report_out_of_memory();
	return gpus->tracks;
}

/* Unless its end was `seen`, a context is only known to have started, and a job to have run until `ns`. */
static void end_slice(struct perfetto_gpus *gpus, struct track *track, int64_t ns, bool seen)
{
	struct json_out *out;

	if (track->running == NONE)
		return;
	out = perfetto_open(gpus->trace, 'X', track->label, PERFETTO_GPUS, track->number, track->since_ns);
	perfetto_write_microseconds(out, "dur", seen || track->has_jobs ? ns - track->since_ns : 0);
	json_string(out, "cat", !seen ? "unfinished" : track->has_jobs ? "gpu_job" : "gpu_switch");
	if (track->submitted.flow)
		perfetto_write_flow(out, "flow_in", track->submitted.flow);
	if (track->has_jobs) {
		json_open(out, "args", '{');
		json_integer(out, "job", (double)track->running);
		json_integer(out, "pid", track->pid == NONE ? NAN : (double)track->pid);
		if (track->submitted.flow)
			perfetto_write_microseconds(out, "waited_us", track->since_ns - track->submitted.ns);
		json_close(out, '}');
	}
	perfetto_close(gpus->trace);
	track->running = NONE;
}

static void mark_loss(struct perfetto_gpus *gpus, const char *name, int track, int64_t ns)
{
	struct json_out *out = perfetto_open(gpus->trace, 'i', name, PERFETTO_GPUS, track, ns);

	json_string(out, "cat", "lost");
	json_string(out, "s", track ? "t" : "p");
	perfetto_close(gpus->trace);
	gpus->tally->losses++;
}

static struct submission *slot_of(struct perfetto_gpus *gpus, int64_t job)
{
	return &gpus->submissions[(uint64_t)job % SUBMISSION_SLOTS];
}

void perfetto_gpus_submit(struct perfetto_gpus *gpus, struct json_object *event, int64_t ns, int cpu_track)
{
	struct submission submission = { field_integer(event, "job", NONE), ns, FIRST_FLOW + gpus->flows++ };
	/* An arrow has to start at a slice, so this is one without length. */
	struct json_out *out =
		perfetto_open(gpus->trace, 'X', "submit GPU job", PERFETTO_CPUS, cpu_track, ns);

	*slot_of(gpus, submission.job) = submission;
	perfetto_write_flow(out, "flow_out", submission.flow);
	json_integer(out, "dur", 0);
	json_string(out, "cat", "gpu_submit");
	json_open(out, "args", '{');
	json_integer(out, "job", (double)submission.job);
	json_exact(out, "pid", field_number(event, "pid"));
	json_close(out, '}');
	perfetto_close(gpus->trace);
}

static void start_job(struct perfetto_gpus *gpus, struct json_object *event, int64_t ns)
{
	struct track *track = track_of(gpus, event);
	const char *name = field_string(event, "name", "");
	const struct submission *slot;

	end_slice(gpus, track, ns, false);
	track->running = field_integer(event, "job", NONE);
	track->since_ns = ns;
	track->pid = field_integer(event, "pid", NONE);
	slot = slot_of(gpus, track->running);
	track->submitted = slot->job == track->running ? *slot : (struct submission){ 0 };
	snprintf(track->label, sizeof(track->label), "%s", name[0] ? name : "job");
	gpus->tally->gpu_jobs++;
}

static void switch_context(struct perfetto_gpus *gpus, struct json_object *event, int64_t ns)
{
	struct track *track = track_of(gpus, event);

	end_slice(gpus, track, ns, true);
	track->running = field_integer(event, "context", NONE);
	track->since_ns = ns;
	snprintf(track->label, sizeof(track->label), "context %#" PRIx64, (uint64_t)track->running);
	gpus->tally->gpu_switches++;
}

void perfetto_gpus_add(struct perfetto_gpus *gpus, const char *type, struct json_object *event, int64_t ns)
{
	struct track *track;

	if (strcmp(type, "gpu_switch") == 0) {
		switch_context(gpus, event, ns);
	} else if (strcmp(type, "gpu_job_start") == 0) {
		start_job(gpus, event, ns);
	} else if (strcmp(type, "gpu_job_end") == 0) {
		track = track_of(gpus, event);
		if (track->running == field_integer(event, "job", NONE))
			end_slice(gpus, track, ns, true);
	} else if (strcmp(type, "gpu_lost") == 0) {
		track = track_of(gpus, event);
		end_slice(gpus, track, ns, false);
		mark_loss(gpus, "reports lost", track->number, ns);
	} else if (strcmp(type, "gpu_jobs_lost") == 0) {
		for (track = gpus->tracks; track; track = track->next)
			if (track->has_jobs)
				end_slice(gpus, track, track->since_ns, false);
		mark_loss(gpus, "jobs lost", 0, ns);
	}
}

void perfetto_gpus_finish(struct perfetto_gpus *gpus, int64_t ns)
{
	for (struct track *track = gpus->tracks; track; track = track->next)
		end_slice(gpus, track, ns, false);
}
