#include "archive/archiver.h"
#include "archive/format.h"
#include "archive/restore.h"
#include "archive/saver.h"
#include "base/file.h"
#include "common/tables/tasks.h"
#include "sources/registry.h"
#include "unit/random.h"
#include "unit/store_fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* A store, its saver and a real archiver process, on a simulated clock. */
struct rig {
	char path[32];
	int directory_fd;
	sd_event *event;
	struct store *store;
	struct saver saver;
	pid_t archiver;
	unsigned set_aside;
};

static double value_at(int id, int64_t second)
{
	return (double)(id * 1000003 + second * 7919 % 10007);
}

static void on_bucket(void *user, enum level level, int64_t bucket, bool recorded)
{
	struct rig *rig = user;

	if (level != LEVEL_MINUTES || !recorded)
		return;
	saver_save_minute(&rig->saver, bucket);
	while (rig->saver.unanswered > 0)
		assert_true(sd_event_run(rig->event, UINT64_MAX) >= 0);
}

static void restore(struct rig *rig, const struct ring_limits *limits)
{
	store_free(rig->store);
	rig->store = make_store(limits);
	store_add_table(rig->store, &table_tasks);
	rig->set_aside = restore_directory(rig->store, rig->directory_fd);
}

static void start_archiver(struct rig *rig, rlim_t file_size_max)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	rig->archiver = fork();
	if (rig->archiver == 0) {
		close(pair[0]);
		signal(SIGXFSZ, SIG_IGN);
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ file_size_max, RLIM_INFINITY });
		_exit(-archiver_run(pair[1], rig->directory_fd));
	}
	close(pair[1]);
	assert_int_equal(saver_attach(&rig->saver, rig->event, pair[0]) < 0, false);
}

static void start(struct rig *rig, const struct ring_limits *limits, rlim_t file_size_max)
{
	restore(rig, limits);
	rig->store->on_bucket = on_bucket;
	rig->store->user = rig;
	rig->saver = (struct saver){ rig->store, .fd = -1 };
	start_archiver(rig, file_size_max);
}

static void end(struct rig *rig)
{
	saver_detach(&rig->saver);
	assert_int_equal(waitpid(rig->archiver, NULL, 0), rig->archiver);
}

static void run(struct rig *rig, int series_count, int64_t first_second, int64_t last_second)
{
	union field row[TASK_COLUMN_COUNT] = { [TASK_PID] = { 77 },
		                               [TASK_UID] = { 1000 },
		                               [TASK_NAME] = { .text = "job" },
		                               [TASK_CPU] = { 0.5 } };

	assert_int_equal(table_rows_put(&rig->store->tables->rows, NULL, row), 0);
	for (int64_t second = first_second; second <= last_second; second++) {
		for (int id = 0; id < series_count; id++)
			series_add(live_series(rig->store, RATE, id), value_at(id, second), 1, 1, 1000);
		rig->store->tables->fresh = true;
		store_close_tick(rig->store, START_MS + second * 1000, 1000);
	}
}

static union field busiest_task(const struct rig *rig, enum level level, int64_t number,
                                enum task_column column)
{
	const struct table_bucket *bucket = table_history_get(&rig->store->tables->history, level, number);
	union field row[COLUMNS_MAX];
	struct bucket_walk walk;

	assert_non_null(bucket);
	walk = table_bucket_walk(bucket, &table_tasks, row);
	assert_true(bucket_walk_next(&walk, row));
	return row[column];
}

/* Every value that the level has is right. Returns how many buckets have one. */
static int check_level(struct rig *rig, int id, enum level level, int64_t last_second)
{
	int64_t seconds = level_step_ms(level) / 1000;
	int found = 0;

	for (int64_t first = 0; first + seconds <= last_second; first += seconds) {
		struct reading reading = read_at(rig->store, live_series(rig->store, RATE, id), level,
		                                 START_MS + first * 1000, seconds * 1000);
		double sum = 0;

		for (int64_t second = first + 1; second <= first + seconds; second++)
			sum += value_at(id, second);
		if (reading.reason == STATE_RUNNING)
			assert_near(reading.value, sum / (double)seconds, 1e-6 * sum);
		found += reading.reason == STATE_RUNNING;
	}
	return found;
}

static void remove_files(struct rig *rig)
{
	AUTO(closedir) DIR *dir = file_list(rig->directory_fd, ".");

	FOREACH_DIRENT(entry, dir)
		unlinkat(rig->directory_fd, entry->d_name, 0);
}

static int set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));

	snprintf(rig->path, sizeof(rig->path), "/tmp/hwmond-test-XXXXXX");
	rig->directory_fd = open(mkdtemp(rig->path), O_RDONLY | O_DIRECTORY);
	return sd_event_new(&rig->event) < 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct rig *rig = *state;

	remove_files(rig);
	close(rig->directory_fd);
	store_free(rig->store);
	sd_event_unref(rig->event);
	return rmdir(rig->path);
}

static void clean_stop_loses_nothing_not_even_the_unfinished_minute(void **state)
{
	struct rig *rig = *state;

	start(rig, &usual_limits, RLIM_INFINITY);
	run(rig, 70, 1, 145);
	assert_int_equal(saver_save_recent(&rig->saver), 0);
	end(rig);
	start(rig, &usual_limits, RLIM_INFINITY);
	run(rig, 70, 146, 181);
	end(rig);

	assert_int_equal(rig->set_aside, 0);
	assert_int_equal(check_level(rig, 69, LEVEL_SECONDS, 181), 181);
	assert_int_equal(check_level(rig, 69, LEVEL_TENS, 181), 18);
	assert_int_equal(check_level(rig, 0, LEVEL_MINUTES, 181), 3);
	assert_string_equal(busiest_task(rig, LEVEL_SECONDS, START_MS / 1000 + 5, TASK_NAME).text, "job");
}

static void the_minute_of_a_restart_has_the_tasks_from_before_it(void **state)
{
	union field other[TASK_COLUMN_COUNT] = { [TASK_PID] = { 78 }, [TASK_CPU] = { 0.25 } };
	struct rig *rig = *state;

	start(rig, &usual_limits, RLIM_INFINITY);
	run(rig, 1, 1, 45);
	assert_int_equal(saver_save_recent(&rig->saver), 0);
	end(rig);
	start(rig, &usual_limits, RLIM_INFINITY);
	assert_int_equal(table_rows_put(&rig->store->tables->rows, NULL, other), 0);
	for (int64_t second = 46; second <= 60; second++) {
		rig->store->tables->fresh = true;
		store_close_tick(rig->store, START_MS + second * 1000, 1000);
	}
	end(rig);
	restore(rig, &usual_limits);
	assert_near(busiest_task(rig, LEVEL_MINUTES, START_MS / 60000, TASK_CPU).number, 0.5 * 45 / 60, 1e-6);
}

static void crash_costs_only_the_unfinished_minute(void **state)
{
	struct rig *rig = *state;

	start(rig, &usual_limits, RLIM_INFINITY);
	run(rig, 3, 1, 3725);
	end(rig);
	restore(rig, &usual_limits);
	assert_int_equal(check_level(rig, 2, LEVEL_MINUTES, 3725), 62);
	assert_int_equal(check_level(rig, 2, LEVEL_SECONDS, 3725), 0);
	assert_near(busiest_task(rig, LEVEL_MINUTES, START_MS / 60000, TASK_CPU).number, 0.5, 1e-6);
}

static void expired_files_go_and_shorter_settings_keep_the_newest(void **state)
{
	struct rig *rig = *state;

	start(rig, &(struct ring_limits){ { 10, 60, 10, 30 }, 1 << 30 }, RLIM_INFINITY);
	run(rig, 1, 1, 7260);
	end(rig);
	assert_false(file_exists(rig->directory_fd, MINUTES_FILE, (long long)(START_MS / 60000)));
	restore(rig, &(struct ring_limits){ { 10, 60, 10, 10 }, 1 << 30 });
	assert_int_equal(check_level(rig, 0, LEVEL_MINUTES, 7260), 10);
}

static void changed_metrics_keep_what_still_applies(void **state)
{
	struct metric changed[] = { test_metrics[PEAK], test_metrics[RATE], test_metrics[SIZE] };
	struct rig *rig = *state;

	start(rig, &usual_limits, RLIM_INFINITY);
	for (int metric = SIZE; metric <= PEAK; metric++)
		series_add(live_series(rig->store, metric, 0), 5, 1, 1, 1000);
	run(rig, 1, 2, 120);
	end(rig);

	changed[0].kind = METRIC_GAUGE;
	changed[2].labels[0] = "node";
	store_free(rig->store);
	rig->store = store_new(&usual_limits);
	store_add_source(rig->store, &(struct source){ "test", .metrics = changed, .metric_count = 3 });
	assert_int_equal(restore_directory(rig->store, rig->directory_fd), 0);
	assert_int_equal(rig->store->series_count, 1);
	assert_int_equal(
		read_at(rig->store, rig->store->families[1].series[0], LEVEL_MINUTES, START_MS + 60000, 60000)
			.reason,
		STATE_RUNNING);
}

static size_t read_file(const struct rig *rig, const char *name, char *bytes, size_t size)
{
	AUTO_CLOSE int fd = file_open(rig->directory_fd, O_RDONLY, "%s", name);
	ssize_t got = read(fd, bytes, size);

	assert_in_range(got, 1, size - 1);
	return got;
}

static enum file_verdict restore_bytes(struct rig *rig, const char *bytes, size_t size, bool recent)
{
	enum file_verdict verdict;

	store_free(rig->store);
	rig->store = make_store(&(struct ring_limits){ { 2, 200, 20, 4 }, 1 << 30 });
	verdict = restore_file(rig->store, bytes, size, recent, &(size_t){ 0 });
	check_level(rig, 1, recent ? LEVEL_SECONDS : LEVEL_MINUTES, 180);
	return verdict;
}

static void cut_or_corrupted_files_never_give_a_wrong_value(void **state)
{
	static char minutes[8192], recent[131072];
	struct rig *rig = *state;
	size_t minutes_size, recent_size, damaged = 0;
	uint64_t seed = 5;

	start(rig, &usual_limits, RLIM_INFINITY);
	run(rig, 2, 1, 180);
	assert_int_equal(saver_save_recent(&rig->saver), 0);
	end(rig);
	minutes_size = read_file(rig, "minutes-0030000000.hwh", minutes, sizeof(minutes));
	recent_size = read_file(rig, RECENT_FILE, recent, sizeof(recent));

	for (size_t size = 0; size < minutes_size; size += 3)
		assert_int_equal(restore_bytes(rig, minutes, size, false), FILE_SOUND);
	for (size_t at = 0; at < minutes_size; at += 2) {
		minutes[at] ^= (char)(1 << at % 7);
		damaged += restore_bytes(rig, minutes, minutes_size, false) != FILE_SOUND;
		minutes[at] ^= (char)(1 << at % 7);
	}
	/* zstd has a few bits that mean nothing. */
	assert_true(damaged > minutes_size / 2 * 9 / 10);
	for (int i = 0; i < 40; i++) {
		size_t at = random_below(&seed, recent_size);

		assert_int_equal(restore_bytes(rig, recent, at, true), FILE_DAMAGED);
		recent[at] ^= 0x10;
		restore_bytes(rig, recent, recent_size, true);
		recent[at] ^= 0x10;
	}
	assert_int_equal(restore_bytes(rig, minutes, minutes_size + 500, false), FILE_SOUND);
	assert_int_equal(check_level(rig, 1, LEVEL_MINUTES, 180), 3);
}

static void minutes_before_the_damage_outlive_a_second_restart(void **state)
{
	struct rig *rig = *state;
	AUTO_CLOSE int fd = -1;

	start(rig, &usual_limits, RLIM_INFINITY);
	run(rig, 2, 1, 600);
	end(rig);
	fd = openat(rig->directory_fd, "minutes-0030000000.hwh", O_WRONLY);
	assert_int_equal(pwrite(fd, "damage", 6, lseek(fd, 0, SEEK_END) - 20), 6);
	for (unsigned restart = 0; restart < 2; restart++) {
		restore(rig, &usual_limits);
		assert_int_equal(rig->set_aside, restart == 0);
		assert_int_equal(check_level(rig, 1, LEVEL_MINUTES, 600), 9);
	}
}

static void churn_in_the_files_does_not_shorten_the_history(void **state)
{
	const struct ring_limits limits = { { 2, 60, 6, 40 }, 108 * 24 * 3000 };
	struct rig *rig = *state;

	start(rig, &limits, RLIM_INFINITY);
	for (int minute = 0; minute < 40; minute++) {
		for (int id = 0; id < 300; id++) {
			struct series *brief = live_series(rig->store, SIZE, minute * 300 + id);

			series_add(brief, 1, 1, 1, 1000);
			brief->gap_reason = NULL;
		}
		run(rig, 1, minute * 60 + 1, minute * 60 + 60);
		store_prune(rig->store);
	}
	end(rig);
	restore(rig, &limits);
	assert_int_equal(check_level(rig, 0, LEVEL_MINUTES, 2400), 40);
}

static void full_disk_is_reported_and_its_minutes_are_made_up_for(void **state)
{
	struct rig *rig = *state;

	start(rig, &usual_limits, 300);
	run(rig, 50, 3481, 3720);
	assert_int_equal(rig->saver.error, EFBIG);
	assert_int_equal(
		prlimit(rig->archiver, RLIMIT_FSIZE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }, NULL),
		0);
	run(rig, 50, 3721, 3840);
	assert_int_equal(rig->saver.error, 0);
	end(rig);
	restore(rig, &usual_limits);
	assert_int_equal(rig->set_aside, 0);
	assert_int_equal(check_level(rig, 49, LEVEL_MINUTES, 3840), 6);
}

static void minutes_that_ended_without_an_archiver_are_made_up_for(void **state)
{
	struct rig *rig = *state;

	start(rig, &usual_limits, RLIM_INFINITY);
	run(rig, 2, 1, 60);
	end(rig);
	run(rig, 2, 61, 180);
	start_archiver(rig, RLIM_INFINITY);
	run(rig, 2, 181, 240);
	end(rig);
	restore(rig, &usual_limits);
	assert_int_equal(check_level(rig, 1, LEVEL_MINUTES, 240), 4);
}

static void thousand_series_of_noise_stay_under_100_mb_a_day(void **state)
{
	struct rig *rig = *state;
	uint64_t seed = 9;
	struct stat st;

	start(rig, &usual_limits, RLIM_INFINITY);
	for (int second = 1; second <= 120; second++) {
		for (int id = 0; id < 1000; id++)
			series_add(live_series(rig->store, RATIO, id), (double)random_below(&seed, 1 << 30),
			           (double)(1 + random_below(&seed, 1 << 30)), 1, 1000);
		store_close_tick(rig->store, START_MS + second * 1000, 1000);
	}
	end(rig);
	assert_int_equal(fstatat(rig->directory_fd, "minutes-0030000000.hwh", &st, 0), 0);
	/* Each sync may write one block twice. */
	assert_in_range((st.st_size / 2 + 4096) * 1440, 10000000, 100000000);
}

static const struct series *named_series(struct store *store, const char *metric)
{
	assert_true(store_family(store, metric) && store_family(store, metric)->count == 1);
	return store_family(store, metric)->series[0];
}

/* These files were written by release 0.1.0, and every later one must read the same from them. */
static void version_1_files_open(void **state)
{
	static const char *const names[] = { "minutes-0030000000.hwh", RECENT_FILE };
	static char bytes[65536];
	struct rig *rig = *state,
		   stored = { .directory_fd = open("tests/formats/history-1", O_RDONLY | O_DIRECTORY) };
	struct store *store = rig->store = store_new(&usual_limits);

	for (size_t i = 0; registry_source(i); i++)
		store_add_source(store, registry_source(i));
	store_add_table(store, &table_tasks);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_int_equal(restore_file(store, bytes,
		                              read_file(&stored, names[i], bytes, sizeof(bytes)), i == 1,
		                              &(size_t){ 0 }),
		                 FILE_SOUND);
	close(stored.directory_fd);

	assert_string_equal(named_series(store, "cpu_busy_ratio")->labels, "3");
	assert_near(
		read_at(store, named_series(store, "cpu_busy_ratio"), LEVEL_MINUTES, START_MS, 60000).value,
		0.305, 1e-9);
	assert_near(read_at(store, named_series(store, "cpu_busy_ratio"), LEVEL_TENS, START_MS, 10000).max,
	            0.1, 1e-7);
	assert_int_equal(
		read_at(store, named_series(store, "cpu_busy_ratio"), LEVEL_SECONDS, START_MS + 61000, 1000)
			.reason,
		STATE_PAUSED);
	assert_near(
		read_at(store, named_series(store, "memory_total_bytes"), LEVEL_MINUTES, START_MS, 60000).min,
		1099511627777, 0);
	assert_near(
		read_at(store, named_series(store, "sched_wait_p50_seconds"), LEVEL_SECONDS, START_MS, 1000)
			.value,
		10.24e-6, 1e-9);
	assert_string_equal(busiest_task(rig, LEVEL_MINUTES, START_MS / 60000, TASK_NAME).text, "job");
	assert_int_equal(busiest_task(rig, LEVEL_MINUTES, START_MS / 60000, TASK_UID).number, 1000);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(clean_stop_loses_nothing_not_even_the_unfinished_minute),
		TEST(the_minute_of_a_restart_has_the_tasks_from_before_it),
		TEST(crash_costs_only_the_unfinished_minute),
		TEST(expired_files_go_and_shorter_settings_keep_the_newest),
		TEST(changed_metrics_keep_what_still_applies),
		TEST(cut_or_corrupted_files_never_give_a_wrong_value),
		TEST(minutes_before_the_damage_outlive_a_second_restart),
		TEST(churn_in_the_files_does_not_shorten_the_history),
		TEST(full_disk_is_reported_and_its_minutes_are_made_up_for),
		TEST(minutes_that_ended_without_an_archiver_are_made_up_for),
		TEST(thousand_series_of_noise_stay_under_100_mb_a_day),
		TEST(version_1_files_open),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
