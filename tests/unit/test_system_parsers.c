#include "sources/system/lines.h"
#include "sources/system/patterns.h"
#include "sources/system/proc.h"
#include "sources/system/relations.h"
#include "sources/system/topology.h"
#include "unit/unit.h"

#include <string.h>
#include <sys/mman.h>

static void cpu_lines_are_decoded_and_the_sum_is_not(void **state)
{
	struct cpu_times times;
	unsigned cpu;

	assert_true(proc_parse_cpu("cpu127 1 2 3 4 5 6 7 18446744073709551615 9 10", &cpu, &times));
	assert_int_equal(cpu, 127);
	assert_int_equal(times.ticks[CPU_TIME_IDLE], 4);
	assert_true(times.ticks[CPU_TIME_STEAL] == UINT64_MAX);
	assert_false(proc_parse_cpu("cpu  1 2 3 4 5 6 7 8 9 10", &cpu, &times));
	assert_false(proc_parse_cpu("cpu0 1 2 3", &cpu, &times));
	assert_true(proc_parse_cpu("cpu0 1 2 3 4", &cpu, &times));
	assert_int_equal(times.count, 4);
	assert_false(proc_parse_cpu("cpu0 1 2 3 4 5 6 7 18446744073709551616", &cpu, &times));
}

static void memory_keys_match_whole(void **state)
{
	enum memory_field field;
	double bytes;

	assert_true(proc_parse_memory("Node 33 MemTotal:       16777216 kB", &field, &bytes));
	assert_int_equal(field, MEMINFO_TOTAL);
	assert_near(bytes, 17179869184.0, 0);
	assert_false(proc_parse_memory("SwapCached:  4 kB", &field, &bytes));
	assert_false(proc_parse_memory("Cached: none", &field, &bytes));
}

static void interface_names_can_touch_their_first_number(void **state)
{
	struct device_row row;

	assert_true(proc_parse_interface("enp129s0f1np1.7:100 2 3 4 0 0 0 0 900 10 30 40 0 0 0 0", &row));
	assert_string_equal(row.name, "enp129s0f1np1.7");
	assert_int_equal(row.counters[INTERFACE_RECEIVED_BYTES], 100);
	assert_int_equal(row.counters[INTERFACE_SENT_BYTES], 900);
	assert_int_equal(row.counters[INTERFACE_RECEIVE_ERRORS], 3);
	assert_int_equal(row.counters[INTERFACE_SEND_DROPS], 40);
	assert_false(proc_parse_interface("Inter-|   Receive    |  Transmit", &row));
}

static void partitions_follow_the_kernels_naming_rule(void **state)
{
	assert_true(proc_is_partition("sda12", "sda"));
	assert_true(proc_is_partition("nvme0n1p2", "nvme0n1"));
	assert_false(proc_is_partition("sdaa", "sda"));
	assert_false(proc_is_partition("nvme0n10", "nvme0n1"));
	assert_false(proc_is_partition("mmcblk0boot0", "mmcblk0"));
	assert_false(proc_is_partition("sda", "sda"));
	assert_false(proc_is_partition("1", ""));
}

static void a_path_names_its_namespace(void **state)
{
	char head[DEVICE_NAME_MAX];

	assert_true(relations_path_head("nvme10c123n4", head));
	assert_string_equal(head, "nvme10n4");
	assert_false(relations_path_head("nvme0n1", head));
	assert_false(relations_path_head("sdc", head));
}

static void patterns_are_globs_between_spaces_or_commas(void **state)
{
	assert_true(patterns_match("veth*, tap?  *.100", "tap3"));
	assert_true(patterns_match("veth*, tap?  *.100", "eth0.100"));
	assert_false(patterns_match("veth*, tap?  *.100", "eth0"));
	assert_false(patterns_match("", "eth0"));
	assert_true(patterns_have_word("loop*,stacked md*", "stacked"));
	assert_false(patterns_have_word("s* stacked0", "stacked"));
}

static void identity_comes_from_the_first_cpu(void **state)
{
	struct cpu_identity identity;

	cpu_identity_parse(
		"vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel name\t:  A CPU  \nmodel\t\t: 17\n"
		"stepping\t: unknown\nflags\t\t: fpu hypervisor\n\nstepping\t: 3\n",
		&identity);
	assert_int_equal(identity.vendor, CPU_VENDOR_AMD);
	assert_int_equal(identity.family, 25);
	assert_int_equal(identity.model, 17);
	assert_int_equal(identity.stepping, -1);
	assert_true(identity.hypervisor);
	assert_string_equal(identity.name, "A CPU");
}

static void masks_count_from_the_right(void **state)
{
	struct cpuset set;
	char list[64];

	assert_int_equal(cpu_mask_parse("1,00000000,0fc00000,00000Fc0", &set), 0);
	cpuset_format(&set, list, sizeof(list));
	assert_string_equal(list, "6-11,54-59,96");
	assert_int_equal(cpu_mask_parse("0-3", &set), -EINVAL);
}

static bool expect_next_number(const char *line, void *userdata)
{
	assert_int_equal(strtol(line, NULL, 10), (*(int *)userdata)++);
	return true;
}

static void long_tables_lose_only_overlong_lines(void **state)
{
	AUTO_CLOSE int fd = memfd_create("table", MFD_CLOEXEC);
	int count = 0;

	for (int i = 0; i < 20000; i++) {
		dprintf(fd, "%d%s", i, i < 19999 ? "\n" : "");
		if (i % 5000 == 0)
			dprintf(fd, "%*d\n", LINES_BUFFER_SIZE + i * 3, -1);
	}
	assert_int_equal(lines_read(fd, expect_next_number, &count), 0);
	assert_int_equal(count, 20000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpu_lines_are_decoded_and_the_sum_is_not),
		cmocka_unit_test(memory_keys_match_whole),
		cmocka_unit_test(interface_names_can_touch_their_first_number),
		cmocka_unit_test(partitions_follow_the_kernels_naming_rule),
		cmocka_unit_test(a_path_names_its_namespace),
		cmocka_unit_test(patterns_are_globs_between_spaces_or_commas),
		cmocka_unit_test(identity_comes_from_the_first_cpu),
		cmocka_unit_test(masks_count_from_the_right),
		cmocka_unit_test(long_tables_lose_only_overlong_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
