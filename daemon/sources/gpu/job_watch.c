#include "sources/gpu/job_watch.h"

#include "base/file.h"
#include "base/loop.h"

#include <string.h>

/* Once a second is enough for a few thousand jobs. After a fuller buffer it hurries for a while. */
#define HURRY_ABOVE_RATIO 0.1
#define HURRY_PERIOD_MS 50
#define HURRY_MS 5000

/* The file starts with the thread's name, and names its process a few lines later. */
static void identify(int root_fd, int32_t tid, struct job_owner *owner)
{
	char status[256], name[32];
	const char *line;

	if (file_read_text(root_fd, status, sizeof(status), "proc/%d/status", tid) < 0 ||
	    !(line = strstr(status, "\nTgid:")))
		return;
	owner->pid = (int32_t)strtol(line + strlen("\nTgid:"), NULL, 10);
	if (file_read_text(root_fd, name, sizeof(name), "proc/%d/comm", owner->pid) > 0)
		memcpy(owner->name, name, strnlen(name, sizeof(owner->name)));
}

static struct job_owner owner_of(struct job_watch *watch, const struct job_event *event)
{
	struct job_owner owner = { 0 }, *known = map_get(&watch->owners, (uint32_t)event->tid);

	if (known) {
		owner = *known;
	} else {
		identify(watch->context->root_fd, event->tid, &owner);
		watch->place(watch->user, &owner);
		known = malloc(sizeof(*known));
		if (known && map_put(&watch->owners, (uint32_t)event->tid, known) == 0)
			*known = owner;
		else
			free(known);
	}
	if (event->device[0]) {
		memcpy(owner.gpu, event->device, sizeof(owner.gpu));
		owner.guessed = false;
	}
	return owner;
}

static void take_event(void *user, const struct job_event *event)
{
	struct job_watch *watch = user;
	struct job_owner owner =
		event->step == JOB_SUBMITTED ? owner_of(watch, event) : (struct job_owner){ 0 };

	job_book_add(&watch->book, event, &owner);
}

/* Returns the time up to which the book now has every event. */
static int64_t drain(struct job_watch *watch)
{
	int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);

	if (job_trace_drain(watch->trace, now_ns, take_event, watch) > HURRY_ABOVE_RATIO)
		watch->hurry_until_ns = now_ns + HURRY_MS * NS_PER_MS;
	loop_set_timer(watch->timer,
	               now_ns < watch->hurry_until_ns ? now_ns + HURRY_PERIOD_MS * NS_PER_MS : INT64_MAX);
	return now_ns;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *user)
{
	drain(user);
	return 0;
}

void job_watch_open(struct job_watch *watch, struct job_trace *trace, const struct sampler_context *context,
                    job_place_fn *place, void *user)
{
	if (!trace->usable || loop_add_timer(context->event, &watch->timer, on_timer, watch) < 0 ||
	    job_trace_record(trace, true) < 0)
		return;
	*watch = (struct job_watch){ trace, context,      place,
		                     user,  watch->timer, .second_start_ns = trace->start_ns };
	watch->loss_series = output_series(context->out, gpu_metric(GPU_JOB_LOSSES), NULL);
}

void job_watch_close(struct job_watch *watch)
{
	if (watch->trace)
		job_trace_record(watch->trace, false);
	sd_event_source_disable_unref(watch->timer);
	map_clear(&watch->owners, free);
	job_book_clear(&watch->book);
}

void job_watch_begin_tick(struct job_watch *watch, const struct tick *tick)
{
	int64_t now_ns;

	if (!watch->trace || !tick->whole_second)
		return;
	now_ns = drain(watch);
	job_book_settle(&watch->book, now_ns);
	watch->seconds = (double)(now_ns - watch->second_start_ns) / NS_PER_S;
	watch->second_start_ns = now_ns;
	watch->reason = watch->book.losses ? STATE_BUSY : STATE_RUNNING;
}

static void sum_up(struct job_watch *watch, struct gpu_jobs *jobs, const char *gpu)
{
	struct output *out = watch->context->out;
	const struct job_tally *tally;

	jobs->per_second = jobs->wait_seconds_per_second = 0;
	for (size_t cursor = 0; (tally = map_next(&watch->book.tallies, &cursor));) {
		if (strcmp(tally->owner.gpu, gpu) != 0)
			continue;
		if (!jobs->declared) {
			jobs->count_series = output_series(out, gpu_metric(GPU_JOBS), LABELS(gpu));
			jobs->wait_series = output_series(out, gpu_metric(GPU_JOB_WAIT), LABELS(gpu));
			jobs->declared = true;
		}
		if (tally->owner.guessed && !jobs->estimate) {
			output_estimate(out, jobs->count_series);
			output_estimate(out, jobs->wait_series);
			jobs->estimate = true;
		}
		jobs->per_second += (double)tally->jobs / watch->seconds;
		jobs->wait_seconds_per_second += (double)tally->wait_ns / NS_PER_S / watch->seconds;
	}
}

static void add_to_use(const struct job_watch *watch, const char *gpu, struct task_gpu *use)
{
	const struct job_tally *tally = job_book_tally(&watch->book, use->pid, gpu);

	use->has_jobs = watch->reason == STATE_RUNNING;
	use->jobs_per_second = tally ? (float)((double)tally->jobs / watch->seconds) : 0;
	use->wait_seconds_per_second =
		tally ? (float)((double)tally->wait_ns / NS_PER_S / watch->seconds) : 0;
	use->estimate |= tally && tally->owner.guessed;
}

void job_watch_emit(struct job_watch *watch, struct gpu_jobs *jobs, struct gpu_reader *reader,
                    const struct tick *tick)
{
	double seconds = (double)tick->elapsed_ns / NS_PER_S;
	struct output *out;

	if (watch->trace && tick->whole_second)
		sum_up(watch, jobs, reader->gpu);
	if (!jobs->declared)
		return;
	out = watch->context->out;
	for (size_t i = 0; tick->whole_second && i < reader->use_count; i++)
		add_to_use(watch, reader->gpu, &reader->uses[i]);
	if (watch->reason == STATE_RUNNING) {
		output_rate(out, jobs->count_series, jobs->per_second * seconds, seconds, 1);
		output_rate(out, jobs->wait_series, jobs->wait_seconds_per_second * seconds, seconds, 1);
	} else {
		output_missing(out, jobs->count_series, watch->reason);
		output_missing(out, jobs->wait_series, watch->reason);
	}
}

void job_watch_end_tick(struct job_watch *watch, const struct tick *tick)
{
	if (!watch->trace)
		return;
	output_rate(watch->context->out, watch->loss_series, tick->whole_second ? watch->book.losses : 0,
	            (double)tick->elapsed_ns / NS_PER_S, 1);
	if (!tick->whole_second)
		return;
	job_book_clear_tallies(&watch->book);
	map_clear(&watch->owners, free);
}

void job_watch_retire(struct job_watch *watch, const struct gpu_jobs *jobs)
{
	if (!jobs->declared)
		return;
	output_retire(watch->context->out, jobs->count_series);
	output_retire(watch->context->out, jobs->wait_series);
}

static bool pass_on(void *out, const struct trace_event *event)
{
	return output_event(out, event);
}

void job_watch_events(struct job_watch *watch, int64_t since_ns, int64_t until_ns)
{
	if (!watch->trace)
		return;
	job_book_settle(&watch->book, drain(watch));
	job_book_read(&watch->book, since_ns, until_ns, pass_on, watch->context->out);
}
