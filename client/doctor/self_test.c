/*
 * The set TestOa wires eight counters to fixed fractions of the GPU's clock. If they come out right, so did
 * the configuration, the stream, the report format and the equations.
 */
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/child.h"
#include "base/report.h"
#include "base/text.h"
#include "base/when.h"
#include "common/json/write.h"
#include "doctor/check.h"

#define SET "TestOa"
#define SAMPLES 3
#define PATIENCE_SECONDS 20
#define TOLERANCE 0.01 /* of the expected ratio */
#define TOLERANCE_AT_ZERO 1e-4

/* From IGT's tests/intel/perf.c; they hold from Gen8 to Meteor Lake. */
static const double expected[] = { 0, 1, 1, 1.0 / 2, 1.0 / 3, 1.0 / 3, 1.0 / 6, 2.0 / 3 };
#define COUNTERS ARRAY_SIZE(expected)

struct tally {
	double clocks, counts[COUNTERS];
	int samples;
	char reason[32]; /* of the last sample without a value */
};

static struct json_object *find_entry(struct json_object *sample, const char *gpu, const char *counter)
{
	struct json_object *entries = field_entries(sample, "gpu_oa_value");

	for (size_t i = 0; i < field_count(entries); i++) {
		struct json_object *entry = field_at(entries, i);

		if (strcmp(field_string(entry, "gpu", ""), gpu) == 0 &&
		    strcmp(field_string(entry, "set", ""), SET) == 0 &&
		    strcmp(field_string(entry, "counter", ""), counter) == 0)
			return entry;
	}
	return NULL;
}

static void tally_add(struct tally *tally, struct json_object *sample, const char *gpu)
{
	struct json_object *clocks = find_entry(sample, gpu, "GpuCoreClocks");

	if (!(field_number(clocks, "value") > 0)) {
		snprintf(tally->reason, sizeof(tally->reason), "%s",
		         field_string(clocks, "reason", clocks ? "no clocks" : "absent"));
		return;
	}
	tally->clocks += field_number(clocks, "value");
	tally->samples++;
	for (size_t i = 0; i < COUNTERS; i++) {
		char name[16];

		snprintf(name, sizeof(name), "Counter%zu", i);
		tally->counts[i] += field_number(find_entry(sample, gpu, name), "value");
	}
}

static int select_set(struct session *session, const char *gpu, const char *set)
{
	struct json_object *params = field_set_string(NULL, "gpu", gpu);

	return session_call(session, "oa_select",
	                    set ? field_set_string(params, "set", set) : field_set(params, "set", NULL),
	                    NULL);
}

static int collect(struct session *session, struct child *signals, const char *gpu, struct tally *tally)
{
	double deadline = when_monotonic() + PATIENCE_SECONDS;
	int r = session_subscribe(session, field_append_string(NULL, "metrics", "gpu_oa_value"), NULL);

	while (r >= 0 && tally->samples < SAMPLES && when_monotonic() < deadline &&
	       !child_ended(signals, 0)) {
		AUTO_JSON struct json_object *sample = NULL;

		r = session_next(session, 200, &sample);
		if (r > 0)
			tally_add(tally, sample, gpu);
	}
	return r;
}

static void conclude(struct json_object *test, const char *result, const char *detail)
{
	field_set_string(test, "result", result);
	field_set_string(test, "detail", detail);
}

static void judge(struct json_object *test, const struct tally *tally)
{
	struct json_object *counters = must(json_object_new_array());
	bool complete = true, right = true;

	field_set_number(test, "clock_hertz", round(tally->clocks / tally->samples));
	field_set(test, "counters", counters);
	for (size_t i = 0; i < COUNTERS; i++) {
		double ratio = tally->counts[i] / tally->clocks;
		bool near = fabs(ratio - expected[i]) <= fmax(TOLERANCE * expected[i], TOLERANCE_AT_ZERO);
		struct json_object *counter = field_set_number(NULL, "expected", expected[i]);

		field_set_bool(field_set_number(counter, "measured", ratio), "ok", near);
		json_object_array_add(counters, counter);
		complete &= !isnan(ratio);
		right &= near;
	}
	if (!complete) {
		json_object_object_del(test, "counters");
		conclude(test, "skip",
		         "reports arrive and the clock runs, but there are no known ratios for this GPU");
	} else {
		conclude(test, right ? "pass" : "fail",
		         right ? "all ratios are within 1%" : "a ratio is off by more than 1%");
	}
}

static bool offers_test_set(struct json_object *oa)
{
	struct json_object *sets = field_array(oa, "sets");

	for (size_t i = 0; i < field_count(sets); i++)
		if (strcmp(field_encode(field_at(sets, i)), "\"" SET "\"") == 0)
			return true;
	return false;
}

/* `test` is the GPU's entry in the topology, which the outcome is added to. */
static void test_gpu(struct session *session, struct child *signals, struct json_object *test)
{
	const char *gpu = field_string(test, "id", "");
	struct json_object *oa = field_object(test, "oa");
	struct tally tally = { .reason = "no sample" };
	char detail[128];

	if (!offers_test_set(oa)) {
		conclude(test, "skip",
		         "it has no set " SET "; install Intel's definitions: sudo hwmond-install-oa SOURCE");
		return;
	}
	if (select_set(session, gpu, SET) < 0 || collect(session, signals, gpu, &tally) < 0) {
		conclude(test, "fail", session_error(session));
	} else if (child_ended(signals, 0)) {
		conclude(test, "skip", "interrupted");
	} else if (tally.samples == 0) {
		snprintf(detail, sizeof(detail), "no counts within %d s (%s)", PATIENCE_SECONDS,
		         tally.reason);
		conclude(test, "fail", detail);
	} else {
		judge(test, &tally);
	}
	if (select_set(session, gpu, field_string(oa, "set", NULL)) < 0)
		report(0, "cannot put the earlier set back on %s: %s", gpu, session_error(session));
}

static PRINTF_LIKE(1, 2) void print_line(const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_print(stdout, line);
	putchar('\n');
}

static void print_test(struct json_object *test)
{
	struct json_object *counters = field_array(test, "counters");

	putchar('\n');
	print_line("GPU:     %s %s [%s:%s], driver %s", field_string(test, "id", ""),
	           field_string(test, "name", ""), field_string(test, "vendor_id", "?"),
	           field_string(test, "device_id", "?"), field_string(test, "driver", "?"));
	if (field_get(test, "clock_hertz"))
		print_line("Clock:   %s", units_format(field_number(test, "clock_hertz"), UNITS_HERTZ).text);
	if (counters)
		print_line("         counter   expected  measured");
	for (size_t i = 0; i < field_count(counters); i++)
		print_line("         Counter%zu  %8.5f  %8.5f  %s", i,
		           field_number(field_at(counters, i), "expected"),
		           field_number(field_at(counters, i), "measured"),
		           field_is_true(field_at(counters, i), "ok") ? "ok" : "WRONG");
	print_line("Result:  %s: %s", field_string(test, "result", ""), field_string(test, "detail", ""));
}

/* It names no host and no user, so that it can be posted as it is. */
static void print_report(struct json_object *outcome)
{
	struct json_object *tests = field_array(outcome, "gpus"), *oa = field_object(outcome, "oa");

	print_line("hwmond %s OA self-test, with the set TestOa", field_string(outcome, "version", ""));
	print_line("Kernel:  %s", field_string(outcome, "kernel", ""));
	print_line("CPU:     %s", field_string(outcome, "cpu", ""));
	print_line("Source:  %s: %s", field_string(oa, "state", "absent"), field_string(oa, "detail", ""));
	if (field_string(oa, "remedy", NULL))
		print_line("Remedy:  %s", field_string(oa, "remedy", ""));
	for (size_t i = 0; i < field_count(tests); i++)
		print_test(field_at(tests, i));
	if (field_count(tests) == 0)
		print_line("Result:  nothing was tested: no GPU has OA counters");
}

static size_t count_results(struct json_object *tests, const char *result)
{
	size_t count = 0;

	for (size_t i = 0; i < field_count(tests); i++)
		count += strcmp(field_string(field_at(tests, i), "result", ""), result) == 0;
	return count;
}

int self_test_run(struct session *session, bool json)
{
	AUTO_JSON struct json_object *hello = NULL, *topology = NULL, *status = NULL, *outcome = NULL;
	struct child signals = { .fd = -1 };
	struct json_object *gpus, *tests;
	int r;

	if ((r = session_call(session, "hello", NULL, &hello)) < 0 ||
	    (r = session_call(session, "topology", NULL, &topology)) < 0)
		return session_fail(session, r);
	if (strcmp(field_string(hello, "tier", ""), "admin") != 0)
		return report(EXIT_DENIED,
		              "the self-test changes the OA set, which only root may; run it with sudo");
	/* An interruption must not leave the test set running. */
	if ((r = child_await_signal(&signals)) != 0)
		return r;
	outcome = field_set_string(NULL, "version", field_string(hello, "version", ""));
	field_set_string(outcome, "kernel", host_read("", "/proc/sys/kernel/osrelease").text);
	field_set_string(outcome, "cpu",
	                 field_string(field_at(field_array(topology, "sockets"), 0), "model", "unknown"));
	field_set(outcome, "gpus", tests = must(json_object_new_array()));
	gpus = field_array(topology, "gpus");
	for (size_t i = 0; i < field_count(gpus) && !child_ended(&signals, 0); i++)
		if (field_object(field_at(gpus, i), "oa")) {
			test_gpu(session, &signals, field_at(gpus, i));
			json_object_array_add(tests, json_object_get(field_at(gpus, i)));
		}
	close_fd(&signals.fd);
	session_call(session, "status", NULL, &status);
	field_set(outcome, "oa", json_object_get(field_object(field_object(status, "sources"), "oa")));
	if (json)
		json_print(stdout, field_encode(outcome));
	else
		print_report(outcome);
	return count_results(tests, "pass") > 0 && count_results(tests, "fail") == 0 ? 0 : EXIT_FAILURE;
}
