#include "unit/unit.h"

#include "base/clock.h"
#include "sources/lane.h"

#include <errno.h>
#include <semaphore.h>

struct call {
	sem_t answer, released;
	int runs;
};

static void wait_for_answer(void *data)
{
	struct call *call = data;

	sem_wait(&call->answer);
	call->runs++;
}

static void note_release(void *data)
{
	sem_post(&((struct call *)data)->released);
}

static struct lane *lane_for(const char *name, struct call *call)
{
	static const struct lane_job job = { wait_for_answer, note_release };

	sem_init(&call->answer, 0, 0);
	sem_init(&call->released, 0, 0);
	call->runs = 0;
	return lane_new(name, &job, call);
}

static void hung_job_holds_up_no_other(void **state)
{
	struct call hung, sound;
	struct lane *first = lane_for("first", &hung), *second = lane_for("second", &sound);

	assert_int_equal(lane_start(first), 0);
	for (int run = 1; run <= 3; run++) {
		assert_int_equal(lane_start(second), 0);
		sem_post(&sound.answer);
		assert_true(lane_wait(second, INT64_MAX));
		assert_int_equal(sound.runs, run);
	}
	assert_false(lane_wait(first, clock_now_ns(CLOCK_MONOTONIC) + 5 * NS_PER_MS));
	assert_true(lane_duration_ns(first) >= 5 * NS_PER_MS);

	sem_post(&hung.answer);
	assert_true(lane_wait(first, INT64_MAX));
	lane_free(first);
	lane_free(second);
	assert_int_equal(sem_trywait(&hung.released), 0);
}

static void abandoned_job_keeps_its_data_and_gets_no_twin(void **state)
{
	static struct call hung, next;
	struct lane *lane = lane_for("device", &hung);

	assert_int_equal(lane_start(lane), 0);
	lane_free(lane);
	assert_int_equal(sem_trywait(&hung.released), -1);
	lane = lane_for("device", &next);
	assert_int_equal(lane_start(lane), -EBUSY);

	sem_post(&hung.answer);
	sem_wait(&hung.released);
	assert_int_equal(lane_start(lane), 0);
	sem_post(&next.answer);
	assert_true(lane_wait(lane, INT64_MAX));
	lane_free(lane);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hung_job_holds_up_no_other),
		cmocka_unit_test(abandoned_job_keeps_its_data_and_gets_no_twin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
