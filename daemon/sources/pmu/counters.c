#include "sources/pmu/counters.h"

#include "base/file.h"
#include "sources/pmu/rules.h"
#include "sources/pmu/verdict.h"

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
		verdict_add(&counters->verdict, "%s", counters->table->problem);
		counters->verdict.remedy = TABLE_REMEDY;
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
			verdict_add(&counters->verdict, "cannot apply the rule for %s in events/%s.conf: %s",
			            table->rules[i].feature, table->source->name, strerror(-r));
			counters->verdict.remedy = TABLE_REMEDY;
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

static int start(struct counters *counters, const struct sampler_context *context,
                 const struct counters_request *request)
{
	const struct counters_shared *shared = context->shared;
	AUTO_FREE struct rule_outcome *outcomes = NULL;
	struct named_events named = { 0 };
	int r = shared ? load_table(counters, request, context->data_fd) : -ENOMEM;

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
	groups_open(&counters->groups, &counters->plan);
	plan_evaluate(&counters->plan);
	verdict_judge(counters, request, outcomes, &named);
	if (counters->verdict.state == STATE_RUNNING)
		declare_series(counters);
	return 0;
}

struct counters *counters_open(const struct sampler_context *context, const struct counters_request *request)
{
	struct counters *counters = calloc(1, sizeof(*counters));
	int r;

	if (!counters)
		return NULL;
	counters->out = context->out;
	counters->online_fd = file_open(context->root_fd, O_RDONLY, "sys/devices/system/cpu/online");
	counters->online_hash = hash_online_cpus(counters->online_fd);
	counters->verdict.state = STATE_FAILED;
	r = machine_read(&counters->machine, context->root_fd, request->exclude_cpus);
	if (r == -ENOENT) {
		counters->verdict.state = STATE_ABSENT;
		verdict_add(&counters->verdict, "there is no CPU in %s/sys/devices/system/cpu",
		            context->sysroot);
	}
	if (r == 0)
		r = start(counters, context, request);
	if (r < 0 && !counters->verdict.detail[0])
		verdict_add(&counters->verdict, "cannot set up the counters: %s", strerror(-r));
	if (counters->verdict.state != STATE_RUNNING)
		plan_clear(&counters->plan);
	return counters;
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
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

int counters_sample(struct counters *counters, const struct tick *tick)
{
	if (counters->groups.count == 0)
		return 0;
	/* A container gets no device events, so a CPU that came online has to be noticed here. */
	if (tick->whole_second && hash_online_cpus(counters->online_fd) != counters->online_hash)
		return -ESTALE;
	if (groups_read(&counters->groups, &counters->plan, &counters->machine) < 0)
		return -ESTALE;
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
