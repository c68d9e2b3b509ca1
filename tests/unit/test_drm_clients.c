#include "unit/unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "sources/gpu/drm_clients.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#define MIB (1024.0 * 1024)

static struct fdinfo parsed(const char *text)
{
	struct fdinfo info;

	assert_int_equal(fdinfo_parse(text, &info), 0);
	return info;
}

static struct fdinfo parsed_sample(const char *name)
{
	const char *data = getenv("HWMOND_TEST_DATA") ?: "../shared/data";
	char text[2048] = "";
	int length = file_read_text(AT_FDCWD, text, sizeof(text) - 1, "%s/gpu/fdinfo/%s.txt", data, name);

	if (length < 0)
		skip();
	else
		memcpy(text + length, "\n", 2);
	return parsed(text);
}

static void kernel_documentation_samples_decode(void **state)
{
	struct fdinfo i915 = parsed_sample("i915"), xe = parsed_sample("xe"),
		      mali = parsed_sample("panfrost");

	assert_int_equal(i915.client_id, 7);
	assert_int_equal(i915.engine_count, 4);
	assert_int_equal(i915.engines[0].busy, 9288864723);
	assert_int_equal(i915.engines[2].capacity, 2);
	assert_int_equal(fdinfo_engine_class(i915.engines[3].name), ENGINE_VIDEO_ENHANCE);
	assert_true(isnan(i915.memory_bytes));

	assert_int_equal(xe.engine_count, 5);
	assert_true(xe.engines[0].has_total);
	assert_int_equal(xe.engines[0].total, 7655183225);
	assert_near(xe.local_memory_bytes, 23992 * 1024.0, 0);
	assert_near(xe.memory_bytes, (23992 + 192) * 1024.0, 0);

	assert_int_equal(mali.engine_count, 2);
	assert_int_equal(mali.engines[0].busy, 1846584880);
	assert_false(mali.engines[0].has_total);
	assert_near(mali.memory_bytes, 36496 * 1024.0, 0);
}

static void each_drivers_dialect_decodes(void **state)
{
	struct fdinfo timed = parsed("pos:\t0\ndrm-client-id:\t12\ndrm-pdev:\t0001:0a:00.1\n"
	                             "drm-engine-video:\t4000 ns\ndrm-engine-capacity-video:\t2\n"
	                             "drm-total-local0:\t9 MiB\ndrm-resident-local0:\t3 MiB\n"
	                             "drm-total-system0:\t1024 KiB\n");
	struct fdinfo cycled =
		parsed("drm-client-id:\t13\ndrm-cycles-ccs:\t30\ndrm-total-cycles-ccs:\t900\n");
	struct fdinfo both =
		parsed("drm-client-id:\t14\ndrm-engine-fragment:\t70 ns\ndrm-cycles-fragment:\t50\n"
	               "drm-memory-vram:\t2 MiB\ndrm-resident-vram:\t2048 KiB\n");

	assert_int_equal(timed.client_id, 12);
	assert_int_equal(timed.address, 0x10a01);
	assert_int_equal(timed.engines[0].busy, 4000);
	assert_int_equal(timed.engines[0].capacity, 2);
	assert_near(timed.local_memory_bytes, 3 * MIB, 0);
	assert_near(timed.memory_bytes, 4 * MIB, 0);

	assert_int_equal(cycled.address, FDINFO_NO_ADDRESS);
	assert_int_equal(cycled.engines[0].busy, 30);
	assert_int_equal(cycled.engines[0].total, 900);
	assert_int_equal(fdinfo_engine_class(cycled.engines[0].name), ENGINE_COMPUTE);
	assert_true(isnan(cycled.memory_bytes));

	assert_int_equal(both.engine_count, 1);
	assert_int_equal(both.engines[0].busy, 70);
	assert_near(both.memory_bytes, 2 * MIB, 0);
}

static void bad_lines_are_skipped(void **state)
{
	struct fdinfo info =
		parsed("drm-client-id: 1\ndrm-engine-a: 5 ms\ndrm-engine-b: -5 ns\ndrm-engine-: 5 ns\n"
	               "drm-cycles-c: 5\ndrm-engine-capacity-d: 0\ndrm-engine-d: 5 ns\n"
	               "drm-memory-gtt: \t2 KiB\ndrm-total-vram: 18446744073709551615 MiB\n"
	               "drm-engine-e: 99999999999999999999 ns\ndrm-total-cut: 12");

	assert_int_equal(info.engine_count, 1);
	assert_int_equal(info.engines[0].capacity, 1);
	assert_near(info.memory_bytes, 2048, 0);
	assert_int_equal(fdinfo_parse("pos:\t0\ndrm-driver:\tast\n", &info), -ENODATA);
}

static void take(struct drm_clients *clients, int second, int32_t pid, unsigned id, const char *lines)
{
	char text[512];
	struct fdinfo info;

	snprintf(text, sizeof(text), "drm-client-id: %u\n%s\n", id, lines);
	info = parsed(text);
	/* Lower pids started later, so that the age of a process cannot be mistaken for its pid. */
	drm_clients_take(clients, &info, pid, 100000 - (uint64_t)pid, second * NS_PER_S);
}

static void shared_client_counts_once_for_the_youngest_process(void **state)
{
	struct drm_clients clients = { 0 };

	for (int second = 1; second <= 2; second++) {
		const char *lines = second == 1
		                            ? "drm-engine-render: 0 ns\ndrm-resident-local0: 4 MiB"
		                            : "drm-engine-render: 300000000 ns\ndrm-resident-local0: 4 MiB";

		take(&clients, second, 30, 1, lines);
		take(&clients, second, 10, 1, lines);
		take(&clients, second, 10, 1, lines);
		take(&clients, second, 20, 1, lines);
		take(&clients, second, 10, 2, lines);
		drm_clients_finish(&clients);
		assert_int_equal(clients.use_count, 1);
		assert_int_equal(clients.uses[0].pid, 10);
		assert_near(clients.uses[0].memory_bytes, 8 * MIB, 0);
		assert_int_equal(!!isnan(clients.uses[0].busy_ratio[ENGINE_RENDER]), second == 1);
	}
	assert_near(clients.uses[0].busy_ratio[ENGINE_RENDER], 0.6, 1e-6);
	assert_true(isnan(clients.uses[0].busy_ratio[ENGINE_VIDEO]));
	assert_near(clients.engines[0].load, 0.6, 1e-6);

	drm_clients_finish(&clients);
	assert_int_equal(clients.use_count + clients.by_id.count, 0);
	assert_near(clients.engines[0].load, 0, 0);
	drm_clients_clear(&clients);
}

static double load_after(struct drm_clients *clients, int second, const char *lines)
{
	take(clients, second, 10, 1, lines);
	drm_clients_finish(clients);
	return clients->uses[0].busy_ratio[ENGINE_VIDEO];
}

static void cycles_are_measured_against_total_cycles_and_capacity(void **state)
{
	struct drm_clients clients = { 0 };

	load_after(&clients, 1,
	           "drm-cycles-vcs: 100\ndrm-total-cycles-vcs: 5000\ndrm-engine-capacity-vcs: 2");
	assert_near(load_after(&clients, 9,
	                       "drm-cycles-vcs: 600\ndrm-total-cycles-vcs: 6000\ndrm-engine-capacity-vcs: 2"),
	            0.25, 1e-6);
	assert_true(isnan(load_after(&clients, 10, "drm-cycles-vcs: 700\ndrm-total-cycles-vcs: 10")));
	drm_clients_clear(&clients);
}

static void counter_that_steps_back_is_not_counted_twice(void **state)
{
	struct drm_clients clients = { 0 };

	load_after(&clients, 1, "drm-engine-video: 900000000 ns");
	assert_near(load_after(&clients, 2, "drm-engine-video: 400000000 ns"), 0, 0);
	assert_near(load_after(&clients, 3, "drm-engine-video: 1000000000 ns"), 0.1, 1e-6);
	drm_clients_clear(&clients);
}

static void counter_that_leaps_or_restarts_leaves_a_gap(void **state)
{
	struct drm_clients clients = { .states_capacity = true };

	load_after(&clients, 1, "drm-engine-video: 0 ns");
	assert_true(isnan(load_after(&clients, 2, "drm-engine-video: 60000000000 ns")));
	assert_int_equal(clients.engines[0].reason, STATE_IMPOSSIBLE);
	assert_true(isnan(load_after(&clients, 3, "drm-engine-video: 100000000 ns")));
	assert_int_equal(clients.engines[0].reason, STATE_RESET);
	assert_near(load_after(&clients, 4, "drm-engine-video: 300000000 ns"), 0.2, 1e-6);
	drm_clients_clear(&clients);
}

static void queues_that_count_side_by_side_make_a_full_load(void **state)
{
	struct drm_clients clients = { 0 };

	load_after(&clients, 1, "drm-engine-dec: 0 ns");
	assert_near(
		load_after(&clients, 2, "drm-engine-dec: 3000000000 ns\ndrm-memory-vram: 9999999999999 MiB"),
		1, 0);
	assert_true(isnan(clients.uses[0].memory_bytes));
	drm_clients_clear(&clients);
}

static void doubt_hides_only_a_load_that_seems_idle(void **state)
{
	struct drm_clients clients = { 0 };

	load_after(&clients, 1, "drm-engine-video: 0 ns\ndrm-engine-render: 0 ns");
	load_after(&clients, 2, "drm-engine-video: 500000000 ns\ndrm-engine-render: 0 ns");
	drm_clients_doubt(&clients, ENGINE_VIDEO);
	drm_clients_doubt(&clients, ENGINE_RENDER);
	assert_near(clients.uses[0].busy_ratio[ENGINE_VIDEO], 0.5, 1e-6);
	assert_true(isnan(clients.uses[0].busy_ratio[ENGINE_RENDER]));
	assert_int_equal(clients.engines[1].reason, STATE_BUSY);
	drm_clients_clear(&clients);
}

static void engine_that_amdgpu_omitted_starts_from_zero(void **state)
{
	struct drm_clients clients = { .omits_unused_engines = true };

	load_after(&clients, 1, "drm-memory-vram: 1 MiB");
	assert_near(load_after(&clients, 2, "drm-engine-dec: 200000000 ns\ndrm-engine-enc: 500000000 ns"),
	            0.5, 1e-6);
	drm_clients_clear(&clients);
}

static void suspend_keeps_memory_and_leaves_a_gap(void **state)
{
	struct drm_clients clients = { .shares_memory = true };

	load_after(&clients, 1, "drm-engine-video: 0 ns");
	load_after(&clients, 2,
	           "drm-engine-video: 500000000 ns\ndrm-memory-vram: 1 MiB\ndrm-memory-gtt: 2 MiB");
	drm_clients_suspend(&clients);
	assert_near(clients.uses[0].busy_ratio[ENGINE_VIDEO], 0, 0);
	assert_near(clients.uses[0].memory_bytes, 3 * MIB, 0);
	assert_true(isnan(load_after(&clients, 60, "drm-engine-video: 600000000 ns")));
	drm_clients_clear(&clients);
}

static void clients_are_bounded(void **state)
{
	struct drm_clients clients = { 0 };

	for (unsigned id = 0; id < DRM_CLIENTS_MAX + 10; id++)
		take(&clients, 1, 10, id, "drm-resident-vram: 1 MiB");
	drm_clients_finish(&clients);
	assert_near(clients.uses[0].memory_bytes, DRM_CLIENTS_MAX * MIB, 0);
	drm_clients_clear(&clients);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernel_documentation_samples_decode),
		cmocka_unit_test(each_drivers_dialect_decodes),
		cmocka_unit_test(bad_lines_are_skipped),
		cmocka_unit_test(shared_client_counts_once_for_the_youngest_process),
		cmocka_unit_test(cycles_are_measured_against_total_cycles_and_capacity),
		cmocka_unit_test(counter_that_steps_back_is_not_counted_twice),
		cmocka_unit_test(counter_that_leaps_or_restarts_leaves_a_gap),
		cmocka_unit_test(queues_that_count_side_by_side_make_a_full_load),
		cmocka_unit_test(doubt_hides_only_a_load_that_seems_idle),
		cmocka_unit_test(engine_that_amdgpu_omitted_starts_from_zero),
		cmocka_unit_test(suspend_keeps_memory_and_leaves_a_gap),
		cmocka_unit_test(clients_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
