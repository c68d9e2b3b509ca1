/* A table is parsed, applied to a small machine and evaluated. */
#include "fuzz/fuzz.h"
#include "fuzz/pmu_tree.h"
#include "sources/pmu/rules.h"
#include "sources/uncore/uncore.h"

#include <assert.h>

#define RULES_TRIED 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct cpu_identity identity = { CPU_VENDOR_INTEL, 6, 0x55, 4 };
	static const struct table_word options[] = { { "numa", 1 }, { "smt", 0 }, { NULL } };
	static struct machine machine;
	AUTO(event_table_free)
	struct event_table *table = event_table_new(&source_uncore, &identity, options);
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct plan plan = { 0 };
	int r = 0;

	if (!machine.topology && machine_read(&machine, tree_root(), NULL, &(struct cpuset){ 0 },
	                                      &(struct counters_settings){ 0 }) < 0)
		abort();
	if (event_table_parse(table, "input", text) < 0) {
		assert(strncmp(table->problem, "input:", strlen("input:")) == 0);
		return 0;
	}
	for (int rule = 0; r >= 0 && rule < (int)table->rule_count && rule < RULES_TRIED; rule++)
		r = rule_apply(table, rule, &machine, &plan);
	for (size_t i = 0; i < plan.counter_count; i++) {
		plan.counters[i].state = STATE_RUNNING;
		plan.counters[i].rate = (double)i;
	}
	if (r >= 0 && plan_sort(&plan) == 0)
		plan_evaluate(&plan);
	plan_clear(&plan);
	return 0;
}
