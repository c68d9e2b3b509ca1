/* `hwmonctl describe --events`: the names that libpfm4 knows on this machine. It needs no daemon. */
#include "base/csv.h"
#include "base/text.h"
#include "common/json/write.h"
#include "verb.h"

#include <fnmatch.h>
#include <perfmon/pfmlib.h>
#include <string.h>

#define EVENT_NAME_MAX 256

static const char usage[] =
	"Usage: hwmonctl describe --events [--json | --csv] [PATTERN...]\n"
	"Lists the events that the settings core.events and uncore.events can name on this machine.\n"
	"An event is shown if its name or description holds every PATTERN, in any case; * and ? are "
	"wildcards.\n";

struct search {
	char **patterns;
	int pattern_count;
	struct json_object *events;
};

static bool holds(const char *text, const char *pattern)
{
	char anywhere[EVENT_NAME_MAX];

	snprintf(anywhere, sizeof(anywhere), "*%s*", pattern);
	return fnmatch(anywhere, text, FNM_CASEFOLD) == 0;
}

/* `mask` is NULL for an event that has no unit masks. */
static void consider(struct search *search, const pfm_pmu_info_t *pmu, const pfm_event_info_t *event,
                     const pfm_event_attr_info_t *mask)
{
	const char *help = event->desc ? event->desc : "", *detail = mask && mask->desc ? mask->desc : "";
	struct json_object *entry;
	char name[EVENT_NAME_MAX];

	snprintf(name, sizeof(name), "%s::%s%s%s", pmu->name, event->name, mask ? ":" : "",
	         mask ? mask->name : "");
	for (int i = 0; i < search->pattern_count; i++)
		if (!holds(name, search->patterns[i]) && !holds(help, search->patterns[i]) &&
		    !holds(detail, search->patterns[i]))
			return;
	entry = field_set_string(NULL, "name", name);
	field_set_string(entry, "setting",
	                 pmu->type == PFM_PMU_TYPE_UNCORE ? "uncore.events" : "core.events");
	field_set_string(entry, "help", help);
	if (detail[0])
		field_set_string(entry, "detail", detail);
	json_object_array_add(search->events, entry);
}

static void search_event(struct search *search, const pfm_pmu_info_t *pmu, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		consider(search, pmu, &event, &mask);
	}
	if (!has_masks)
		consider(search, pmu, &event, NULL);
}

static void search_pmus(struct search *search)
{
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
			search_event(search, &pmu, index);
	}
}

static void print_events(struct json_object *events)
{
	for (size_t i = 0; i < field_count(events); i++) {
		struct json_object *event = field_at(events, i);
		const char *detail = field_string(event, "detail", NULL);

		printf("%s  (%s)\n    ", field_string(event, "name", ""), field_string(event, "setting", ""));
		text_print(stdout, field_string(event, "help", ""));
		if (detail) {
			fputs("\n    ", stdout);
			text_print(stdout, detail);
		}
		putchar('\n');
	}
}

static int describe_events(struct invocation *invocation)
{
	static const struct option options[] = { { "events", no_argument, NULL, 'e' },
		                                 { "json", no_argument, NULL, 'j' },
		                                 { "csv", no_argument, NULL, 'c' },
		                                 { 0 } };
	AUTO_JSON struct json_object *result = NULL;
	struct search search = { 0 };
	int option, format = 0, r;

	while ((option = verb_option(invocation, "ej", options, usage)) != -1)
		format = option == 'e' ? format : option;
	r = pfm_initialize();
	if (r != PFM_SUCCESS)
		return report(EXIT_FAILURE, "libpfm4 cannot start: %s", pfm_strerror(r));
	search.patterns = invocation->argv + optind;
	search.pattern_count = invocation->argc - optind;
	search.events = must(json_object_new_array());
	result = field_set(NULL, "events", search.events);
	search_pmus(&search);
	pfm_terminate();
	if (format == 'j')
		json_print(stdout, field_encode(result));
	else if (format == 'c')
		csv_print_table(stdout, search.events, "name,setting,help,detail");
	else
		print_events(search.events);
	if (field_count(search.events) == 0)
		return report(
			EXIT_FAILURE,
			"no event of libpfm4 matches; for one that it lacks, give its code as PMU/TERMS/");
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static const struct verb verbs[] = { { "describe", "", describe_events } };

	return verb_main(verbs, ARRAY_SIZE(verbs), argc, argv);
}
