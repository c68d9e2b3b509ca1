#include "sources/pmu/verdict.h"

#include <stdarg.h>
#include <string.h>

void verdict_add(struct verdict *verdict, const char *format, ...)
{
	size_t length = strlen(verdict->detail);
	char clause[VERDICT_DETAIL_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(clause, sizeof(clause), format, args);
	va_end(args);
	if (snprintf(verdict->detail + length, sizeof(verdict->detail) - length, "%s%s", length ? "; " : "",
	             clause) >= (int)(sizeof(verdict->detail) - length))
		memcpy(verdict->detail + sizeof(verdict->detail) - sizeof("..."), "...", sizeof("..."));
}

void verdict_send(const struct verdict *verdict, struct output *out)
{
	output_state(out, verdict->state, verdict->remedy, "%s", verdict->detail);
}

static bool feature_exists(const struct counters *counters, const struct rule_outcome *outcomes,
                           const char *feature)
{
	const struct plan *plan = &counters->plan;

	for (size_t i = 0; i < counters->table->rule_count; i++) {
		if (strcmp(counters->table->rules[i].feature, feature) != 0)
			continue;
		for (size_t term = 0; term < outcomes[i].term_count; term++)
			if (plan->series[plan->terms[outcomes[i].first_term + term].series].state !=
			    STATE_ABSENT)
				return true;
	}
	return false;
}

static bool is_first_of_feature(const struct event_table *table, size_t rule)
{
	for (size_t i = 0; i < rule; i++)
		if (table->rules[i].applies &&
		    strcmp(table->rules[i].feature, table->rules[rule].feature) == 0)
			return false;
	return table->rules[rule].applies;
}

static void list_features(struct counters *counters, const struct rule_outcome *outcomes, bool existing)
{
	const struct event_table *table = counters->table;
	char list[VERDICT_DETAIL_MAX] = "";

	for (size_t i = 0; i < table->rule_count; i++) {
		const char *feature = table->rules[i].feature;
		size_t length = strlen(list);

		if (is_first_of_feature(table, i) && feature_exists(counters, outcomes, feature) == existing)
			snprintf(list + length, sizeof(list) - length, "%s%s", length ? ", " : "", feature);
	}
	if (list[0])
		verdict_add(&counters->verdict, existing ? "measuring %s" : "no counters for %s", list);
}

static bool named_event_exists(const struct plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->series_count; i++) {
		const char *event = plan_label(&plan->series[i], "event");

		if (event && plan->series[i].state != STATE_ABSENT && strcmp(event, name) == 0)
			return true;
	}
	return false;
}

static void list_named_events(struct counters *counters, const struct named_events *named)
{
	size_t counted = 0;

	for (size_t i = 0; i < named->count; i++) {
		const struct named_event *event = &named->events[i];

		if (!event->problem && named_event_exists(&counters->plan, event->name)) {
			counted++;
			continue;
		}
		verdict_add(&counters->verdict, "cannot count %s: %s", event->name,
		            event->problem ? event->problem : "the kernel refuses it");
		if (!counters->verdict.remedy)
			counters->verdict.remedy =
				"hwmonctl describe --events PATTERN lists the events of this machine";
	}
	if (counted > 0 && counters->groups.count > 0)
		verdict_add(&counters->verdict, "counting %zu named event%s", counted,
		            counted == 1 ? "" : "s");
}

/* Returns whether events were lost for another reason than that they do not exist. */
static bool explain_error(struct verdict *verdict, int error, const char *which)
{
	enum state state = groups_error_state(error);

	if (error == 0 || state == STATE_ABSENT)
		return false;
	verdict_add(verdict, "cannot open %s: %s", which, strerror(-error));
	if (state == STATE_DENIED)
		verdict->remedy = PERF_DENIED_REMEDY;
	else if (error == -EMFILE)
		verdict->remedy = "raise the hard limit on open files (LimitNOFILE= in hwmond.service)";
	return true;
}

static bool has_excluded_counters(const struct plan *plan)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].state == STATE_DISABLED)
			return true;
	return false;
}

static void explain_exclusion(struct counters *counters, const struct counters_request *request)
{
	char cpus[64];

	cpuset_format(&counters->machine.excluded, cpus, sizeof(cpus));
	verdict_add(&counters->verdict, "%s.exclude_cpus keeps hwmond from the counters of CPUs %s",
	            request->source->name, cpus);
}

static void explain_nothing(struct counters *counters, const struct counters_request *request)
{
	struct verdict *verdict = &counters->verdict;

	verdict->state = STATE_ABSENT;
	if (explain_error(verdict, counters->groups.error, "the counters")) {
		verdict->state = groups_error_state(counters->groups.error);
	} else if (has_excluded_counters(&counters->plan)) {
		verdict->state = STATE_DISABLED;
	} else if (counters->machine.topology->identity.hypervisor) {
		verdict_add(verdict, "this is a virtual machine, and the hypervisor hides the counters");
	} else if (machine_has_pmu(&counters->machine, "uncore_type_*")) {
		verdict->state = STATE_UNSUPPORTED;
		verdict->remedy = "boot a newer kernel";
		verdict_add(verdict, "the kernel is older than this CPU, and cannot name its counters");
	} else if (counters->groups.error < 0) {
		verdict->state = STATE_UNSUPPORTED;
		verdict_add(verdict, "the kernel refuses every event: %s", strerror(-counters->groups.error));
	} else {
		verdict->remedy = request->driver_remedy;
		verdict_add(verdict, "the kernel has no PMU that hwmond can use for this");
	}
}

static void explain_something(struct counters *counters, const struct rule_outcome *outcomes)
{
	const struct cpu_identity *identity = &counters->machine.topology->identity;
	struct verdict *verdict = &counters->verdict;

	verdict->state = STATE_RUNNING;
	list_features(counters, outcomes, true);
	list_features(counters, outcomes, false);
	if (identity->hypervisor && strstr(verdict->detail, "no counters"))
		verdict_add(verdict, "the hypervisor hides counters");
	if (identity->vendor != CPU_VENDOR_OTHER && !event_table_knows_model(counters->table))
		verdict_add(verdict,
		            "family %#x model %#x is not in the event tables, so only the kernel's aliases "
		            "are used",
		            identity->family, identity->model);
	explain_error(verdict, counters->groups.error, "some counters");
}

void verdict_judge(struct counters *counters, const struct counters_request *request,
                   const struct rule_outcome *outcomes, const struct named_events *named)
{
	if (counters->groups.count > 0)
		explain_something(counters, outcomes);
	else
		explain_nothing(counters, request);
	if (has_excluded_counters(&counters->plan))
		explain_exclusion(counters, request);
	list_named_events(counters, named);
}
