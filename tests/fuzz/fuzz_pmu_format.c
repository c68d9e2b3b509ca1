/* Four lines: a format file, an alias, its scale, and the terms to encode. */
#include "fuzz/fuzz.h"
#include "fuzz/pmu_tree.h"
#include "sources/pmu/settings.h"

#include <assert.h>

static const char *next_line(char **text)
{
	return *text ? strsep(text, "\n") : "";
}

/* The largest value that fits fills the field and nothing else. */
static void check_format(const char *text)
{
	uint64_t config[PMU_CONFIG_WORDS] = { 0 }, largest;
	struct pmu_format format;

	if (pmu_format_parse(text, &format) < 0)
		return;
	largest = UINT64_MAX >> (64 - __builtin_popcountll(format.mask));
	assert(pmu_format_pack(&format, largest, config) == 0 && config[format.word] == format.mask);
	assert(largest == UINT64_MAX || pmu_format_pack(&format, largest + 1, config) == -ERANGE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	AUTO_PMU struct pmu pmu = PMU_CLOSED;
	char *rest = text, problem[256];
	const char *format = next_line(&rest), *terms;
	struct pmu_event event;

	check_format(format);
	tree_write(tree_root(), TREE_PMU "/format/umask", format);
	tree_write(tree_root(), TREE_PMU "/events/alias", next_line(&rest));
	tree_write(tree_root(), TREE_PMU "/events/alias.scale", next_line(&rest));
	terms = next_line(&rest);
	if (pmu_open(tree_root(), "uncore_imc_0", &pmu) < 0)
		abort();
	if (pmu_encode(&pmu, terms, &event) == 0)
		assert(event.type == 9 && !(event.scale <= 0));
	(void)pmu_match(terms, format);
	(void)named_events_check(terms, problem, sizeof(problem));
	return 0;
}
