#include "sources/pmu/counters.h"

#include "base/file.h"
#include "base/loop.h"
#include "sources/pmu/headroom.h"
#include "sources/pmu/rules.h"

#include <fcntl.h>
#include <string.h>

#define TABLE_REMEDY "correct the file, or install hwmond again"

static uint64_t hash_online_cpus(int fd)
{
	char text[4096];
	int length = fd >= 0 ? file_reread_text(fd, text, sizeof(text)) : -1;

	return length < 0 ? 0 : map_hash(text, length);
}

static int load_table(struct counters *counters, const struct counters_request *request, int data_fd)
{
	struct table_word options[COUNTERS_OPTIONS_MAX + 3] = {
		{ "smt", machine_has_smt(&counters->machine) },
		{ "multi_socket", counters->machine.topology->socket_count > 1 },
	};
	int r;

	memcpy(options + 2, request->options, sizeof(request->options));
	counters->table = event_table_new(request->source, &counters->machine.topology->identity, options);
	if (!counters->table)
		return -ENOMEM;
	r = event_table_load(counters->table, data_fd);
	if (r < 0) {
		status_add(&counters->status, "%s", counters->table->problem);
		counters->status.remedy = TABLE_REMEDY;
	}
	return r;
}

static bool is_provided(const struct event_table *table, const struct rule_outcome *outcomes, size_t rule)
{
	for (size_t i = 0; i < rule; i++)
		if (outcomes[i].term_count > 0 &&
		    strcmp(table->rules[i].feature, table->rules[rule].feature) == 0)
			return true;
	return false;
}

static int apply_rules(struct counters *counters, struct rule_outcome *outcomes)
{
	const struct event_table *table = counters->table;

	for (size_t i = 0; i < table->rule_count; i++) {
		int r;

		if (!table->rules[i].applies || is_provided(table, outcomes, i))
			continue;
		outcomes[i].first_term = counters->plan.term_count;
		r = rule_apply(table, (int)i, &counters->machine, &counters->plan);
		if (r < 0) {
			status_add(&counters->status, "cannot apply the rule for %s in events/%s.conf: %s",
			           table->rules[i].feature, table->source->name, strerror(-r));
			counters->status.remedy = TABLE_REMEDY;
			return r;
		}
		outcomes[i].term_count = r;
	}
	return 0;
}

static void declare_series(struct counters *counters)
{
	for (size_t i = 0; i < counters->plan.series_count; i++) {
		struct plan_series *series = &counters->plan.series[i];

		if (series->state == STATE_ABSENT)
			continue;
		series->id =
			output_series(counters->out, series->metric, (const char *const *)series->labels);
		if (series->estimate)
			output_estimate(counters->out, series->id);
	}
}

static void read_group(void *user, size_t group, double share)
{
	struct counters *counters = user;

	groups_read(&counters->groups, &counters->plan, group, share);
}

static void enable_group(void *user, size_t group, bool on)
{
	const struct counters *counters = user;

	perf_group_enable(&counters->groups.groups[group].perf, on);
}

static int on_turn(sd_event_source *timer, uint64_t usec, void *user)
{
	struct counters *counters = user;

	loop_set_timer(timer, pacer_advance(&counters->pacer, clock_now_ns(CLOCK_MONOTONIC)));
	return 0;
}

static int assign_groups(struct counters *counters)
{
	struct pacer_item *items = calloc(counters->groups.count + 1, sizeof(*items));
	size_t count = 0;

	if (!items)
		return -ENOMEM;
	for (size_t i = 0; i < counters->groups.count; i++) {
		const struct group *group = &counters->groups.groups[i];
		const struct plan_counter *leader = &counters->plan.counters[group->counters[0]];
		enum pace pace = leader->turns ? PACE_TURNS : leader->numerous ? PACE_CPU : PACE_SOCKET;

		if (group->perf.count > 0 && !leader->by_neighbour)
			items[count++] = (struct pacer_item){ i, pace, leader->event.type, leader->cpu,
				                              leader->group };
	}
	return pacer_assign(&counters->pacer, items, count);
}

static int start_pacer(struct counters *counters, sd_event *event, const struct counters_request *request)
{
	int r = loop_add_timer(event, &counters->turn_timer, on_turn, counters);

	counters->pacer = (struct pacer){
		.turn_share = request->turn_share,
		.interrupts_per_second = request->settings->max_interrupts,
		.read = read_group,
		.enable = enable_group,
		.user = counters,
	};
	return r < 0 ? r : assign_groups(counters);
}

static int start(struct counters *counters, const struct sampler_context *context,
                 const struct counters_request *request)
{
	const struct counters_shared *shared = context->shared;
	AUTO_FREE struct rule_outcome *outcomes = NULL;
	struct named_events named = { 0 };
	int r = load_table(counters, request, context->data_fd);

	if (r < 0)
		return r;
	outcomes = calloc(counters->table->rule_count + 1, sizeof(*outcomes));
	r = outcomes ? apply_rules(counters, outcomes) : -ENOMEM;
	if (r == 0 && request->named_events)
		r = named_events_plan(request->named_events, &shared->library,
		                      source_metric(request->source, request->named_metric),
		                      &counters->machine, &counters->plan, &named);
	if (r == 0)
		r = plan_sort(&counters->plan);
	if (r < 0)
		return r;
	if (headroom_keep(&counters->plan, context->root_fd))
		snprintf(counters->remark, sizeof(counters->remark),
		         "the CPUs have few counters, so all events are counted only for %s.turn_share of "
		         "the time",
		         request->source->name);
	groups_open(&counters->groups, &counters->plan);
	r = start_pacer(counters, context->event, request);
	if (r < 0)
		return r;
	output_left_out(counters->out, &request->source->caps[0], counters->groups.lacking_descriptors);
	plan_evaluate(&counters->plan);
	status_explain(&counters->status,
	               &(struct status_facts){ &counters->machine, counters->table, outcomes, &counters->plan,
	                                       &counters->groups, &named, request->driver_remedy });
	if (counters->status.state == STATE_RUNNING)
		declare_series(counters);
	return 0;
}

struct counters *counters_open(const struct sampler_context *context, const struct counters_request *request)
{
	const struct counters_shared *shared = context->shared;
	struct counters *counters = shared ? calloc(1, sizeof(*counters)) : NULL;
	int r;

	if (!counters)
		return NULL;
	counters->source = request->source;
	counters->out = context->out;
	counters->online_fd = file_open(context->root_fd, O_RDONLY, "sys/devices/system/cpu/online");
	counters->online_hash = hash_online_cpus(counters->online_fd);
	counters->status.state = STATE_FAILED;
	r = machine_read(&counters->machine, context->root_fd, shared->first_topology, context->isolated,
	                 request->settings);
	if (r == -ENOENT) {
		counters->status.state = STATE_ABSENT;
		status_add(&counters->status, "there is no CPU in %s/sys/devices/system/cpu",
		           context->sysroot);
	}
	if (r == 0)
		r = start(counters, context, request);
	if (r == -E2BIG)
		status_add(&counters->status, "the events need more than %d counters", PLAN_COUNTERS_MAX);
	if (r < 0 && !counters->status.detail[0])
		status_add(&counters->status, "cannot set up the counters: %s", strerror(-r));
	if (counters->status.state != STATE_RUNNING) {
		groups_close(&counters->groups);
		plan_clear(&counters->plan);
	}
	return counters;
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
	sd_event_source_disable_unref(counters->turn_timer);
	pacer_clear(&counters->pacer);
	groups_close(&counters->groups);
	plan_clear(&counters->plan);
	event_table_free(counters->table);
	machine_clear(&counters->machine);
	close_fd(&counters->online_fd);
	free(counters);
}

static void emit(struct output *out, const struct plan_series *series, double tick_seconds)
{
	double seconds = tick_seconds * series->coverage;

	if (series->state != STATE_RUNNING)
		output_missing(out, series->id, series->state);
	else if (series->metric->kind == METRIC_RATE)
		output_rate(out, series->id, series->numerator * seconds, seconds, series->coverage);
	else if (series->metric->kind == METRIC_RATIO)
		output_ratio(out, series->id, series->numerator * seconds, series->denominator * seconds,
		             series->coverage);
	else
		output_gauge(out, series->id, series->numerator);
}

void counters_send_status(const struct counters *counters)
{
	struct status_line line = counters->status;

	if (counters->remark[0])
		status_add(&line, "%s", counters->remark);
	if (counters->short_of_interrupts)
		status_add(&line,
		           "%s.max_interrupts is too low to read every counter at each tick, so values are "
		           "repeated",
		           counters->source->name);
	output_state(counters->out, line.state, line.remedy, "%s", line.detail);
}

static int read_due_groups(struct counters *counters, const struct tick *tick)
{
	int64_t period_ns = tick->period_ms * NS_PER_MS;

	pacer_finish(&counters->pacer, tick->now_ns);
	if (groups_split_starved(&counters->groups, &counters->plan) && assign_groups(counters) < 0)
		return -ENOMEM;
	pacer_tick(&counters->pacer, tick->now_ns, period_ns);
	on_turn(counters->turn_timer, 0, counters);
	groups_read_by_neighbours(&counters->groups, &counters->plan, &counters->machine);
	if (counters->short_of_interrupts != pacer_is_short(&counters->pacer, period_ns)) {
		counters->short_of_interrupts = !counters->short_of_interrupts;
		counters_send_status(counters);
	}
	return counters->groups.stale ? -ESTALE : 0;
}

int counters_sample(struct counters *counters, const struct tick *tick)
{
	int r;

	if (counters->groups.count == 0)
		return 0;
	/* A container gets no device events, so a CPU that came online has to be noticed here. */
	if (tick->whole_second && hash_online_cpus(counters->online_fd) != counters->online_hash)
		return -ESTALE;
	r = read_due_groups(counters, tick);
	if (r < 0)
		return r;
	plan_evaluate(&counters->plan);
	for (size_t i = 0; i < counters->plan.series_count; i++)
		emit(counters->out, &counters->plan.series[i], (double)tick->elapsed_ns / NS_PER_S);
	return 0;
}

bool counters_outdated(const struct counters *counters)
{
	return hash_online_cpus(counters->online_fd) != counters->online_hash ||
	       machine_pmus_changed(&counters->machine);
}

bool counters_measure(const struct counters *counters, const char *metric)
{
	for (size_t i = 0; i < counters->plan.series_count; i++) {
		const struct plan_series *series = &counters->plan.series[i];

		if (series->state != STATE_ABSENT && strcmp(series->metric->name, metric) == 0)
			return true;
	}
	return false;
}
