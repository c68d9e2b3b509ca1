#include "sources/pmu/named.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

/* The events that one PMU can count. */
struct selection {
	struct pmu_event events[NAMED_EVENTS_MAX];
	const char *names[NAMED_EVENTS_MAX];
	size_t count;
};

static bool next_name(const char **list, char ret[static LABEL_VALUE_MAX])
{
	size_t length;

	*list += strspn(*list, " \t");
	length = strcspn(*list, " \t");
	snprintf(ret, LABEL_VALUE_MAX, "%.*s", (int)length, *list);
	*list += length;
	return length > 0;
}

/* Returns NULL, or what went wrong. The library stays loaded. */
static const char *load_library(struct named_library *library)
{
	void *handle = dlopen("libpfm.so.4", RTLD_NOW);
	__typeof__(pfm_initialize) *initialize;
	int r;

	if (!handle)
		return "libpfm4 is not installed";
	initialize = dlsym(handle, "pfm_initialize");
	library->encode = dlsym(handle, "pfm_get_os_event_encoding");
	library->explain = dlsym(handle, "pfm_strerror");
	if (!initialize || !library->encode || !library->explain)
		return "libpfm4 is too old";
	r = initialize();
	return r == PFM_SUCCESS ? NULL : library->explain(r);
}

void named_library_prepare(struct named_library *library, const char *list)
{
	for (char name[LABEL_VALUE_MAX]; !library->loaded && next_name(&list, name);) {
		if (strchr(name, '/'))
			continue;
		library->problem = load_library(library);
		library->loaded = true;
	}
}

/* Takes only the code and the privilege levels: libpfm4 also sets exclude_guest, which would hide VMs. */
static const char *ask_library(const struct named_library *library, const char *name, struct pmu_event *ret)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };
	int r;

	if (!library->loaded || library->problem)
		return library->problem ? library->problem : "libpfm4 is not loaded";
	r = library->encode(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
	if (r != PFM_SUCCESS)
		return library->explain(r);
	*ret = (struct pmu_event){
		.type = attr.type,
		.config = { attr.config, attr.config1, attr.config2 },
		/* With both, nothing would count: that is how it encodes a PMU that has no privilege levels.
		 */
		.exclude_user = attr.exclude_user && !attr.exclude_kernel,
		.exclude_kernel = attr.exclude_kernel && !attr.exclude_user,
		.scale = NAN,
	};
	return NULL;
}

static bool is_listed(const struct named_events *named, const char *name)
{
	for (size_t i = 0; i < named->count; i++)
		if (strcmp(named->events[i].name, name) == 0)
			return true;
	return false;
}

static void read_list(const char *list, const struct named_library *library, struct named_events *ret)
{
	struct named_event event = { 0 };

	ret->count = 0;
	while (ret->count < NAMED_EVENTS_MAX && next_name(&list, event.name)) {
		bool perf_form = strchr(event.name, '/');

		if (is_listed(ret, event.name))
			continue;
		event.problem = perf_form ? NULL : ask_library(library, event.name, &event.event);
		event.from_library = !perf_form && !event.problem;
		if (!event.problem)
			event.problem = "the kernel has no PMU for it";
		ret->events[ret->count++] = event;
	}
}

static bool pmu_takes(const struct pmu *pmu, uint32_t type)
{
	if (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE && type != PERF_TYPE_RAW)
		return type == pmu->type;
	return pmu->type == PERF_TYPE_RAW || pmu_match("armv*", pmu->name) >= 0;
}

/* Returns 0, -ESRCH if the event is not meant for this PMU, or as pmu_encode() does. */
static int encode(const struct named_event *named, const struct pmu *pmu, struct pmu_event *ret)
{
	char text[LABEL_VALUE_MAX], pattern[LABEL_VALUE_MAX + 2], *rest = text;
	const char *kind, *terms;

	if (named->from_library) {
		*ret = named->event;
		return pmu_takes(pmu, named->event.type) ? 0 : -ESRCH;
	}
	memcpy(text, named->name, sizeof(text));
	kind = strsep(&rest, "/");
	terms = strsep(&rest, "/");
	snprintf(pattern, sizeof(pattern), "%s_#", kind);
	if (!terms || pmu_match(pattern, pmu->name) < 0)
		return -ESRCH;
	return rest && !rest[0] ? pmu_encode(pmu, terms, ret) : -EINVAL;
}

static void select_events(struct named_events *named, const struct pmu *pmu, struct selection *ret)
{
	ret->count = 0;
	for (size_t i = 0; i < named->count; i++) {
		struct named_event *event = &named->events[i];
		int r = encode(event, pmu, &ret->events[ret->count]);

		if (r == 0) {
			ret->names[ret->count++] = event->name;
			event->problem = NULL;
		} else if (r != -ESRCH && event->problem) {
			event->problem = r == -ENOENT   ? "its PMU has no such alias or term"
			                 : r == -ERANGE ? "a value does not fit its field"
			                                : "malformed terms";
		}
	}
}

static int add_site(const struct selection *selection, struct plan_term term, const struct metric *metric,
                    const struct machine *machine, const struct site *site, struct plan *plan)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && i < selection->count; i++) {
		const char *labels[METRIC_LABELS_MAX] = { NULL, selection->names[i] };
		struct plan_counter counter = { selection->events[i], .group = plan->group_count };

		r = term.counters[0] = plan_add_counter(plan, machine, site, counter);
		if (r >= 0)
			r = term.series = plan_add_series(plan, metric, labels, site, NULL);
		if (r >= 0)
			r = plan_add_term(plan, &term);
	}
	plan->group_count++;
	return r;
}

static int resolve_to_first(void *userdata, const char *name, struct formula_meaning *ret)
{
	ret->variable = 0;
	return 0;
}

int named_events_plan(const char *list, const struct named_library *library, const struct metric *metric,
                      const struct machine *machine, struct plan *plan, struct named_events *ret)
{
	struct plan_term term = { 0 };
	int r;

	read_list(list, library, ret);
	if (ret->count == 0)
		return 0;
	r = plan_add_formula(plan, "count", resolve_to_first, NULL, &term.numerator);
	for (size_t i = 0; r >= 0 && i < machine->pmu_count; i++) {
		AUTO_PMU struct pmu pmu = PMU_CLOSED;
		AUTO_FREE struct site *sites = NULL;
		struct selection selection;
		int site_count;

		if (pmu_open(machine->root_fd, machine->pmus[i], &pmu) < 0)
			continue;
		select_events(ret, &pmu, &selection);
		r = site_count = machine_sites(machine, &pmu, &sites);
		for (int site = 0; r >= 0 && site < site_count; site++)
			r = add_site(&selection, term, metric, machine, &sites[site], plan);
	}
	return r < 0 ? r : 0;
}
