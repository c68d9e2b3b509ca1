#include "server/methods/service.h"

#include <sys/param.h>

#define POINTS_MAX 500000
#define BUCKETS_READ_MAX 4000000
#define STEP_MAX_S (31 * 86400)

struct query {
	int64_t since_ms, until_ms, step_ms;
	bool extremes;
	enum tier tier;
};

/* `count` windows of `step_ms` from `start_ms`, read from one level. */
struct plan {
	enum level level;
	int64_t start_ms, step_ms, count;
};

static int64_t oldest_kept_ms(const struct store *store, enum level level)
{
	int64_t step_ms = level_step_ms(level);

	return time_floor(store->levels[LEVEL_FINE].last.end_ms, step_ms) - store->ring.rows[level] * step_ms;
}

static bool serves(const struct store *store, enum level level, const struct query *query)
{
	/* Fine buckets exist only for the time that sampling ran fast. */
	if (level == LEVEL_FINE &&
	    (query->step_ms % 1000 == 0 || store->ring.newest[level] < query->since_ms / 100))
		return false;
	/* By the time that "15 minutes ago" arrives here, the ring may have moved on by a bucket. */
	return query->since_ms + level_step_ms(level) >= oldest_kept_ms(store, level);
}

static struct plan make_plan(const struct store *store, const struct query *query, enum level floor)
{
	struct plan plan = { floor };
	int64_t end_ms, oldest_ms;

	while (plan.level < LEVEL_MINUTES && !serves(store, plan.level, query))
		plan.level++;
	plan.step_ms = time_ceil(MAX(query->step_ms, 1), level_step_ms(plan.level));
	oldest_ms = MAX(oldest_kept_ms(store, plan.level), 0);
	/* A coarser level gives the same steps with less reading. */
	if (oldest_kept_ms(store, level_dividing(plan.step_ms)) <= MAX(query->since_ms, oldest_ms))
		plan.level = level_dividing(plan.step_ms);
	plan.start_ms = time_floor(MAX(query->since_ms, oldest_ms), plan.step_ms);
	end_ms = MIN(time_ceil(query->until_ms, plan.step_ms),
	             time_floor(store->levels[LEVEL_FINE].last.end_ms, plan.step_ms));
	plan.count = MAX(end_ms - plan.start_ms, 0) / plan.step_ms;
	return plan;
}

static void write_gaps(struct json_out *out, const struct plan *plan, const struct reading *readings)
{
	json_open(out, "gaps", '[');
	for (int64_t first = 0, end; first < plan->count; first = end) {
		for (end = first + 1; end < plan->count && readings[end].reason == readings[first].reason;
		     end++)
			;
		if (readings[first].reason == STATE_RUNNING)
			continue;
		json_open(out, NULL, '{');
		json_seconds(out, "from", plan->start_ms + first * plan->step_ms);
		json_seconds(out, "until", plan->start_ms + end * plan->step_ms);
		json_string(out, "reason", state_name(readings[first].reason));
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void write_list(struct json_out *out, const char *key, const struct family *family,
                       const struct plan *plan, const struct reading *readings, size_t member)
{
	json_open(out, key, '[');
	for (int64_t i = 0; i < plan->count; i++)
		sample_write_value(out, NULL, family, *(const double *)((const char *)&readings[i] + member));
	json_close(out, ']');
}

static void write_coverage(struct json_out *out, const struct plan *plan, const struct reading *readings)
{
	bool whole = true;

	for (int64_t i = 0; i < plan->count; i++)
		whole &= readings[i].reason != STATE_RUNNING || coverage_is_whole(readings[i].coverage);
	if (whole)
		return;
	json_open(out, "coverage", '[');
	for (int64_t i = 0; i < plan->count; i++)
		json_fixed(out, NULL,
		           readings[i].reason == STATE_RUNNING ? MAX(readings[i].coverage, 0.001) : NAN, 3);
	json_close(out, ']');
}

/* Returns whether the series belongs in the reply: it is live, or has a value in the window. */
static bool read_series(const struct store *store, const struct series *series, const struct plan *plan,
                        enum tier tier, struct reading *readings)
{
	bool wanted = series_is_live(series);

	for (int64_t i = 0; i < plan->count; i++) {
		struct window window = { plan->level, plan->start_ms + (i + 1) * plan->step_ms,
			                 plan->step_ms };

		readings[i] = store_read(store, series, &window, &series->family->lenses[tier]);
		wanted |= readings[i].reason == STATE_RUNNING;
	}
	return wanted;
}

static void write_family(struct call *call, const struct family *family, const struct query *query,
                         const struct plan *common)
{
	const struct store *store = call->service->store;
	struct plan plan = make_plan(store, query, family->lenses[query->tier].floor);
	AUTO_FREE struct reading *readings = family->count ? calloc(plan.count + 1, sizeof(*readings)) : NULL;
	struct json_out *out = call->out;
	bool any = false;

	out->overflow |= family->count && !readings;
	for (size_t i = 0; readings && i < family->count; i++) {
		if (!read_series(store, family->series[i], &plan, query->tier, readings))
			continue;
		if (!any)
			json_open(out, family->metric->name, '[');
		any = true;
		json_open(out, NULL, '{');
		sample_write_labels(out, family->series[i]);
		if (plan.start_ms != common->start_ms || plan.step_ms != common->step_ms) {
			json_seconds(out, "start", plan.start_ms);
			json_seconds(out, "step", plan.step_ms);
		}
		write_list(out, "values", family, &plan, readings, offsetof(struct reading, value));
		if (query->extremes) {
			write_list(out, "min", family, &plan, readings, offsetof(struct reading, min));
			write_list(out, "max", family, &plan, readings, offsetof(struct reading, max));
		}
		write_coverage(out, &plan, readings);
		write_gaps(out, &plan, readings);
		if (family->series[i]->estimate)
			json_boolean(out, "estimate", true);
		json_close(out, '}');
	}
	if (any)
		json_close(out, ']');
}

static int check_size(struct call *call, const struct selection *selection, const struct query *query)
{
	const struct store *store = call->service->store;
	int64_t points = 0, buckets = 0;

	for (size_t i = 0; i < store->family_count; i++) {
		const struct family *family = &store->families[i];
		struct plan plan = make_plan(store, query, family->lenses[query->tier].floor);
		int64_t steps = selection_has(selection, i) ? (int64_t)family->count * plan.count : 0;

		points += steps * (query->extremes ? 3 : 1);
		buckets += steps * (plan.step_ms / level_step_ms(plan.level)) *
		           (family->histogram ? 2 * HISTOGRAM_BINS : 1);
	}
	if (points > POINTS_MAX)
		return request_fail(call->request, ERROR_LIMIT,
		                    "the reply would have %lld points, and the limit is %d; ask for fewer "
		                    "metrics, a shorter window or a longer step",
		                    (long long)points, POINTS_MAX);
	if (buckets > BUCKETS_READ_MAX)
		return request_fail(call->request, ERROR_LIMIT,
		                    "the reply would be made from %lld buckets, and the limit is %d; ask for "
		                    "fewer metrics or a shorter window",
		                    (long long)buckets, BUCKETS_READ_MAX);
	return 0;
}

static int run_history(struct call *call)
{
	const struct store *store = call->service->store;
	double step = param_number(call->request, "step", 1);
	struct selection selection = call_selection(call);
	struct query query = { .extremes = param_bool(call->request, "extremes"), .tier = call->caller.tier };
	struct plan plan;
	int r;

	if (!(step >= 0 && step <= STEP_MAX_S))
		return request_fail(call->request, ERROR_PARAMS, "\"step\" is from 0 to %d seconds",
		                    STEP_MAX_S);
	query.step_ms = step == 0 ? 1000 : time_ceil(MAX(llround(step * 1000), 1), 100);
	query.since_ms = param_time_ms(call->request, "since", -60);
	query.until_ms = param_time_ms(call->request, "until", 0);
	if (query.since_ms > query.until_ms)
		return request_fail(
			call->request, ERROR_PARAMS,
			"\"since\" is later than \"until\"; both are Unix seconds, or seconds ago "
			"if negative");
	if (!call->service->ingest->ready)
		return CALL_WAIT;
	r = check_size(call, &selection, &query);
	if (r < 0)
		return r;

	plan = make_plan(store, &query,
	                 policy_lens(call->service->policy, query.tier, VISIBILITY_NORMAL).floor);
	json_seconds(call->out, "start", plan.start_ms);
	json_seconds(call->out, "step", plan.step_ms);
	json_integer(call->out, "count", (double)plan.count);
	json_string(call->out, "tier", tier_names[query.tier]);
	json_open(call->out, "metrics", '{');
	for (size_t i = 0; i < store->family_count; i++)
		if (selection_has(&selection, i))
			write_family(call, &store->families[i], &query, &plan);
	json_close(call->out, '}');
	service_write_left_out(call->service, call->out, &selection);
	return 0;
}

const struct method method_history = { "history", RIGHT_READ, run_history,
	                               PARAMS({ "metrics", PARAM_STRINGS }, { "since", PARAM_NUMBER },
	                                      { "until", PARAM_NUMBER }, { "step", PARAM_NUMBER },
	                                      { "extremes", PARAM_BOOL }) };
