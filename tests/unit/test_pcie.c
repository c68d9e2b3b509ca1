/* The capacity of a PCIe stack, from a topology. */
#include "common/pcie.h"
#include "unit/unit.h"

#include <json-c/json_tokener.h>
#include <math.h>
#include <stdio.h>

#define GEN3_LANE (1e9 * 128 / 130)

static double capacity_of(const char *entries)
{
	struct json_object *topology;
	char text[1024];
	double capacity;

	snprintf(text, sizeof(text),
	         "{'stacks':[{'socket':'1','stack':'2','devices':['a','b','c','d','e']}],'pcie':[%s]}",
	         entries);
	topology = json_tokener_parse(text);
	assert_non_null(topology);
	capacity = pcie_stack_capacity(topology, "1", "2");
	assert_true(isnan(pcie_stack_capacity(topology, "0", "2")));
	json_object_put(topology);
	return capacity;
}

#define ENTRY(id, parent, speed, width)                                                                      \
	"{'id':'" id "','parent':'" parent "','max_speed':" #speed ",'max_width':" #width "},"

static void the_slower_and_the_narrower_end_count(void **state)
{
	assert_near(capacity_of(ENTRY("a", "", 8, 16) ENTRY("b", "a", 16, 16)), 16 * GEN3_LANE, 1);
	assert_near(capacity_of(ENTRY("a", "", 16, 4) ENTRY("b", "a", 8, 16)), 4 * GEN3_LANE, 1);
	assert_near(capacity_of(ENTRY("a", "", 8, 16) ENTRY("b", "a", 5, 1)), 0.5e9, 1);
}

static void a_link_counts_once_and_an_empty_port_not_at_all(void **state)
{
	/* Two functions, a device behind a switch, an empty port, and another stack's card. */
	assert_near(capacity_of(ENTRY("a", "", 8, 8) ENTRY("b", "a", 8, 8) ENTRY("c", "a", 8, 8)
	                                ENTRY("d", "b", 8, 4) ENTRY("e", "", 8, 8) ENTRY("x", "e", 8, 8)),
	            8 * GEN3_LANE, 1);
	assert_true(isnan(capacity_of(ENTRY("a", "", 8, 8))));
}

static void a_sleeping_card_has_its_ports_figures(void **state)
{
	assert_near(capacity_of(ENTRY("a", "", 8, 8) "{'id':'b','parent':'a'}"), 8 * GEN3_LANE, 1);
}

static void ports_behind_vmd_are_added(void **state)
{
	assert_near(capacity_of("{'id':'a'}," ENTRY("b", "a", 8, 4) ENTRY("c", "a", 8, 4)
	                                ENTRY("d", "b", 8, 4) ENTRY("e", "c", 8, 2)),
	            6 * GEN3_LANE, 1);
}

static void a_malformed_topology_has_no_capacity(void **state)
{
	assert_true(isnan(pcie_stack_capacity(NULL, "0", "0")));
	assert_true(isnan(capacity_of("1,null,[],{'id':5},{'id':'a','parent':[],'max_speed':{}}")));
	assert_true(isnan(capacity_of(ENTRY("a", "", 8, 255) ENTRY("b", "a", 8, 255))));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_slower_and_the_narrower_end_count),
		cmocka_unit_test(a_link_counts_once_and_an_empty_port_not_at_all),
		cmocka_unit_test(a_sleeping_card_has_its_ports_figures),
		cmocka_unit_test(ports_behind_vmd_are_added),
		cmocka_unit_test(a_malformed_topology_has_no_capacity),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
