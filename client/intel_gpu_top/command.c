/* hwmonctl intel-gpu-top: the command line of intel_gpu_top, answered from the daemon. */
#include "verb.h"

#include <limits.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/when.h"
#include "intel_gpu_top/device.h"
#include "intel_gpu_top/print.h"

#define DIALECT_VARIABLE "HWMOND_GPU_TOP_DIALECT"
#define TASKS_ASKED 256

static const char usage[] =
	"Usage: hwmonctl intel-gpu-top [OPTION...]\n"
	"Stands in for intel_gpu_top, without privilege. A link named intel_gpu_top does the same.\n"
	"\n"
	"  -l                 a table (the default)\n"
	"  -c                 CSV\n"
	"  -J                 JSON\n"
	"  -s MS              time between samples (default 1000)\n"
	"  -n COUNT           stop after this many samples\n"
	"  -o FILE            write there; - is standard output\n"
	"  -d FILTER          drm:/dev/dri/NODE, sys:PATH, pci:[vendor=,device=,card=,slot=] or sriov\n"
	"  -L                 list the GPUs\n"
	"  -p                 show each engine, not each class\n"
	"  -m                 accepted; clients have one memory region\n"
	"  --dialect VERSION  1.27 (no brackets, \"Video/0\") or 1.28 (an array, \"Video\"). The default is\n"
	"                     $" DIALECT_VARIABLE ", else 1.28 with -c, -n, -p or -m, else 1.27\n";

struct options {
	struct igt_printer printer;
	long period_ms, count;
	const char *path, *filter;
	bool list;
};

struct monitor {
	struct session *session;
	struct json_object *gpu;
	struct igt_window window;
	bool printed;  /* the window was shown, and the next sample starts a new one */
	bool was_held; /* an OA stream was open at the previous output */
};

static volatile sig_atomic_t stopping;

static void stop(int signal_number)
{
	stopping = 1;
}

static void stop_on_signals(void)
{
	const struct sigaction action = { .sa_handler = stop, .sa_flags = SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

/* Whoever passes an option that came with 1.28 or later expects that version's output. */
static int choose_dialect(const char *dialect, bool has_new_option, struct igt_printer *printer)
{
	if (!dialect || !dialect[0])
		dialect = has_new_option ? "1.28" : "1.27";
	if (strcmp(dialect, "1.27") != 0 && strcmp(dialect, "1.28") != 0)
		return report(EXIT_USAGE, "the dialect is 1.27 or 1.28, not '%s'", dialect);
	printer->array = strcmp(dialect, "1.28") == 0;
	printer->physical |= !printer->array;
	return 0;
}

static int parse_options(struct invocation *invocation, struct options *options)
{
	static const struct option long_options[] = { { "dialect", required_argument, NULL, 'D' }, { 0 } };
	const char *dialect = getenv(DIALECT_VARIABLE);
	bool has_new_option = false;

	for (int option; (option = verb_option(invocation, "Jlcs:n:o:d:Lpm", long_options, usage)) != -1;) {
		has_new_option |= strchr("cnpm", option) != NULL;
		if (strchr("Jlc", option))
			options->printer.format = option == 'J'   ? IGT_JSON
			                          : option == 'c' ? IGT_CSV
			                                          : IGT_TEXT;
		else if (option == 's')
			options->period_ms = verb_integer("-s", optarg, 1, INT_MAX);
		else if (option == 'n')
			options->count = verb_integer("-n", optarg, 1, INT_MAX);
		else if (option == 'o')
			options->path = strcmp(optarg, "-") == 0 ? NULL : optarg;
		else if (option == 'd')
			options->filter = optarg;
		else if (option == 'D')
			dialect = optarg;
		options->list |= option == 'L';
		options->printer.physical |= option == 'p';
	}
	if (optind < invocation->argc)
		return report(EXIT_USAGE, "unexpected argument '%s'", invocation->argv[optind]);
	return choose_dialect(dialect, has_new_option, &options->printer);
}

static bool oa_stream_open(struct session *session)
{
	AUTO_JSON struct json_object *status = NULL;
	const char *state;

	if (session_call(session, "status", NULL, &status) < 0)
		return false;
	state = field_string(field_object(field_object(status, "sources"), "oa"), "state", "");
	return strcmp(state, "running") == 0 || strcmp(state, "busy") == 0;
}

/*
 * An open OA stream keeps the GPU out of RC6, and so does xe's PMU while we watch. Scripts take 100 - rc6 for
 * the load, so they then get the time that the engines were idle.
 */
static void correct_idle_figure(struct monitor *monitor)
{
	bool held = igt_window_held_awake(&monitor->window) &&
	            (strcmp(field_string(monitor->gpu, "driver", ""), "xe") == 0 ||
	             oa_stream_open(monitor->session));

	if (held || (monitor->was_held && igt_window_held_awake(&monitor->window)))
		igt_window_idle_from_load(&monitor->window);
	monitor->was_held = held;
}

/* Without new samples, it repeats the last output. A socket that serves no processes gives no clients. */
static void print_window(struct monitor *monitor, struct igt_printer *printer, double seconds)
{
	AUTO_JSON struct json_object *result = NULL;
	struct igt_sample sample = { &monitor->window, seconds * 1000, monitor->gpu };

	if (printer->format == IGT_JSON && session_call(monitor->session, "tasks",
	                                                field_set(field_set_string(NULL, "sort", "gpu"),
	                                                          "limit", json_object_new_int(TASKS_ASKED)),
	                                                &result) == 0)
		sample.tasks = field_array(result, "tasks");
	if (!monitor->printed)
		correct_idle_figure(monitor);
	igt_print_sample(printer, &sample);
	monitor->printed = true;
}

static int gather_until(struct monitor *monitor, double deadline)
{
	for (double left; !stopping && (left = deadline - when_monotonic()) > 0;) {
		AUTO_JSON struct json_object *snapshot = NULL;
		int r = session_next(monitor->session, (int)ceil(left * 1000), &snapshot);

		if (r < 0)
			return r;
		if (r == 0)
			continue;
		if (monitor->printed)
			monitor->window = (struct igt_window){ 0 };
		monitor->printed = false;
		igt_window_add(&monitor->window, snapshot, monitor->gpu);
	}
	return 0;
}

/* The first output is the daemon's latest sample, so it comes at once. */
static int print_first(struct monitor *monitor, struct igt_printer *printer)
{
	AUTO_JSON struct json_object *snapshot = NULL;
	int r = session_call(monitor->session, "snapshot", igt_window_request(NULL), &snapshot);

	if (r < 0)
		return r;
	igt_window_add(&monitor->window, snapshot, monitor->gpu);
	print_window(monitor, printer, fmax(field_number(snapshot, "interval"), 0));
	return 0;
}

/* Stops early if the output cannot be written, which the caller finds in ferror(). */
static int run(struct monitor *monitor, struct options *options)
{
	struct igt_printer *printer = &options->printer;
	double period = (double)options->period_ms / 1000, interval = fmin(fmax(period, 0.1), 1);
	int r = print_first(monitor, printer);
	double printed_at = when_monotonic(), deadline = printed_at;

	if (r < 0 || fflush(printer->out) != 0 || options->count == 1)
		return r;
	r = session_subscribe(monitor->session,
	                      igt_window_request(field_set_number(NULL, "interval", interval)), &interval);
	while (r >= 0 && fflush(printer->out) == 0 && printer->samples != options->count) {
		deadline = fmax(deadline + period, when_monotonic() + period / 2);
		r = gather_until(monitor, deadline);
		if (r < 0 || stopping)
			break;
		print_window(monitor, printer, when_monotonic() - printed_at);
		printed_at = when_monotonic();
	}
	return r == -ENODATA ? 0 : r;
}

static int choose_gpu(struct json_object *gpus, const char *filter, struct json_object **ret)
{
	int r = igt_device_choose(gpus, filter, ret);

	if (r == -EINVAL)
		return report(EXIT_USAGE, "malformed device filter '%s'; --help shows the forms", filter);
	if (r < 0 && filter)
		return report(EXIT_FAILURE, "no GPU matches '%s'; -L lists them", filter);
	if (r < 0)
		return report(EXIT_FAILURE,
		              "hwmond has no Intel GPU; -L lists the others, which -d can choose");
	return 0;
}

int verb_intel_gpu_top(struct invocation *invocation)
{
	struct options options = { .printer.out = stdout, .period_ms = 1000 };
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *topology = NULL;
	AUTO(fclose) FILE *file = NULL;
	struct monitor monitor = { 0 };
	int r = parse_options(invocation, &options) ?: session_open(&invocation->origin, &session);

	if (r != 0)
		return r;
	r = session_call(session, "topology", NULL, &topology);
	if (r < 0)
		return session_fail(session, r);
	if (options.list) {
		igt_device_list(field_array(topology, "gpus"), stdout);
		return 0;
	}
	r = choose_gpu(field_array(topology, "gpus"), options.filter, &monitor.gpu);
	if (r != 0)
		return r;
	if (options.path) {
		options.printer.out = file = fopen(options.path, "we");
		if (!file)
			return report(EXIT_FAILURE, "cannot create %s: %s", options.path, strerror(errno));
	}

	stop_on_signals();
	monitor.session = session;
	r = run(&monitor, &options);
	igt_print_end(&options.printer);
	if (file && (fflush(file) != 0 || ferror(file)))
		return report(EXIT_FAILURE, "cannot write %s: %s", options.path, strerror(errno));
	return r < 0 ? session_fail(session, r) : 0;
}
