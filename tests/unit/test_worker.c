/* What a worker knows of the machine when it opens a sampler: isolated CPUs and device events. */
#include "base/file.h"
#include "unit/unit.h"
#include "worker/runner.h"
#include "worker/uevent.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define LIST_PATH "sys/fs/cgroup/cpuset.cpus.isolated"

static const char *const folders[] = { "sys", "sys/fs", "sys/fs/cgroup" };

struct bench {
	char root[32];
	int root_fd;
	struct channel channel;
	struct isolation isolation;
	struct runner runners[2];
	int open_error;
	char at_open[16], at_close[16]; /* the isolated CPUs that the sampler last saw */
};

static int note_open(const struct sampler_context *context, void **ret_state)
{
	struct bench *bench = context->shared;

	cpuset_format(context->isolated, bench->at_open, sizeof(bench->at_open));
	*ret_state = bench;
	return bench->open_error;
}

static void note_close(void *state)
{
	struct bench *bench = state;

	cpuset_format(&bench->isolation.cpus, bench->at_close, sizeof(bench->at_close));
}

static int keep_open(void *state)
{
	return 0;
}

static void isolate(const struct bench *bench, const char *list)
{
	AUTO_CLOSE int fd = openat(bench->root_fd, LIST_PATH, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_true(dprintf(fd, "%s\n", list) > 0);
}

static int set_up(void **state)
{
	static const struct sampler sampler = { .open = note_open, .close = note_close, .rescan = keep_open };
	static struct bench bench;

	bench = (struct bench){ .root = "/tmp/hwmond-test-XXXXXX", .channel.fd = -1 };
	bench.root_fd = file_open(AT_FDCWD, O_PATH, "%s", mkdtemp(bench.root));
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		assert_int_equal(mkdirat(bench.root_fd, folders[i], 0700), 0);
	isolate(&bench, "");
	isolation_init(&bench.isolation, bench.root_fd);
	for (size_t i = 0; i < ARRAY_SIZE(bench.runners); i++) {
		bench.runners[i] = (struct runner){
			.sampler = &sampler,
			.context = { .shared = &bench, .isolated = &bench.isolation.cpus },
			.isolation = &bench.isolation,
		};
		output_init(&bench.runners[i].out, &bench.channel, NULL, i);
		runner_open(&bench.runners[i]);
	}
	*state = &bench;
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	unlinkat(bench->root_fd, LIST_PATH, 0);
	for (size_t i = ARRAY_SIZE(folders); i-- > 0;)
		unlinkat(bench->root_fd, folders[i], AT_REMOVEDIR);
	close_fd(&bench->root_fd);
	return rmdir(bench->root);
}

static void a_pause_and_its_end_both_see_new_isolation_and_so_does_the_neighbour(void **state)
{
	struct bench *bench = *state;

	isolate(bench, "2");
	runner_set_paused(&bench->runners[0], true);
	assert_string_equal(bench->at_close, "2");
	isolate(bench, "2-3");
	runner_set_paused(&bench->runners[0], false);
	assert_string_equal(bench->at_open, "2-3");
	assert_false(runner_is_outdated(&bench->runners[0]));
	assert_true(runner_is_outdated(&bench->runners[1]));
	runner_reopen(&bench->runners[1]);
	assert_false(runner_is_outdated(&bench->runners[1]));
}

static void a_retry_sees_new_isolation(void **state)
{
	struct bench *bench = *state;

	bench->open_error = -EIO;
	runner_reopen(&bench->runners[0]);
	isolate(bench, "5");
	runner_open(&bench->runners[0]);
	assert_string_equal(bench->at_open, "5");
	assert_false(runner_is_outdated(&bench->runners[0]));
}

static void a_rescan_under_new_isolation_opens_afresh(void **state)
{
	struct bench *bench = *state;

	isolate(bench, "1");
	runner_rescan(&bench->runners[0]);
	assert_string_equal(bench->at_open, "1");
}

#define SUBSYSTEM_OF(action, name)                                                                           \
	uevent_subsystem(action "@/devices/x\0SUBSYSTEM=" name,                                              \
	                 sizeof(action "@/devices/x\0SUBSYSTEM=" name) - 1)

static void a_sensors_alarm_is_no_new_hardware(void **state)
{
	assert_string_equal(SUBSYSTEM_OF("add", "thermal"), "thermal");
	assert_string_equal(SUBSYSTEM_OF("change", "thermal"), "");
	assert_string_equal(SUBSYSTEM_OF("change", "hwmon"), "");
	assert_string_equal(SUBSYSTEM_OF("change", "drm"), "drm");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(a_pause_and_its_end_both_see_new_isolation_and_so_does_the_neighbour),
		TEST(a_retry_sees_new_isolation),
		TEST(a_rescan_under_new_isolation_opens_afresh),
		cmocka_unit_test(a_sensors_alarm_is_no_new_hardware),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
