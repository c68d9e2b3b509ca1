#include "unit/random.h"
#include "unit/unit.h"

#include <math.h>
#include <string.h>

#include "recording/notes.h"
#include "recording/points.h"

#include <hwmond/cleanup.h>

#define POINTS 20000
#define NOTES 3000
#define AUTO_STORAGE __attribute__((cleanup(storage_free)))
#define AUTO_POINTS __attribute__((cleanup(points_free)))

/* Mostly as the daemon writes them, and now and then any double. */
static double random_number(uint64_t *seed, double last)
{
	static const double odd[] = { NAN, 0, -1.5, 1e-300, 1e300, 0x1p53, 0x1p52 - 1, 1.0 / 3, 1.234567e-9 };
	uint64_t choice = random_below(seed, 10);
	char text[32];

	if (choice < 2)
		return choice == 0 ? last : odd[random_below(seed, ARRAY_SIZE(odd))];
	snprintf(text, sizeof(text), "%de%d", (int)random_below(seed, 10000000),
	         (int)random_below(seed, 20) - 13);
	return strtod(text, NULL);
}

static struct point random_point(uint64_t *seed, struct point point)
{
	if (random_below(seed, 50) == 0)
		point.interval_ms = 1 + (uint32_t)random_below(seed, UINT32_MAX / 2);
	if (random_below(seed, 20) == 0) {
		point.coverage = (float)random_below(seed, 1001) / 1000;
		point.reason = (uint8_t)random_below(seed, 128);
		point.estimate = random_below(seed, 2);
	}
	point.at.tick += random_below(seed, 30) ? 1 : 1 + (int64_t)random_below(seed, 100000);
	point.at.end_ms += random_below(seed, 5) ? point.interval_ms : (int64_t)random_below(seed, 2) * 77;
	point.min = point.max = point.value = random_number(seed, point.value);
	if (!isnan(point.value) && random_below(seed, 3) == 0) {
		point.min = random_number(seed, point.value);
		point.max = random_number(seed, point.value);
	}
	return point;
}

static void assert_same_number(double a, double b)
{
	assert_true(a == b || (isnan(a) && isnan(b)));
}

static void assert_same_point(const struct point *found, const struct point *added)
{
	assert_non_null(found);
	assert_memory_equal(&found->at, &added->at, sizeof(found->at));
	assert_same_number(found->value, added->value);
	assert_same_number(found->min, added->min);
	assert_same_number(found->max, added->max);
	assert_same_number(found->coverage, added->coverage);
	assert_int_equal(found->interval_ms, added->interval_ms);
	assert_int_equal(found->reason, added->reason);
	assert_int_equal(found->estimate, added->estimate);
}

static void check_points(struct storage *storage)
{
	AUTO_FREE struct point *added = calloc(POINTS, sizeof(*added));
	struct point point = { { 1000, -1 }, .interval_ms = 1000, .coverage = 1 };
	AUTO_POINTS struct points points = { 0 };
	uint64_t seed = 1;

	for (size_t i = 0; i < POINTS; i++) {
		added[i] = point = random_point(&seed, point);
		points_add(&points, storage, &point);
	}
	points_finish(&points, storage);
	assert_same_point(points_seek(&points, storage, (struct moment){ 0 }), added);
	for (size_t i = 1; i < POINTS; i++)
		assert_same_point(points_next(&points, storage), &added[i]);
	assert_null(points_next(&points, storage));
	assert_null(points_seek(&points, storage, (struct moment){ point.at.end_ms + 1 }));
	for (size_t round = 0, i = 0; round < 5000; round++) {
		i = (i + (round % 4 ? random_below(&seed, 3) : random_below(&seed, POINTS))) % POINTS;
		assert_same_point(points_seek(&points, storage, (struct moment){ .tick = added[i].at.tick }),
		                  &added[i]);
		while (i > 0 && added[i - 1].at.end_ms == added[i].at.end_ms)
			i--;
		assert_same_point(points_seek(&points, storage, (struct moment){ added[i].at.end_ms }),
		                  &added[i]);
	}
}

static void points_come_back_exactly_from_memory_and_file(void **state)
{
	AUTO_STORAGE struct storage storage = { .memory_max = 30000 };

	check_points(&storage);
	assert_in_range(storage.memory_size, 20000, 30000);
	assert_true(storage.file_size > 100000 && storage.error == 0);
}

static void without_a_temporary_file_nothing_that_was_added_is_lost(void **state)
{
	AUTO_STORAGE struct storage storage = { .memory_max = 30000 };

	setenv("TMPDIR", "/dev/null/none", true);
	check_points(&storage);
	unsetenv("TMPDIR");
	assert_int_equal(storage.error, -ENOTDIR);
}

static void a_day_of_seven_digits_takes_five_bytes_a_second_and_keeps_its_total(void **state)
{
	AUTO_STORAGE struct storage storage = { .memory_max = SIZE_MAX };
	AUTO_POINTS struct points points = { 0 };
	double total = 0;
	uint64_t seed = 1;

	for (int64_t second = 0; second < 86400; second++) {
		double value = (double)random_below(&seed, 10000000) / 1e7;

		total += value;
		points_add(&points, &storage,
		           &(struct point){ { (second + 1) * 1000, second }, value, value, value, 1000, 1 });
	}
	points_finish(&points, &storage);
	assert_true(storage.memory_size < 5 * 86400 && storage.index_bytes < 16384);
	assert_near(points_seek(&points, &storage, (struct moment){ .tick = 86399 })->total, total, 1e-6);
}

static struct span note_number(char text[static 1024], size_t number)
{
	return (struct span){ text, (size_t)snprintf(text, 1024, "{\"n\":%zu%*s}", number,
		                                     (int)(number % 997), "") };
}

static void notes_come_back_from_every_batch(void **state)
{
	AUTO_STORAGE struct storage storage = { .memory_max = 0 };
	__attribute__((cleanup(notes_free))) struct notes notes = { 0 };
	char text[1024];

	for (size_t i = 0; i < NOTES; i++)
		notes_add(&notes, &storage, (int64_t)i * 1000, 1000, note_number(text, i));
	assert_true(notes.batch_count >= 2 && notes.open_size > 0 && storage.file_size > 0);
	for (size_t i = NOTES; i-- > 0;) {
		struct span found = notes_text_at(&notes, &storage, (int64_t)i * 1000 + 999);

		assert_int_equal(found.size, note_number(text, i).size);
		assert_memory_equal(found.text, text, found.size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(points_come_back_exactly_from_memory_and_file),
		cmocka_unit_test(without_a_temporary_file_nothing_that_was_added_is_lost),
		cmocka_unit_test(a_day_of_seven_digits_takes_five_bytes_a_second_and_keeps_its_total),
		cmocka_unit_test(notes_come_back_from_every_batch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
