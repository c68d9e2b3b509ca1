#include "sources/pmu/status.h"

#include <stdarg.h>
#include <string.h>

void status_add(struct status_line *line, const char *format, ...)
{
	size_t length = strlen(line->detail);
	char clause[STATUS_DETAIL_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(clause, sizeof(clause), format, args);
	va_end(args);
	if (snprintf(line->detail + length, sizeof(line->detail) - length, "%s%s", length ? "; " : "",
	             clause) >= (int)(sizeof(line->detail) - length))
		memcpy(line->detail + sizeof(line->detail) - sizeof("..."), "...", sizeof("..."));
}

static bool feature_exists(const struct status_facts *facts, const char *feature)
{
	const struct plan *plan = facts->plan;

	for (size_t i = 0; i < facts->table->rule_count; i++) {
		if (strcmp(facts->table->rules[i].feature, feature) != 0)
			continue;
		for (size_t term = 0; term < facts->outcomes[i].term_count; term++)
			if (plan->series[plan->terms[facts->outcomes[i].first_term + term].series].state !=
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

static void list_features(struct status_line *line, const struct status_facts *facts, bool existing)
{
	const struct event_table *table = facts->table;
	char list[STATUS_DETAIL_MAX] = "";

	for (size_t i = 0; i < table->rule_count; i++) {
		const char *feature = table->rules[i].feature;
		size_t length = strlen(list);

		if (is_first_of_feature(table, i) && feature_exists(facts, feature) == existing)
			snprintf(list + length, sizeof(list) - length, "%s%s", length ? ", " : "", feature);
	}
	if (list[0])
		status_add(line, existing ? "measuring %s" : "no counters for %s", list);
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

static void list_named_events(struct status_line *line, const struct status_facts *facts)
{
	size_t counted = 0;

	for (size_t i = 0; i < facts->named->count; i++) {
		const struct named_event *event = &facts->named->events[i];

		if (!event->problem && named_event_exists(facts->plan, event->name)) {
			counted++;
			continue;
		}
		status_add(line, "cannot count %s: %s", event->name,
		           event->problem ? event->problem : "the kernel refuses it");
		if (!line->remedy)
			line->remedy = "hwmonctl describe --events PATTERN lists the events of this machine";
	}
	if (counted > 0 && facts->groups->count > 0)
		status_add(line, "counting %zu named event%s", counted, counted == 1 ? "" : "s");
}

/* Returns whether events were lost for another reason than that they do not exist. */
static bool explain_error(struct status_line *line, int error, const char *which)
{
	enum state state = groups_error_state(error);

	if (error == 0 || state == STATE_ABSENT)
		return false;
	status_add(line, "cannot open %s: %s", which, strerror(-error));
	if (state == STATE_DENIED)
		line->remedy = PERF_DENIED_REMEDY;
	else if (error == -EMFILE)
		line->remedy = "raise the hard limit on open files (LimitNOFILE= in hwmond.service)";
	return true;
}

static bool has_excluded_counters(const struct plan *plan)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].state == STATE_DISABLED)
			return true;
	return false;
}

void status_add_exclusion(struct status_line *line, const struct source *source, const struct cpuset *cpus)
{
	struct cpuset listed;
	char list[64];

	cpuset_format(cpus, list, sizeof(list));
	status_add(line, "%s.exclude_cpus keeps hwmond from the counters of CPUs %s%s", source->name, list,
	           cpuset_parse(list, &listed) == 0 && cpuset_count(&listed) < cpuset_count(cpus)
	                   ? " and more"
	                   : "");
}

static void explain_exclusion(struct status_line *line, const struct status_facts *facts)
{
	status_add_exclusion(line, facts->table->source, &facts->machine->excluded);
	for (size_t i = 0; i < facts->plan->counter_count; i++) {
		const struct plan_counter *counter = &facts->plan->counters[i];

		if (counter->state == STATE_DISABLED && counter->has_neighbour) {
			status_add(line, "%s.isolated_sockets = yes would read a socket's from another CPU",
			           facts->table->source->name);
			return;
		}
	}
}

static void explain_nothing(struct status_line *line, const struct status_facts *facts)
{
	line->state = STATE_ABSENT;
	if (explain_error(line, facts->groups->error, "the counters")) {
		line->state = groups_error_state(facts->groups->error);
	} else if (has_excluded_counters(facts->plan)) {
		line->state = STATE_DISABLED;
	} else if (facts->machine->topology->identity.hypervisor) {
		line->remedy =
			strcmp(facts->table->source->name, "core") == 0
				? "turn on the virtual PMU in the hypervisor (QEMU: -cpu host,pmu=on)"
				: "run hwmond on the host, since a guest can get only the cores' counters";
		status_add(line, "this is a virtual machine, and the hypervisor hides the counters");
	} else if (machine_has_pmu(facts->machine, "uncore_type_*")) {
		line->state = STATE_UNSUPPORTED;
		line->remedy = "boot a newer kernel";
		status_add(line, "the kernel is older than this CPU, and cannot name its counters");
	} else if (facts->groups->error < 0) {
		line->state = STATE_UNSUPPORTED;
		status_add(line, "the kernel refuses every event: %s", strerror(-facts->groups->error));
	} else {
		line->remedy = facts->driver_remedy;
		status_add(line, "the kernel has no PMU that hwmond can use for this");
	}
}

static void explain_something(struct status_line *line, const struct status_facts *facts)
{
	const struct cpu_identity *identity = &facts->machine->topology->identity;

	line->state = STATE_RUNNING;
	list_features(line, facts, true);
	list_features(line, facts, false);
	if (identity->hypervisor && strstr(line->detail, "no counters"))
		status_add(line, "the hypervisor hides counters");
	if (identity->vendor != CPU_VENDOR_OTHER && !event_table_knows_model(facts->table))
		status_add(line,
		           "family %#x model %#x is not in the event tables, so only the kernel's aliases "
		           "are used",
		           identity->family, identity->model);
	explain_error(line, facts->groups->error, "some counters");
}

void status_explain(struct status_line *line, const struct status_facts *facts)
{
	if (facts->groups->count > 0)
		explain_something(line, facts);
	else
		explain_nothing(line, facts);
	if (has_excluded_counters(facts->plan))
		explain_exclusion(line, facts);
	list_named_events(line, facts);
}
