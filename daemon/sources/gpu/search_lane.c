#include "sources/gpu/search_lane.h"

#include "base/clock.h"
#include "sources/gpu/metrics.h"
#include "sources/gpu/search.h"

#define BUDGET_MS 50 /* of CPU time, each second */
#define STALLED_AFTER_MS 5000

struct search_job {
	struct gpu_search search;
	int64_t now_ns;
	struct gpu_handles handles;
	uint32_t handles_left_out, processes_overdue;
};

static void run(void *data)
{
	struct search_job *job = data;

	gpu_search_run(&job->search, job->now_ns, BUDGET_MS * NS_PER_MS);
	job->handles_left_out = gpu_search_list(&job->search, &job->handles);
	job->processes_overdue = gpu_search_overdue(&job->search, job->now_ns);
}

static void release(void *data)
{
	struct search_job *job = data;

	gpu_search_clear(&job->search);
	free(job->handles.items);
	free(job);
}

int search_lane_open(struct search_lane *search, const struct sampler_context *context)
{
	static const struct lane_job lane_job = { run, release };
	const struct gpu_settings *settings = context->settings;
	int r;

	*search = (struct search_lane){ .job = calloc(1, sizeof(*search->job)) };
	if (!search->job)
		return -ENOMEM;
	gpu_search_init(&search->job->search, context->root_fd, !context->sysroot[0]);
	r = gpu_search_check(&search->job->search);
	search->access = !settings->processes ? STATE_DISABLED
	                 : r == -EACCES       ? STATE_DENIED
	                 : r < 0              ? STATE_ABSENT
	                                      : STATE_RUNNING;
	search_lane_skip(search);
	search->lane = lane_new("proc", &lane_job, search->job);
	return search->lane ? 0 : -ENOMEM;
}

void search_lane_close(struct search_lane *search)
{
	lane_free(search->lane);
	free(search->handles.items);
}

static bool sees_processes(const struct search_lane *search)
{
	return search->access == STATE_RUNNING || search->access == STATE_DENIED;
}

void search_lane_skip(struct search_lane *search)
{
	search->started = false;
	search->processes_overdue = 0;
	search->state = sees_processes(search) ? STATE_PENDING : search->access;
}

void search_lane_start(struct search_lane *search, const struct drm_aliases *aliases, int64_t now_ns)
{
	if (!sees_processes(search) || !lane_idle(search->lane))
		return;
	search_lane_collect(search, 0);
	search->job->search.aliases = *aliases;
	search->job->now_ns = now_ns;
	search->started = lane_start(search->lane) == 0;
	if (!search->started)
		search->state = STATE_STALLED;
}

void search_lane_collect(struct search_lane *search, int64_t deadline_ns)
{
	struct gpu_handles older = search->handles;

	if (!search->started)
		return;
	if (!lane_wait(search->lane, deadline_ns)) {
		if (lane_duration_ns(search->lane) > STALLED_AFTER_MS * NS_PER_MS)
			search->state = STATE_STALLED;
		return;
	}
	search->started = false;
	search->state = search->access;
	search->handles = search->job->handles;
	search->job->handles = older;
	search->handles_left_out = search->job->handles_left_out;
	search->processes_overdue = search->job->processes_overdue;
}
