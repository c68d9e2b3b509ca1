/* The parsers of /proc/PID: on this process, against system calls, and on awkward text. */
#include "base/file.h"
#include "common/command_line.h"
#include "sources/tasks/procfs.h"
#include "unit/unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define STATUS(name, ids, rest)                                                                              \
	"Name:\t" name "\nState:\tS (sleeping)\nTgid:\t7\nPid:\t8\nPPid:\t1\n" ids "Threads:\t2\n" rest      \
	"voluntary_ctxt_switches:\t11\nnonvoluntary_ctxt_switches:\t12\n"
#define PLAIN_IDS "Uid:\t5\t5\t5\t5\nGid:\t6\t6\t6\t6\n"

static void this_process_reads_as_the_kernel_reports_it(void **state)
{
	static const char name[] = "a) R 1\n\\n\tz";
	AUTO_CLOSE int root_fd = file_open(AT_FDCWD, O_RDONLY | O_DIRECTORY, "/");
	struct rusage before, after;
	struct thread_files files;
	struct proc_status status;
	struct proc_view view;
	struct procfs procfs;
	struct proc_stat stat;

	proc_view_probe(root_fd, &view);
	if (!view.own_pids) {
		print_message("/proc is that of another pid namespace\n");
		skip();
	}
	assert_int_equal(prctl(PR_SET_NAME, name), 0);
	assert_int_equal(procfs_open(&procfs, root_fd, &view), 0);
	assert_int_equal(procfs_open_thread(&procfs, getpid(), getpid(), &files), 0);
	usleep(1000);
	getrusage(RUSAGE_THREAD, &before);
	assert_int_equal(procfs_read_status(&procfs, &files, &status), 0);
	getrusage(RUSAGE_THREAD, &after);
	assert_string_equal(status.name, name);
	assert_int_equal(status.state, 'R');
	assert_int_equal(status.parent_pid, getppid());
	assert_int_equal(status.uid, getuid());
	assert_in_range(status.voluntary_switches, before.ru_nvcsw, after.ru_nvcsw);
	assert_in_range(status.preempted_switches, before.ru_nivcsw, after.ru_nivcsw);
	assert_int_equal(procfs_read_stat(&procfs, &files, &stat), 0);
	assert_int_equal(stat.nice, getpriority(PRIO_PROCESS, 0));
	assert_false(stat.kernel_thread);
	assert_int_equal(procfs_find_status(&procfs, gettid(), &status), 0);
	assert_int_equal(status.pid, getpid());
	procfs_close_thread(&files);
	procfs_close(&procfs);
}

static void stat_fields_are_counted_from_the_last_parenthesis(void **state)
{
	struct proc_stat stat;

	assert_int_equal(
		proc_parse_stat("2 (a) S 1 (b) S 4 5 6 7 -1 2097152 10 11 12 13 14 15 16 17 18 -19 20 21 "
	                        "22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40\n",
	                        &stat),
		0);
	assert_true(stat.kernel_thread);
	assert_int_equal(stat.cpu_ticks, 14 + 15);
	assert_int_equal(stat.nice, -19);
	assert_int_equal(stat.start_ticks, 22);
	assert_int_equal(stat.last_cpu, 39);
	assert_int_equal(proc_parse_stat("2 (a) S 4 5 6 7", &stat), -EINVAL);
}

static void a_name_cannot_pose_as_another_line(void **state)
{
	struct proc_status status;

	assert_int_equal(
		proc_parse_status(STATUS("\\nUid:\t0 0 0 0", PLAIN_IDS, "VmRSS:\t   12 kB\n"), &status), 0);
	assert_string_equal(status.name, "\nUid:\t0 0 0 0");
	assert_int_equal(status.uid, 5);
	assert_int_equal(status.pid, 7);
	assert_int_equal(status.rss_bytes, 12 * 1024);
	assert_int_equal(status.voluntary_switches, 11);
	assert_int_equal(status.preempted_switches, 12);
	assert_false(status.mixed_ids);
}

static void any_differing_id_is_noticed(void **state)
{
	struct proc_status status;

	assert_int_equal(proc_parse_status(STATUS("x", "Uid:\t5\t5\t0\t5\nGid:\t6\t6\t6\t6\n", ""), &status),
	                 0);
	assert_true(status.mixed_ids);
	assert_false(status.has_memory);
	assert_int_equal(proc_parse_status(STATUS("x", "Uid:\t5\t5\t5\t5\nGid:\t6\t6\t6\t42\n", ""), &status),
	                 0);
	assert_true(status.mixed_ids);
	assert_int_equal(proc_parse_status(STATUS("x", "Gid:\t6\t6\t6\t6\n", ""), &status), -EINVAL);
	assert_int_equal(
		proc_parse_status(STATUS("x", "Uid:\t4294967296 5 5 5\nGid:\t6 6 6 6\n", ""), &status),
		-EINVAL);
}

static void one_odd_figure_does_not_cost_the_others(void **state)
{
	struct proc_schedstat schedstat;
	struct proc_status status;

	/* Older kernels print a count that went below zero like this. */
	assert_int_equal(
		proc_parse_status(STATUS("x", PLAIN_IDS, "VmRSS:\t18446744073709551612 kB\n"), &status), 0);
	assert_true(status.rss_bytes == PROC_UNKNOWN && status.voluntary_switches == 11);
	assert_int_equal(proc_parse_status("Name:\tx\nState:\tS\nTgid:\t7\nPPid:\t1\n" PLAIN_IDS
	                                   "Threads:\t1\n",
	                                   &status),
	                 0);
	assert_true(status.voluntary_switches == PROC_UNKNOWN && status.uid == 5);
	assert_int_equal(proc_parse_schedstat("0 0 0\n", &schedstat), -ENODATA);
	assert_int_equal(proc_parse_schedstat("0 0 1\n", &schedstat), 0);
}

static void a_long_affinity_loses_whole_ranges(void **state)
{
	char text[2048] = STATUS("x", PLAIN_IDS, "") "Cpus_allowed_list:\t1000";
	struct proc_status status;

	for (int cpu = 1002; cpu < 1400; cpu += 2)
		sprintf(text + strlen(text), ",%d", cpu);
	assert_int_equal(proc_parse_status(text, &status), 0);
	assert_string_equal(strrchr(status.affinity, ','), ",1202");
}

static void the_cgroup_that_tells_most_is_chosen(void **state)
{
	char path[FIELD_TEXT_MAX];

	assert_int_equal(proc_parse_cgroup("1:name=systemd:/old\n0::/a:b.service\n", path), 0);
	assert_string_equal(path, "/a:b.service");
	assert_int_equal(
		proc_parse_cgroup("3:cpuset:/set\n2:cpu,cpuacct:/job\n1:name=systemd:/\n0::/\n", path), 0);
	assert_string_equal(path, "/job");
	assert_int_equal(proc_parse_cgroup("0::/\n", path), 0);
	assert_string_equal(path, "/");
	assert_int_equal(proc_parse_cgroup("", path), -EINVAL);
}

static void hidepid_is_read_in_both_spellings(void **state)
{
	static const struct {
		const char *options;
		bool hidden;
		int64_t gid;
	} cases[] = {
		{ "rw", false, -1 },
		{ "rw,gid=9", false, -1 },
		{ "rw,hidepid=off", false, -1 },
		{ "rw,hidepid=2", true, -1 },
		{ "rw,gid=9,hidepid=invisible", true, 9 },
		{ "rw,gid=9,hidepid=noaccess,subset=pid", true, 9 },
		{ "rw,gid=9,hidepid=ptraceable", true, -1 },
	};
	struct proc_mount mount;
	char line[256];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(line, sizeof(line), "22 1 0:21 / /proc rw shared:5 - proc proc %s\n",
		         cases[i].options);
		assert_int_equal(proc_parse_mount(line, &mount), 0);
		assert_true(mount.at_proc && mount.minor == 21);
		assert_int_equal(mount.hidden, cases[i].hidden);
		assert_int_equal(mount.exempt_gid, (uint32_t)cases[i].gid);
	}
	assert_int_equal(proc_parse_mount("23 22 0:21 /sys /proc/sys ro - proc proc rw\n", &mount), 0);
	assert_false(mount.at_proc);
	assert_int_equal(proc_parse_mount("24 1 0:22 / /proc rw - tmpfs proc rw\n", &mount), -EINVAL);
}

static void ids_in_inner_namespaces_are_read_to_a_depth(void **state)
{
	struct proc_status status;

	assert_int_equal(proc_parse_status(STATUS("a", PLAIN_IDS, "NSpid:\t8\n"), &status), 0);
	assert_int_equal(status.depth, 0);
	assert_int_equal(
		proc_parse_status(STATUS("a", PLAIN_IDS, "NSpid:\t8\t30\t2\t3\t4\t5\t6\t7\t9\t1\n"), &status),
		0);
	assert_int_equal(status.depth, 9);
	assert_int_equal(status.inner_ids[0], 30);
	assert_int_equal(status.inner_ids[PLACE_DEPTH_MAX - 1], 9);
}

static void cancelled_writes_are_not_taken_for_writes(void **state)
{
	struct proc_io io;

	assert_int_equal(
		proc_parse_io("rchar: 1\ncancelled_write_bytes: 9\nread_bytes: 5\nwrite_bytes: 7\n", &io), 0);
	assert_int_equal(io.read_bytes, 5);
	assert_int_equal(io.write_bytes, 7);
	assert_int_equal(proc_parse_io("rchar: 1\nread_bytes: 5\n", &io), -EINVAL);
}

static void a_command_line_is_joined_and_says_when_it_is_cut(void **state)
{
	char line[8];

	command_line_join("ls\0-l\0", 6, line, sizeof(line));
	assert_string_equal(line, "ls -l");
	command_line_join("ls\0-lart", 9, line, sizeof(line));
	assert_string_equal(line, "ls -...");
	command_line_join("nginx\0\0\0", 9, line, sizeof(line));
	assert_string_equal(line, "nginx");
	command_line_join("1234567", 8, line, sizeof(line));
	assert_string_equal(line, "1234567");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(this_process_reads_as_the_kernel_reports_it),
		cmocka_unit_test(stat_fields_are_counted_from_the_last_parenthesis),
		cmocka_unit_test(a_name_cannot_pose_as_another_line),
		cmocka_unit_test(any_differing_id_is_noticed),
		cmocka_unit_test(one_odd_figure_does_not_cost_the_others),
		cmocka_unit_test(a_long_affinity_loses_whole_ranges),
		cmocka_unit_test(the_cgroup_that_tells_most_is_chosen),
		cmocka_unit_test(hidepid_is_read_in_both_spellings),
		cmocka_unit_test(ids_in_inner_namespaces_are_read_to_a_depth),
		cmocka_unit_test(cancelled_writes_are_not_taken_for_writes),
		cmocka_unit_test(a_command_line_is_joined_and_says_when_it_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
