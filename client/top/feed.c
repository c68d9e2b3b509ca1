#include "top/feed.h"

#include <string.h>
#include <sys/param.h>

#include "base/report.h"
#include "top/fetch.h"
#include "top/task_list.h"

#define MARGIN 32 /* columns fetched on each side of a past window, so that most steps need no request */
#define STATUS_SECONDS 5
#define SENSITIVE_SECONDS 20 /* a slow series can lag by two of its steps */
#define SILENCE_SECONDS 4
#define FEW_CPUS 16
#define LEAD_IN_SECONDS 200

enum {
	ALL = (1 << VIEW_COUNT) - 1,
	OVERVIEW = 1 << VIEW_OVERVIEW,
	CPUS = 1 << VIEW_CPUS,
	PLATFORM = 1 << VIEW_PLATFORM,
	GPU = 1 << VIEW_GPU,
	SCHED = 1 << VIEW_SCHED,
	SMALL_MACHINE = 1 << VIEW_COUNT
};

/* What each view shows as a figure, and what as a graph. The verdict's metrics are in all. */
static const struct need {
	const char *pattern;
	unsigned figure, graph;
} needs[] = {
	{ "cpu_busy_ratio", ALL, OVERVIEW | CPUS },
	{ "cpu_mode_ratio", CPUS | SMALL_MACHINE },
	{ "cpu_logical_busy_ratio", 0, CPUS | PLATFORM },
	{ "cpu_physical_busy_ratio", CPUS },
	{ "cpu_*frequency_hertz", OVERVIEW | CPUS },
	{ "cpu_instructions_per_cycle", CPUS },
	{ "cpu_instructions_per_second", OVERVIEW },
	{ "cpu_cycles_per_second", OVERVIEW },
	{ "cpu_llc_miss_ratio", CPUS },
	{ "temperature_celsius", OVERVIEW },
	{ "memory_available_bytes", 0, OVERVIEW },
	{ "memory_[tc]*_bytes", OVERVIEW },
	{ "swap_*", OVERVIEW },
	{ "pressure_stall_ratio", ALL },
	{ "disk_bytes_per_second", 0, OVERVIEW },
	{ "disk_busy_ratio", OVERVIEW },
	{ "network_bytes_per_second", OVERVIEW },
	{ "sched_wait_seconds_per_second", ALL },
	{ "sched_wait_[pm]*", 0, OVERVIEW | SCHED },
	{ "sched_switches_per_second", OVERVIEW | CPUS, SCHED },
	{ "sched_wakeups_per_second", SCHED },
	{ "sched_migrations_per_second", SCHED },
	{ "sched_lost_events_per_second", SCHED },
	{ "dram_utilization_ratio", ALL },
	{ "dram_peak_bytes_per_second", OVERVIEW | PLATFORM },
	{ "dram_bytes_per_second", 0, OVERVIEW | PLATFORM },
	{ "dram_channel_bytes_per_second", 0, PLATFORM },
	{ "upi_utilization_ratio", ALL },
	{ "upi_bytes_per_second", 0, OVERVIEW | PLATFORM },
	{ "pcie_bytes_per_second", ALL, OVERVIEW | PLATFORM },
	{ "pcie_link_*", PLATFORM },
	{ "pcie_errors", PLATFORM },
	{ "power_watts", 0, OVERVIEW | PLATFORM },
	{ "gpu_busy_ratio", ALL, OVERVIEW | GPU },
	{ "gpu_power_watts", 0, OVERVIEW | GPU },
	{ "gpu_power_limit_watts", OVERVIEW | GPU },
	{ "gpu_engine_busy_ratio", OVERVIEW, GPU },
	{ "gpu_frequency_*", OVERVIEW, GPU },
	{ "gpu_memory_[ut]*", OVERVIEW, GPU },
	{ "gpu_memory_b*", 0, GPU },
	{ "gpu_t*", 0, GPU },
	{ "gpu_context_switches_per_second", 0, GPU },
	{ "gpu_oa_value", GPU },
	/* A subscription to OA metrics opens the stream and keeps the GPU awake, so only its own view has
	   one. */
	{ "gpu_eu_*", 0, GPU },
};

_Static_assert(ARRAY_SIZE(needs) <= 64, "a set of needs is one word, and a request takes 64 patterns");

static uint64_t needs_of(const struct feed *feed, enum view view, bool graphs_only)
{
	bool small = field_count(field_array(feed->model.topology, "cpus")) <= FEW_CPUS;
	unsigned mask = 1u << view | (small ? SMALL_MACHINE : 0);
	uint64_t set = 0;

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if ((needs[i].graph | (graphs_only ? 0 : needs[i].figure)) & mask)
			set |= UINT64_C(1) << i;
	return set;
}

static struct json_object *params_of(uint64_t set)
{
	struct json_object *params = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (set >> i & 1)
			params = field_append_string(params, "metrics", needs[i].pattern);
	return params;
}

static int note(struct feed *feed, int r)
{
	if (r < 0)
		snprintf(feed->model.problem, sizeof(feed->model.problem), "%s",
		         session_error(feed->session));
	if (r == -ENOTCONN)
		feed->model.connected = false;
	return r;
}

static int refresh(struct feed *feed, const char *method, struct json_object **kept)
{
	struct json_object *reply = NULL;
	int r = note(feed, session_call(feed->session, method, NULL, &reply));

	if (r == 0) {
		json_object_put(*kept);
		*kept = reply;
	}
	return r;
}

static int load(struct feed *feed, uint64_t set, int64_t first, int64_t last)
{
	AUTO_JSON struct json_object *params = params_of(set);

	if (!params || !feed->model.connected)
		return 0;
	return note(feed, fetch_history(feed->session, feed->model.timeline, field_get(params, "metrics"),
	                                first, last));
}

/* The topology changes with the state of a source, as when a GPU appears or another OA set is chosen. */
static void refresh_status(struct feed *feed)
{
	AUTO_FREE char *before = must(strdup(field_encode(field_get(feed->model.status, "sources"))));

	if (refresh(feed, "status", &feed->model.status) == 0 &&
	    strcmp(before, field_encode(field_get(feed->model.status, "sources"))) != 0)
		refresh(feed, "topology", &feed->model.topology);
	feed->status_time = session_now(feed->session);
}

static int greet(struct feed *feed)
{
	int r = refresh(feed, "hello", &feed->model.hello);

	if (r < 0)
		return r;
	feed->generation = session_generation(feed->session);
	feed->loaded = VIEW_COUNT;
	json_object_put(TAKE(feed->model.status));
	refresh_status(feed);
	return 0;
}

static int subscribe(struct feed *feed, uint64_t set)
{
	struct json_object *params = field_set_number(params_of(set), "interval", feed->delay);

	feed->subscribed = set;
	return note(feed, session_subscribe(feed->session, params, &feed->model.interval));
}

/* A recording starts far enough in to fill the graphs. */
static void lead_in(struct feed *feed)
{
	const struct playback *playback = session_playback(feed->session);

	session_seek(feed->session,
	             playback->start + fmin((playback->end - playback->start) / 3, LEAD_IN_SECONDS));
}

int feed_start(struct feed *feed, struct choices *choices, bool placed)
{
	const struct playback *playback = session_playback(feed->session);
	int r;

	feed->model.connected = true;
	feed->model.replay = playback;
	feed->model.simulated = playback && playback->simulated;
	if (playback && !placed)
		lead_in(feed);
	r = greet(feed);
	if (r == 0)
		r = subscribe(feed, needs_of(feed, choices->view, false));
	choices->step = feed->model.interval;
	return r;
}

void feed_release(struct feed *feed)
{
	json_object_put(feed->model.hello);
	json_object_put(feed->model.status);
	json_object_put(feed->model.topology);
	for (int i = 0; i < TASK_LISTS; i++) {
		json_object_put(feed->model.tasks[i]);
		free(feed->asked[i]);
	}
	timeline_free(feed->model.timeline);
}

bool feed_receive(struct feed *feed, const struct choices *choices)
{
	struct model *model = &feed->model;
	bool changed = false;

	for (;;) {
		AUTO_JSON struct json_object *sample = NULL;
		int r = session_next(feed->session, 0, &sample);

		if (r == -ENODATA && model->simulated)
			lead_in(feed);
		else if (r == -ENODATA)
			model->ended = true;
		else
			note(feed, r);
		if (r <= 0)
			return changed || r < 0;
		changed |= !model->connected || choices->motion == MOTION_LIVE;
		model->connected = true;
		*model->problem = '\0';
		if (choices->motion != MOTION_LIVE) {
			feed->following = false;
			continue;
		}
		/* After the clock was set back, the columns held are in the future. */
		if (field_number(sample, "time") < model->timeline->now - model->interval)
			feed->loaded = VIEW_COUNT;
		timeline_add_sample(model->timeline, sample);
	}
}

double feed_patience(const struct feed *feed)
{
	return feed->model.replay || !feed->model.connected ? INFINITY
	                                                    : 2 * feed->model.interval + SILENCE_SECONDS;
}

void feed_give_up(struct feed *feed)
{
	snprintf(feed->model.problem, sizeof(feed->model.problem), "the daemon has stopped sending samples");
	feed->model.connected = false;
}

static void restart_timeline(struct feed *feed, const struct choices *choices, int width)
{
	timeline_free(feed->model.timeline);
	feed->model.timeline = timeline_new(choices->step, width + 2 * MARGIN + 1);
	feed->step = choices->step;
	feed->detailed = -1;
}

static void load_present(struct feed *feed, const struct choices *choices, int width)
{
	AUTO_JSON struct json_object *snapshot = NULL;
	struct json_object *params = params_of(needs_of(feed, choices->view, false));

	if (note(feed, session_call(feed->session, "snapshot", params, &snapshot)) < 0 &&
	    feed->model.timeline)
		return;
	restart_timeline(feed, choices, width);
	timeline_add_sample(feed->model.timeline, snapshot);
	feed->last = feed->model.timeline->newest;
	feed->first = feed->last - width - MARGIN;
	feed->following = true;
	load(feed, needs_of(feed, choices->view, true), feed->first, feed->last);
	if (!snapshot)
		feed->following = false;
}

/* Columns that samples do not fill, because their length differs or one was missed, come from the history. */
static void catch_up(struct feed *feed, const struct choices *choices)
{
	const struct timeline *timeline = feed->model.timeline;
	int64_t lag = (int64_t)ceil(SENSITIVE_SECONDS / timeline->step);

	if (timeline->newest > feed->last + (feed->model.interval >= timeline->step
	                                             ? lround(feed->model.interval / timeline->step)
	                                             : 0))
		load(feed, needs_of(feed, choices->view, true),
		     MAX(feed->last - lag, timeline->newest - timeline->capacity), timeline->newest);
	feed->last = timeline->newest;
}

static void load_past(struct feed *feed, const struct choices *choices, int width, bool stale)
{
	uint64_t graphs = needs_of(feed, choices->view, true);
	int64_t column = timeline_column_before(feed->model.timeline, choices->time);

	if (stale || column - width < MAX(feed->first, feed->last - feed->model.timeline->capacity) ||
	    column > feed->last) {
		restart_timeline(feed, choices, width);
		column = timeline_column_before(feed->model.timeline, choices->time);
		feed->first = column - width - MARGIN;
		feed->last = MIN(column + MARGIN, timeline_column_before(feed->model.timeline,
		                                                         session_now(feed->session) - 1));
		feed->last = MAX(feed->last, column);
		load(feed, graphs, feed->first, feed->last);
	}
	if (column != feed->detailed)
		load(feed, needs_of(feed, choices->view, false) & ~graphs, column, column);
	feed->detailed = column;
	feed->following = false;
}

/* Stepping past the present returns to it. A recording is held, and plays on from where the user stopped. */
static void place_clock(struct feed *feed, struct choices *choices)
{
	const struct playback *playback = session_playback(feed->session);
	double now = session_now(feed->session);

	if (choices->motion == MOTION_PAST && playback) {
		choices->time = fmin(fmax(choices->time, playback->start + choices->step), playback->end);
		session_seek(feed->session, choices->time);
		feed->model.ended = false;
	} else if (choices->motion == MOTION_PAST && choices->time > now) {
		choices->motion = MOTION_LIVE;
	}
	if (playback && playback->speed != (choices->motion == MOTION_LIVE))
		session_set_speed(feed->session, choices->motion == MOTION_LIVE);
}

static void update_timeline(struct feed *feed, struct choices *choices, int width)
{
	const struct timeline *timeline = feed->model.timeline;
	bool stale = feed->loaded != choices->view || choices->step != feed->step ||
	             width + 2 * MARGIN >= timeline->capacity;

	/* A frozen picture that needs other data must take it from the history. */
	if (stale && choices->motion == MOTION_FROZEN) {
		choices->motion = MOTION_PAST;
		choices->time = timeline->now;
	}
	if (choices->motion == MOTION_PAST)
		load_past(feed, choices, width, stale);
	else if (choices->motion == MOTION_LIVE && (stale || !feed->following))
		load_present(feed, choices, width);
	else if (choices->motion == MOTION_LIVE)
		catch_up(feed, choices);
	feed->loaded = choices->view;
}

static void update_tasks(struct feed *feed, const struct choices *choices, int height)
{
	struct model *model = &feed->model;
	/* Processes are sampled once a second, whatever the interval. */
	double time = choices->motion == MOTION_LIVE ? floor(model->timeline->now) : feed->tasks_time;

	for (int i = 0; i < TASK_LISTS; i++) {
		struct task_query query = task_query_of(choices, i, height);
		AUTO_JSON struct json_object *params = NULL;

		/* A frozen list is fetched whole, once, so that sorting and scrolling do not thaw it. */
		if (choices->motion == MOTION_FROZEN && query.limit > 0) {
			query.sort = SORT_CPU;
			query.limit = TASK_ROWS_MAX;
		}
		params = task_query_params(&query);
		if (choices->motion == MOTION_PAST)
			field_set_number(params, "time", choices->time);
		if (time == feed->tasks_time && feed->asked[i] &&
		    strcmp(feed->asked[i], field_encode(params)) == 0)
			continue;
		free(feed->asked[i]);
		feed->asked[i] = must(strdup(field_encode(params)));
		json_object_put(TAKE(model->tasks[i]));
		if (query.limit > 0 &&
		    session_call(feed->session, "tasks", TAKE(params), &model->tasks[i]) < 0)
			snprintf(model->tasks_problem, sizeof(model->tasks_problem), "%s",
			         session_error(feed->session));
	}
	feed->tasks_time = time;
}

void feed_update(struct feed *feed, struct choices *choices, int width, int height)
{
	if (!feed->model.timeline)
		restart_timeline(feed, choices, width);
	if (!feed->model.connected ||
	    (feed->generation != session_generation(feed->session) && greet(feed) < 0))
		return;
	place_clock(feed, choices);
	if (choices->motion == MOTION_LIVE &&
	    fabs(session_now(feed->session) - feed->status_time) >= STATUS_SECONDS)
		refresh_status(feed);
	update_timeline(feed, choices, width);
	if (feed->subscribed != needs_of(feed, choices->view, false))
		subscribe(feed, needs_of(feed, choices->view, false));
	if (feed->model.connected)
		update_tasks(feed, choices, height);
}
