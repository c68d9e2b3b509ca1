#include "unit/unit.h"

#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "recording/load.h"
#include "recording/zstd_lines.h"
#include "session/session.h"

#define SAMPLES 6
#define START 1700000000

struct file {
	char bytes[4096];
	size_t size, sample_ends[SAMPLES];
};

static double value_of(size_t sample)
{
	return 1234567.0 * (double)(sample + 1);
}

static int make_file(void **state)
{
	static struct file file;
	AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
	struct lines_writer *writer = lines_writer_new(fd);
	char line[512];

	lines_write(writer, span_of("{\"type\":\"header\",\"format\":\"hwmond-recording\",\"version\":1}\n"));
	for (size_t i = 0; i < SAMPLES; i++) {
		snprintf(line, sizeof(line),
		         "{\"type\":\"sample\",\"result\":{\"time\":%zu,\"interval\":1,\"metrics\":{\"m\":[{"
		         "\"l\":"
		         "\"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\",\"value\":%."
		         "0f}]}}}\n",
		         START + i + 1, value_of(i));
		lines_write(writer, span_of(line));
		file.sample_ends[i] = lines_written_bytes(writer);
	}
	lines_write(writer, span_of("{\"type\":\"end\"}\n"));
	lines_writer_free(writer);
	file.size = (size_t)pread(fd, file.bytes, sizeof(file.bytes), 0);
	*state = &file;
	return 0;
}

static int open_bytes(const char *bytes, size_t size)
{
	int fd = memfd_create("recording", MFD_CLOEXEC);

	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	return fd;
}

/* Returns how many samples were read, after checking that each is right and that a loss is reported. */
static size_t load_checked(const char *bytes, size_t size)
{
	AUTO(recording_free) struct recording *recording = NULL;
	AUTO_CLOSE int fd = open_bytes(bytes, size);
	const struct point *point;
	struct points *points;
	struct parse_error error;

	if (recording_load(fd, &recording, &error) < 0)
		return 0;
	assert_int_equal(recording->metrics[0]->about.series_count, 1);
	points = &recording->metrics[0]->series[0]->points;
	point = points_seek(points, &recording->storage, (struct moment){ 0 });
	for (size_t i = 0; i < recording->tick_count; i++, point = points_next(points, &recording->storage)) {
		assert_near(point->value, value_of(i), 0);
		assert_int_equal(point->at.end_ms, (START + i + 1) * 1000);
	}
	assert_null(point);
	assert_true(recording->tick_count == SAMPLES || *recording->warning.text);
	return recording->tick_count;
}

static size_t samples_before(const struct file *file, size_t offset)
{
	size_t count = 0;

	while (count < SAMPLES && file->sample_ends[count] <= offset)
		count++;
	return count;
}

static void a_cut_anywhere_keeps_each_whole_sample(void **state)
{
	const struct file *file = *state;

	for (size_t size = 0; size <= file->size; size++)
		assert_int_equal(load_checked(file->bytes, size), samples_before(file, size));
}

static void no_flipped_bit_gives_a_wrong_value(void **state)
{
	struct file file = *(const struct file *)*state;

	for (size_t bit = 0; bit < file.size * 8; bit++) {
		file.bytes[bit / 8] ^= (char)(1 << bit % 8);
		assert_true(load_checked(file.bytes, file.size) >= samples_before(&file, bit / 8));
		file.bytes[bit / 8] ^= (char)(1 << bit % 8);
	}
}

static double next_time(struct session *session)
{
	AUTO_JSON struct json_object *sample = NULL;

	assert_int_equal(session_next(session, -1, &sample), 1);
	assert_near(session_now(session), field_number(sample, "time"), 0);
	return field_number(sample, "time") - START;
}

static bool is_readable(struct session *session)
{
	return poll(&(struct pollfd){ session_fd(session), POLLIN }, 1, 50) == 1;
}

static void the_clock_plays_holds_and_seeks(void **state)
{
	const struct file *file = *state;
	AUTO_CLOSE int fd = open_bytes(file->bytes, file->size);
	AUTO(session_free) struct session *session = NULL;
	struct json_object *unused;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(session_open(&(struct origin){ .replay = path }, &session), 0);
	assert_near(session_now(session), START + SAMPLES, 0);
	session_set_speed(session, 1000);
	assert_int_equal(session_subscribe(session, NULL, NULL), 0);
	assert_near(next_time(session), 1, 0);
	assert_near(next_time(session), 2, 0);

	session_set_speed(session, 0);
	assert_false(is_readable(session));
	session_seek(session, START + SAMPLES);
	session_set_speed(session, INFINITY);
	assert_true(is_readable(session));
	assert_near(next_time(session), SAMPLES, 0);
	assert_int_equal(session_next(session, -1, &unused), -ENODATA);
	assert_false(is_readable(session));

	session_seek(session, 0);
	assert_near(next_time(session), 1, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_anywhere_keeps_each_whole_sample),
		cmocka_unit_test(no_flipped_bit_gives_a_wrong_value),
		cmocka_unit_test(the_clock_plays_holds_and_seeks),
	};

	return cmocka_run_group_tests(tests, make_file, NULL);
}
