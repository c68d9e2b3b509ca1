#include "top/refresh.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/fetch.h"
#include "base/command_line.h"
#include "base/report.h"
#include "top/task_list.h"

#define MARGIN 32 /* columns fetched on each side of a past window, so that most steps need no request */
#define STATUS_SECONDS 5
#define SENSITIVE_SECONDS 20 /* a slow series can lag by two of its steps */
#define SILENCE_SECONDS 4
#define LEAD_IN_SECONDS 200

enum {
	ALL = (1 << VIEW_COUNT) - 1,
	OVERVIEW = 1 << VIEW_OVERVIEW,
	CPUS = 1 << VIEW_CPUS,
	PLATFORM = 1 << VIEW_PLATFORM,
	GPU = 1 << VIEW_GPU,
	SCHED = 1 << VIEW_SCHED,
};

/* What each view shows as a figure, and what as a graph. NULL stands for all that the analysis reads. */
static const struct need {
	const char *pattern;
	unsigned figure, graph;
} needs[] = {
	{ NULL, ALL },
	{ "cpu_busy_ratio", 0, OVERVIEW | CPUS },
	{ "load_average", OVERVIEW },
	{ "cpu_mode_ratio", CPUS },
	{ "cpu_logical_busy_ratio", 0, CPUS | PLATFORM },
	{ "cpu_*frequency_hertz", OVERVIEW | CPUS },
	{ "cpu_instructions_per_cycle", CPUS },
	{ "cpu_instructions_per_second", OVERVIEW },
	{ "cpu_cycles_per_second", OVERVIEW },
	{ "cpu_llc_miss_ratio", CPUS },
	{ "temperature_celsius", OVERVIEW },
	{ "memory_available_bytes", 0, OVERVIEW },
	{ "memory_[tc]*_bytes", OVERVIEW },
	{ "swap_*", OVERVIEW },
	{ "pressure_stall_ratio", SCHED },
	{ "disk_bytes_per_second", 0, OVERVIEW },
	{ "disk_busy_ratio", OVERVIEW },
	{ "network_bytes_per_second", OVERVIEW },
	{ "sched_wait_[pm]*", 0, OVERVIEW | SCHED },
	{ "sched_switches_per_second", OVERVIEW | CPUS, SCHED },
	{ "sched_wakeups_per_second", SCHED },
	{ "sched_migrations_per_second", SCHED },
	{ "sched_lost_events_per_second", SCHED },
	{ "dram_peak_bytes_per_second", OVERVIEW | PLATFORM },
	{ "dram_bytes_per_second", 0, OVERVIEW | PLATFORM },
	{ "dram_channel_bytes_per_second", 0, PLATFORM },
	{ "upi_bytes_per_second", 0, OVERVIEW | PLATFORM },
	{ "pcie_bytes_per_second", 0, OVERVIEW | PLATFORM },
	{ "pcie_link_*", PLATFORM },
	{ "pcie_errors", PLATFORM },
	{ "power_watts", 0, OVERVIEW | PLATFORM },
	{ "gpu_busy_ratio", 0, OVERVIEW | GPU },
	{ "gpu_power_watts", 0, OVERVIEW | GPU },
	{ "gpu_power_limit_watts", OVERVIEW | GPU },
	{ "gpu_engine_busy_ratio", OVERVIEW, GPU },
	{ "gpu_frequency_*", OVERVIEW, GPU },
	{ "gpu_memory_[ut]*_bytes", OVERVIEW, GPU },
	{ "gpu_memory_b*", 0, GPU },
	{ "gpu_t*", 0, GPU },
	{ "gpu_context_switches_per_second", 0, GPU },
	{ "gpu_oa_value", GPU },
	/* Like those of OA below, these are read only while someone watches. */
	{ "gpu_block_busy_ratio", 0, GPU },
	{ "gpu_pipe_active_ratio", 0, GPU },
	{ "gpu_memory_utilization_ratio", 0, GPU },
	{ "gpu_instance_*", GPU },
	{ "gpu_[lp][ic]*_bytes_per_second", 0, GPU },
	{ "gpu_job_wait_seconds_per_second", 0, GPU },
	{ "gpu_*errors", GPU },
	{ "npu_*", 0, OVERVIEW | GPU },
	{ "fabric_bytes_per_second", 0, OVERVIEW | PLATFORM },
	{ "fabric_[cet]*", PLATFORM },
	/* A subscription to OA metrics opens the stream and keeps the GPU awake, so only its own view has
	   one. */
	{ "gpu_eu_*", 0, GPU },
};

_Static_assert(ARRAY_SIZE(needs) <= 64, "a set of needs is one word, and a request takes 64 patterns");

static uint64_t needs_of(enum view view, bool graphs_only)
{
	unsigned mask = 1u << view;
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
			params = needs[i].pattern ? field_append_string(params, "metrics", needs[i].pattern)
			                          : analysis_add_patterns(params);
	return params;
}

static int note(struct refresh *refresh, int r)
{
	if (r < 0)
		snprintf(refresh->model.problem, sizeof(refresh->model.problem), "%s",
		         session_error(refresh->session));
	if (r == -ENOTCONN)
		refresh->model.connected = false;
	return r;
}

static int renew(struct refresh *refresh, const char *method, struct json_object **kept)
{
	struct json_object *reply = NULL;
	int r = note(refresh, session_call(refresh->session, method, NULL, &reply));

	if (r == 0) {
		json_object_put(*kept);
		*kept = reply;
	}
	return r;
}

static int load(struct refresh *refresh, uint64_t set, int64_t first, int64_t last)
{
	AUTO_JSON struct json_object *params = params_of(set);

	if (!params || !refresh->model.connected)
		return 0;
	return note(refresh, fetch_history(refresh->session, refresh->model.cache,
	                                   field_get(params, "metrics"), first, last));
}

static size_t count_interfaces(const struct series_cache *cache)
{
	return cache ? cache_family(cache, "network_bytes_per_second")->count : 0;
}

/* The topology changes with the state of a source, as when a GPU appears, and with the interfaces. */
static void renew_status(struct refresh *refresh)
{
	struct model *model = &refresh->model;
	AUTO_FREE char *before = must(strdup(field_encode(field_get(model->status, "sources"))));

	if (renew(refresh, "status", &model->status) == 0 &&
	    (strcmp(before, field_encode(field_get(model->status, "sources"))) != 0 ||
	     refresh->interfaces != count_interfaces(model->cache)))
		renew(refresh, "topology", &model->topology);
	refresh->interfaces = count_interfaces(model->cache);
	refresh->status_time = session_now(refresh->session);
}

static int greet(struct refresh *refresh)
{
	int r = renew(refresh, "hello", &refresh->model.hello);

	if (r < 0)
		return r;
	refresh->generation = session_generation(refresh->session);
	refresh->loaded = VIEW_COUNT;
	refresh->report = (struct report_refresh){ 0 };
	json_object_put(TAKE(refresh->model.status));
	renew_status(refresh);
	return 0;
}

static int subscribe(struct refresh *refresh, uint64_t set)
{
	struct json_object *params = field_set_number(params_of(set), "interval", refresh->delay);

	refresh->subscribed = set;
	return note(refresh, session_subscribe(refresh->session, params, &refresh->model.interval));
}

/* A recording starts far enough in to fill the graphs. */
static void lead_in(struct refresh *refresh)
{
	const struct playback *playback = session_playback(refresh->session);

	session_seek(refresh->session,
	             playback->start + fmin((playback->end - playback->start) / 3, LEAD_IN_SECONDS));
}

int refresh_start(struct refresh *refresh, struct choices *choices, bool placed)
{
	const struct playback *playback = session_playback(refresh->session);
	int r;

	refresh->model.connected = true;
	refresh->model.replay = playback;
	refresh->model.from_daemon = playback && playback->from_daemon;
	refresh->model.simulated = playback && playback->simulated;
	if (playback && !placed)
		lead_in(refresh);
	r = greet(refresh);
	if (r == 0)
		r = subscribe(refresh, needs_of(choices->view, false));
	choices->step = refresh->model.interval;
	return r;
}

void refresh_release(struct refresh *refresh)
{
	json_object_put(refresh->model.hello);
	json_object_put(refresh->model.status);
	json_object_put(refresh->model.topology);
	json_object_put(refresh->model.report);
	json_object_put(refresh->model.incidents);
	for (int i = 0; i < TASK_LISTS; i++) {
		json_object_put(refresh->model.tasks[i]);
		free(refresh->asked[i]);
	}
	cache_free(refresh->model.cache);
}

bool refresh_receive(struct refresh *refresh, const struct choices *choices)
{
	struct model *model = &refresh->model;
	bool changed = false;

	for (;;) {
		AUTO_JSON struct json_object *sample = NULL;
		int r = session_next(refresh->session, 0, &sample);

		if (r == -ENODATA && model->simulated)
			lead_in(refresh);
		else if (r == -ENODATA)
			model->ended = true;
		else
			note(refresh, r);
		if (r <= 0)
			return changed || r < 0;
		changed |= !model->connected || choices->motion == MOTION_LIVE;
		model->connected = true;
		*model->problem = '\0';
		if (choices->motion != MOTION_LIVE) {
			refresh->following = false;
			continue;
		}
		/* After the clock was set back, the columns held are in the future. */
		if (field_number(sample, "time") < model->cache->now - model->interval)
			refresh->loaded = VIEW_COUNT;
		cache_add_sample(model->cache, sample);
	}
}

double refresh_patience(const struct refresh *refresh)
{
	return refresh->model.replay || !refresh->model.connected
	               ? INFINITY
	               : 2 * refresh->model.interval + SILENCE_SECONDS;
}

void refresh_give_up(struct refresh *refresh)
{
	snprintf(refresh->model.problem, sizeof(refresh->model.problem),
	         "the daemon has stopped sending samples");
	refresh->model.connected = false;
}

static void restart_cache(struct refresh *refresh, const struct choices *choices, int width)
{
	cache_free(refresh->model.cache);
	refresh->model.cache = cache_new(choices->step, width + 2 * MARGIN + 1);
	refresh->step = choices->step;
	refresh->detailed = -1;
}

static void load_present(struct refresh *refresh, const struct choices *choices, int width)
{
	AUTO_JSON struct json_object *snapshot = NULL;
	struct json_object *params = params_of(needs_of(choices->view, false));

	if (note(refresh, session_call(refresh->session, "snapshot", params, &snapshot)) < 0 &&
	    refresh->model.cache)
		return;
	restart_cache(refresh, choices, width);
	cache_add_sample(refresh->model.cache, snapshot);
	refresh->last = refresh->model.cache->newest;
	refresh->first = refresh->last - width - MARGIN;
	refresh->following = true;
	load(refresh, needs_of(choices->view, true), refresh->first, refresh->last);
	if (!snapshot)
		refresh->following = false;
}

/* Columns that samples do not fill, because their length differs or one was missed, come from the history. */
static void catch_up(struct refresh *refresh, const struct choices *choices)
{
	const struct series_cache *cache = refresh->model.cache;
	int64_t lag = (int64_t)ceil(SENSITIVE_SECONDS / cache->step);

	if (cache->newest > refresh->last + (refresh->model.interval >= cache->step
	                                             ? lround(refresh->model.interval / cache->step)
	                                             : 0))
		load(refresh, needs_of(choices->view, true),
		     MAX(refresh->last - lag, cache->newest - cache->capacity), cache->newest);
	refresh->last = cache->newest;
}

static void load_past(struct refresh *refresh, const struct choices *choices, int width, bool stale)
{
	uint64_t graphs = needs_of(choices->view, true);
	int64_t column = cache_column_before(refresh->model.cache, choices->time);

	if (stale || column - width < MAX(refresh->first, refresh->last - refresh->model.cache->capacity) ||
	    column > refresh->last) {
		restart_cache(refresh, choices, width);
		column = cache_column_before(refresh->model.cache, choices->time);
		refresh->first = column - width - MARGIN;
		refresh->last = MIN(column + MARGIN, cache_column_before(refresh->model.cache,
		                                                         session_now(refresh->session) - 1));
		refresh->last = MAX(refresh->last, column);
		load(refresh, graphs, refresh->first, refresh->last);
	}
	if (column != refresh->detailed)
		load(refresh, needs_of(choices->view, false) & ~graphs, column, column);
	refresh->detailed = column;
	refresh->following = false;
}

/* Stepping past the present returns to it. A recording is held, and plays on from where the user stopped. */
static void place_clock(struct refresh *refresh, struct choices *choices)
{
	const struct playback *playback = session_playback(refresh->session);
	double now = session_now(refresh->session);

	if (choices->motion == MOTION_PAST && playback) {
		choices->time = fmin(fmax(choices->time, playback->start + choices->step), playback->end);
		session_seek(refresh->session, choices->time);
		refresh->model.ended = false;
	} else if (choices->motion == MOTION_PAST && choices->time > now) {
		choices->motion = MOTION_LIVE;
	}
	if (playback && playback->speed != (choices->motion == MOTION_LIVE))
		session_set_speed(refresh->session, choices->motion == MOTION_LIVE);
}

static void update_cache(struct refresh *refresh, struct choices *choices, int width)
{
	const struct series_cache *cache = refresh->model.cache;
	bool stale = refresh->loaded != choices->view || choices->step != refresh->step ||
	             width + 2 * MARGIN >= cache->capacity;

	/* A frozen picture that needs other data must take it from the history. */
	if (stale && choices->motion == MOTION_FROZEN) {
		choices->motion = MOTION_PAST;
		choices->time = cache->now;
	}
	if (choices->motion == MOTION_PAST)
		load_past(refresh, choices, width, stale);
	else if (choices->motion == MOTION_LIVE && (stale || !refresh->following))
		load_present(refresh, choices, width);
	else if (choices->motion == MOTION_LIVE)
		catch_up(refresh, choices);
	refresh->loaded = choices->view;
}

static void add_command_lines(const struct model *model, struct json_object *reply)
{
	struct listing tasks = { field_array(reply, "tasks") };
	double time = model->replay && !model->from_daemon ? NAN : field_number(reply, "time");

	FOREACH_ROW(task, tasks) {
		AUTO_FREE char *line = command_line_of(task, time);

		if (line && json_object_is_type(task, json_type_object))
			field_set_string(task, "command_line", line);
	}
}

/* The last rows stay on the screen when the daemon goes away. */
static void load_rows(struct refresh *refresh, const struct task_query *query,
                      struct json_object *taken_params, struct json_object **kept)
{
	AUTO_JSON struct json_object *params = taken_params;
	struct json_object *reply = NULL;
	int r = query->limit > 0
	                ? session_call(refresh->session, task_query_table(query), TAKE(params), &reply)
	                : 0;

	if (r < 0)
		snprintf(refresh->model.tasks_problem, sizeof(refresh->model.tasks_problem), "%s",
		         session_error(refresh->session));
	if (r == -ENOTCONN) {
		note(refresh, r);
		return;
	}
	if (query->commands)
		add_command_lines(&refresh->model, reply);
	json_object_put(*kept);
	*kept = reply;
}

static void update_tasks(struct refresh *refresh, const struct choices *choices, int height)
{
	struct model *model = &refresh->model;
	/* Processes are sampled once a second, whatever the interval. */
	double time = choices->motion == MOTION_LIVE ? floor(model->cache->now) : refresh->tasks_time;

	for (int i = 0; i < TASK_LISTS; i++) {
		struct task_query query = task_query_of(choices, i, height);
		AUTO_JSON struct json_object *params = NULL;
		AUTO_FREE char *asking = NULL;

		/* A frozen list is fetched whole, once, so that sorting and scrolling do not thaw it. */
		if (choices->motion == MOTION_FROZEN && query.limit > 0) {
			query.sort = SORT_CPU;
			query.limit = TASK_ROWS_MAX;
		}
		params = task_query_params(&query);
		if (query.rows == ROWS_WAITS) {
			double until = choices->motion == MOTION_PAST ? choices->time : time;

			window_add_to(params, (struct window){ until - WAITS_SECONDS, until });
		} else if (choices->motion == MOTION_PAST) {
			field_set_number(params, "time", choices->time);
		}
		if (asprintf(&asking, "%d %s %s", query.commands,
		             query.limit > 0 ? task_query_table(&query) : "", field_encode(params)) < 0)
			report_out_of_memory();
		if (time == refresh->tasks_time && refresh->asked[i] &&
		    strcmp(refresh->asked[i], asking) == 0)
			continue;
		free(refresh->asked[i]);
		refresh->asked[i] = TAKE(asking);
		load_rows(refresh, &query, TAKE(params), &model->tasks[i]);
	}
	refresh->tasks_time = time;
}

void refresh_update(struct refresh *refresh, struct choices *choices, int width, int height)
{
	if (!refresh->model.cache)
		restart_cache(refresh, choices, width);
	if (!refresh->model.connected ||
	    (refresh->generation != session_generation(refresh->session) && greet(refresh) < 0))
		return;
	place_clock(refresh, choices);
	if (choices->motion == MOTION_LIVE &&
	    fabs(session_now(refresh->session) - refresh->status_time) >= STATUS_SECONDS)
		renew_status(refresh);
	update_cache(refresh, choices, width);
	if (refresh->subscribed != needs_of(choices->view, false))
		subscribe(refresh, needs_of(choices->view, false));
	if (refresh->model.connected)
		update_tasks(refresh, choices, height);
	if (refresh->model.connected)
		report_refresh_update(&refresh->report, refresh->session, &refresh->model, choices, width);
}
