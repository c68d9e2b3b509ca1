#include "server/methods/bites.h"
#include "unit/unit.h"

static const char disks[] = "disks", source[] = "system";

static void bite(struct bites *bites, int64_t second, uint64_t count)
{
	bites_note(bites, &(struct query_cap){ { disks, .count = count }, source },
	           (struct query_window){ (second + 1) * 1000, 1000 });
}

static uint64_t lacking(const struct bites *bites, int64_t since, int64_t until)
{
	struct query_cap caps[QUERY_CAPS_MAX];

	return bites_during(bites, &(struct query_span){ since * 1000, until * 1000 }, caps)
	               ? caps->left_out.count
	               : 0;
}

static void a_window_gets_the_most_that_was_left_out_in_it(void **state)
{
	static struct bites bites;

	for (int second = 100; second < 200; second++)
		bite(&bites, second, second < 150 ? 7 : 3);
	bite(&bites, 300, 1);
	assert_int_equal(lacking(&bites, 0, 100), 0);
	assert_int_equal(lacking(&bites, 149, 400), 7);
	assert_int_equal(lacking(&bites, 150, 400), 3);
	assert_int_equal(lacking(&bites, 200, 300), 0);
}

static void many_bites_blur_the_oldest_and_lose_none(void **state)
{
	static struct bites bites;

	for (int second = 10; second <= 1000; second += 10)
		bite(&bites, second, second);
	for (int second = 10; second <= 1000; second += 10)
		assert_true(lacking(&bites, second, second + 1) >= (uint64_t)second);
	assert_int_equal(lacking(&bites, 990, 1000), 990);
	assert_int_equal(lacking(&bites, 991, 1000), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_window_gets_the_most_that_was_left_out_in_it),
		cmocka_unit_test(many_bites_blur_the_oldest_and_lose_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
