/* The store's tables, with tasks as the example. */
#include "common/tables/tasks.h"
#include "unit/random.h"
#include "unit/store_fixture.h"

#define ROW(...) ((union field[TASK_COLUMN_COUNT]){ __VA_ARGS__ })

struct bench {
	struct store *store;
	struct table_rows *tasks, *threads, *gpus;
	int64_t second;
};

static int set_up(void **state)
{
	struct bench *bench = *state = calloc(1, sizeof(*bench));

	bench->store = make_store(&usual_limits);
	assert_int_equal(store_add_table(bench->store, &table_tasks), 0);
	bench->tasks = &bench->store->tables->rows;
	bench->threads = bench->tasks->details;
	bench->gpus = bench->tasks->nested;
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct bench *bench = *state;

	store_free(bench->store);
	return 0;
}

static void put(struct table_rows *rows, const union field *row)
{
	assert_int_equal(table_rows_put(rows, NULL, row), 0);
}

static void next_second(struct bench *bench)
{
	bench->store->tables->fresh = true;
	store_close_tick(bench->store, START_MS + ++bench->second * 1000, 1000);
	FOREACH_TABLE(stored, bench->store)
		table_rows_begin(&stored->rows, NULL);
}

struct kept {
	struct bucket_counts counts;
	union field sums[COLUMNS_MAX], rows[96][COLUMNS_MAX];
};

static void read_bucket(const struct bench *bench, enum level level, int64_t index, struct kept *ret)
{
	const struct table_bucket *bucket = table_history_get(&bench->store->tables->history, level,
	                                                      START_MS / level_step_ms(level) + index);
	struct bucket_walk walk;

	assert_non_null(bucket);
	ret->counts = bucket->counts;
	walk = table_bucket_walk(bucket, &table_tasks, ret->sums);
	for (size_t i = 0; i < bucket->counts.rows; i++)
		assert_true(bucket_walk_next(&walk, ret->rows[i]));
}

static void map_agrees_with_an_array(void **state)
{
	static char present[512];
	struct map map = { 0 };
	uint64_t seed = 2;

	for (int step = 0; step < 200000; step++) {
		uint64_t key = random_below(&seed, sizeof(present));

		assert_ptr_equal(map_get(&map, key << 40), present[key] ? &present[key] : NULL);
		/* Phases of growing and of shrinking. */
		present[key] = (char)(random_below(&seed, 20) < (step / 5000 % 2 ? 1 : 18));
		if (present[key])
			assert_int_equal(map_put(&map, key << 40, &present[key]), 0);
		else
			map_remove(&map, key << 40);
	}
	map_clear(&map, NULL);
}

static void a_packed_row_reads_back_and_a_cut_one_is_refused(void **state)
{
	const union field *row =
		ROW([TASK_PID] = { 4194304 }, [TASK_NICE] = { -20 }, [TASK_RSS] = { 0x1p53 },
	            [TASK_PARENT] = { NAN }, [TASK_CPU] = { INFINITY }, [TASK_CPU_TOTAL] = { 1234567.000001 },
	            [TASK_NAME] = { .text = "a\xff" });
	uint64_t all = table_all_columns(&table_tasks);
	unsigned char packed[ROW_PACKED_MAX];
	size_t size = row_pack(&table_tasks, all, row, packed);
	union field back[TASK_COLUMN_COUNT];

	assert_int_equal(row_unpack(&table_tasks, all, packed, size, back), size);
	for (size_t i = 0; i < TASK_COLUMN_COUNT; i++)
		if (table_tasks.columns[i].type != COLUMN_TEXT && i != TASK_CPU)
			assert_int_equal(field_compare(&table_tasks.columns[i], row[i], back[i]), 0);
	assert_true(isnan(back[TASK_CPU].number));
	assert_string_equal(back[TASK_NAME].text, "a\xff");
	for (size_t cut = 0; cut < size; cut++)
		assert_int_equal(row_unpack(&table_tasks, all, packed, cut, back), -EBADMSG);
}

static void rates_last_one_second_and_the_dead_are_shown_once(void **state)
{
	struct bench *bench = *state;
	union field row[TASK_COLUMN_COUNT];

	put(bench->tasks, ROW([TASK_PID] = { 1 }, [TASK_CPU] = { 1 }));
	put(bench->tasks, ROW([TASK_PID] = { 2 }, [TASK_RSS] = { 4096 }));
	for (int tid = 2; tid < 10; tid++)
		put(bench->threads, ROW([TASK_PID] = { 2 }, [TASK_TID] = { 2 + tid % 3 }));
	table_rows_remove(bench->tasks, ROW([TASK_PID] = { 2 }));
	assert_int_equal(bench->tasks->by_key.count + bench->threads->by_key.count, 5);
	next_second(bench);
	assert_int_equal(bench->tasks->by_key.count + bench->threads->by_key.count +
	                         bench->threads->by_parent.count,
	                 1);
	assert_near(bench->tasks->sums[TASK_RSS].number, 0, 0);
	table_rows_read(bench->tasks, map_next(&bench->tasks->by_key, &(size_t){ 0 }), row);
	assert_near(row[TASK_CPU].number, 0, 0);
}

static void put_gpu_use(struct bench *bench, const char *gpu, double busy_ratio)
{
	put(bench->gpus,
	    (union field[GPU_USE_COLUMN_COUNT]){
		    { 9 }, { 100 }, { .text = gpu }, { 1000 }, [GPU_USE_COPY] = { busy_ratio } });
}

static void a_process_that_only_its_gpus_work_for_is_in_the_history(void **state)
{
	struct bench *bench = *state;
	struct kept kept;

	put(bench->tasks, ROW([TASK_PID] = { 9 }, [TASK_START] = { 100 }));
	next_second(bench);
	put_gpu_use(bench, "b", 0.75);
	put_gpu_use(bench, "a", 0.25);
	next_second(bench);
	read_bucket(bench, LEVEL_SECONDS, 1, &kept);
	assert_int_equal(kept.counts.rows, 1);
	assert_near(kept.rows[0][TASK_GPU_BUSY].number, 0.75, 0);
	assert_near(kept.rows[0][TASK_GPU_MEMORY].number, 2000, 0);
	assert_int_equal(bench->gpus->by_key.count, 0);
}

static void reused_pid_gets_nothing_of_the_earlier_owner(void **state)
{
	const union field *earlier =
		ROW([TASK_PID] = { 9 }, [TASK_UID] = { 1 }, [TASK_START] = { 100 }, [TASK_CPU] = { 1 });
	const union field *later =
		ROW([TASK_PID] = { 9 }, [TASK_UID] = { 2 }, [TASK_START] = { 200 }, [TASK_CPU] = { 0.25 });
	struct bench *bench = *state;
	struct kept kept;

	put(bench->tasks, earlier);
	put(bench->threads, earlier);
	next_second(bench);
	table_rows_remove(bench->tasks, earlier);
	put(bench->tasks, later);
	put_gpu_use(bench, "a", 1);
	assert_null(table_rows_first_child(bench->gpus, later));
	assert_null(table_rows_first_child(bench->threads, later));
	while (bench->second < 10)
		next_second(bench);
	read_bucket(bench, LEVEL_TENS, 0, &kept);
	assert_int_equal(kept.counts.rows, 2);
	assert_near(kept.rows[1][TASK_UID].number, 2, 0);
	assert_near(kept.rows[1][TASK_CPU].number, 0.025, 1e-8);
	assert_true(isnan(kept.rows[1][TASK_GPU_MEMORY].number));
}

static void a_process_that_changed_hands_is_nobodys(void **state)
{
	struct bench *bench = *state;
	struct kept kept;

	while (bench->second < 10) {
		put(bench->tasks,
		    ROW([TASK_PID] = { 9 }, [TASK_UID] = { bench->second > 3 }, [TASK_CPU] = { 1 }));
		next_second(bench);
	}
	read_bucket(bench, LEVEL_TENS, 0, &kept);
	assert_near(kept.rows[0][TASK_GUARDED].number, 1, 0);
}

static void history_keeps_the_busiest_of_each_user_and_the_sum_of_all(void **state)
{
	struct bench *bench = *state;
	struct kept kept;

	for (int pid = 1; pid <= 100; pid++)
		put(bench->tasks, ROW([TASK_PID] = { pid }, [TASK_UID] = { pid > 1 }, [TASK_CPU] = { pid }));
	next_second(bench);
	assert_int_equal(store_set_limits(bench->store, &(struct ring_limits){ { 2, 3, 4, 4 }, 1 << 20 }), 0);
	read_bucket(bench, LEVEL_SECONDS, 0, &kept);
	assert_int_equal(kept.counts.rows, table_tasks.kept_per_owner + 1);
	assert_int_equal(kept.counts.population, 100);
	assert_near(kept.rows[0][TASK_PID].number, 100, 0);
	assert_near(kept.rows[table_tasks.kept_per_owner][TASK_PID].number, 1, 0);
	assert_near(kept.sums[TASK_CPU].number, 5050, 0);
}

static void a_late_hog_and_a_quiet_user_outlast_any_crowd(void **state)
{
	const int crowd = 3 * FOLLOWED_MAX;
	struct bench *bench = *state;
	struct kept kept;

	while (bench->second < 10) {
		put(bench->tasks, ROW([TASK_PID] = { 1 }, [TASK_UID] = { 7 }, [TASK_CPU] = { 1e-6 }));
		for (int pid = 2; pid < crowd; pid++)
			put(bench->tasks, ROW([TASK_PID] = { pid }, [TASK_CPU] = { 1e-4 }));
		if (bench->second >= 4)
			put(bench->tasks, ROW([TASK_PID] = { crowd }, [TASK_CPU] = { 8 }));
		next_second(bench);
	}
	for (enum level level = LEVEL_SECONDS; level <= LEVEL_TENS; level++) {
		read_bucket(bench, level, level == LEVEL_SECONDS ? 5 : 0, &kept);
		assert_near(kept.rows[0][TASK_PID].number, crowd, 0);
		assert_near(kept.rows[0][TASK_CPU].number, level == LEVEL_SECONDS ? 8 : 4.8, 1e-6);
		assert_near(kept.rows[kept.counts.rows - 1][TASK_UID].number, 7, 0);
		assert_near(kept.rows[kept.counts.rows - 1][TASK_CPU].number, 1e-6, 1e-12);
	}
}

static bool keeps(const struct kept *kept, int pid)
{
	for (size_t i = 0; i < kept->counts.rows; i++)
		if (kept->rows[i][TASK_PID].number == pid)
			return true;
	return false;
}

static void history_keeps_the_top_of_every_ranking_and_of_every_container(void **state)
{
	struct bench *bench = *state;
	struct kept kept;

	for (int pid = 100; pid < 200; pid++)
		put(bench->tasks, ROW([TASK_PID] = { pid }, [TASK_CPU] = { pid }, [TASK_WAIT] = { 1 }));
	put(bench->tasks, ROW([TASK_PID] = { 1 }, [TASK_WAIT] = { 2 }));
	put(bench->tasks, ROW([TASK_PID] = { 2 }, [TASK_DISK_WRITE] = { 1 }));
	put(bench->tasks, ROW([TASK_PID] = { 3 }, [TASK_RSS_PEAK] = { 1 }));
	put(bench->tasks,
	    ROW([TASK_PID] = { 4 }, [TASK_CPU] = { 0.01 }, [TASK_PLACE] = { .text = "a:1:0 " }));
	put(bench->tasks, ROW([TASK_PID] = { 5 }, [TASK_CPU] = { 0.01 }));
	put(bench->tasks, ROW([TASK_PID] = { 9 }, [TASK_START] = { 100 }));
	put_gpu_use(bench, "a", 0);
	next_second(bench);
	read_bucket(bench, LEVEL_SECONDS, 0, &kept);
	assert_true(keeps(&kept, 199) && keeps(&kept, 1) && keeps(&kept, 2) && keeps(&kept, 3) &&
	            keeps(&kept, 4) && keeps(&kept, 9));
	assert_false(keeps(&kept, 5));
}

static void the_largest_sleepers_stay_and_the_next_move_up(void **state)
{
	struct bench *bench = *state;
	struct kept kept;

	for (int pid = 1; pid <= 100; pid++)
		put(bench->tasks, ROW([TASK_PID] = { pid }, [TASK_RSS_PEAK] = { pid }));
	while (bench->second < 130)
		next_second(bench);
	read_bucket(bench, LEVEL_MINUTES, 1, &kept);
	assert_int_equal(kept.counts.rows, table_tasks.kept_per_owner);
	assert_true(keeps(&kept, 100) && keeps(&kept, 95));

	table_rows_remove(bench->tasks, ROW([TASK_PID] = { 100 }));
	put(bench->tasks, ROW([TASK_PID] = { 99 }, [TASK_RSS_PEAK] = { 1 }));
	put(bench->tasks, ROW([TASK_PID] = { 7 }, [TASK_RSS_PEAK] = { 1000 }));
	next_second(bench);
	read_bucket(bench, LEVEL_SECONDS, 130, &kept);
	assert_true(keeps(&kept, 7) && keeps(&kept, 94));
	assert_false(keeps(&kept, 100) || keeps(&kept, 99));
}

static void a_table_has_a_bound(void **state)
{
	struct table small = table_tasks;
	struct table_rows rows = { &small };

	small.rows_max = 100;
	for (int pid = 1; pid <= 100; pid++)
		put(&rows, ROW([TASK_PID] = { pid }));
	table_rows_begin(&rows, NULL);
	assert_int_equal(table_rows_put(&rows, NULL, ROW([TASK_PID] = { 101 })), -ENOSPC);
	put(&rows, ROW([TASK_PID] = { 1 }));
	table_rows_destroy(&rows);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(a_packed_row_reads_back_and_a_cut_one_is_refused),
		TEST(rates_last_one_second_and_the_dead_are_shown_once),
		TEST(a_process_that_only_its_gpus_work_for_is_in_the_history),
		TEST(reused_pid_gets_nothing_of_the_earlier_owner),
		TEST(a_process_that_changed_hands_is_nobodys),
		TEST(history_keeps_the_busiest_of_each_user_and_the_sum_of_all),
		TEST(a_late_hog_and_a_quiet_user_outlast_any_crowd),
		TEST(history_keeps_the_top_of_every_ranking_and_of_every_container),
		TEST(the_largest_sleepers_stay_and_the_next_move_up),
		cmocka_unit_test(a_table_has_a_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
