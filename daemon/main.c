#include "base/file.h"
#include "base/log.h"
#include "config.h"
#include "sources/oa/decode.h"
#include "sources/oa/sleep_guard.h"
#include "sources/registry.h"
#include "supervisor/affinity.h"
#include "supervisor/supervisor.h"

#include <fcntl.h>
#include <getopt.h>
#include <hwmond/paths.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

enum action {
	ACTION_SERVE,
	ACTION_CHECK_CONFIG,
	ACTION_CLEAN_UP,
	ACTION_GUARD_SLEEP,
	ACTION_DECODE_OA,
	ACTION_HELP,
	ACTION_VERSION,
};

struct options {
	enum action action;
	struct settings_origin origin;
	const char *socket, *sysroot, *recording;
};

static const char usage[] =
	"Usage: hwmond [OPTION]...\n"
	"Samples GPU, CPU and scheduler counters, and serves them to unprivileged clients.\n"
	"\n"
	"  --config FILE            read FILE and FILE.d/*.conf (" SYSCONFDIR "/hwmond/hwmond.conf)\n"
	"  --set SECTION.KEY=VALUE  override a setting; repeatable\n"
	"  --socket PATH            listen there (/run/hwmond/hwmond.sock)\n"
	"  --sysroot DIR            read DIR/sys, DIR/proc and DIR/dev\n"
	"  --check-config           check the settings and exit\n"
	"  --clean-up               remove the trace instances of dead daemons and exit\n"
	"  --guard-sleep            keep OA streams closed until stopped, for hwmond-sleep.service\n"
	"  --decode-oa FILE         decode an i915-perf-recorder file and exit\n"
	"  --version, --help\n";

/* `overrides` has room for every argument. */
static int parse_options(int argc, char **argv, char **overrides, struct options *ret)
{
	enum {
		CONFIG = 256,
		SET,
		SOCKET,
		SYSROOT
	};
	static const struct option known[] = {
		{ "config", required_argument, NULL, CONFIG },
		{ "set", required_argument, NULL, SET },
		{ "socket", required_argument, NULL, SOCKET },
		{ "sysroot", required_argument, NULL, SYSROOT },
		{ "check-config", no_argument, NULL, ACTION_CHECK_CONFIG },
		{ "clean-up", no_argument, NULL, ACTION_CLEAN_UP },
		{ "guard-sleep", no_argument, NULL, ACTION_GUARD_SLEEP },
		{ "decode-oa", required_argument, NULL, ACTION_DECODE_OA },
		{ "help", no_argument, NULL, ACTION_HELP },
		{ "version", no_argument, NULL, ACTION_VERSION },
		{ 0 },
	};

	ret->origin.overrides = overrides;
	for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) >= 0;) {
		if (option == '?')
			return -EINVAL;
		if (option == CONFIG)
			ret->origin.path = optarg;
		else if (option == SET)
			overrides[ret->origin.override_count++] = optarg;
		else if (option == SOCKET)
			ret->socket = optarg;
		else if (option == SYSROOT)
			ret->sysroot = optarg;
		else
			ret->action = option == 'h' ? ACTION_HELP : option;
		if (option == ACTION_DECODE_OA)
			ret->recording = optarg;
	}
	if (optind < argc)
		log_error("unexpected argument \"%s\"", argv[optind]);
	return optind < argc ? -EINVAL : 0;
}

static int open_files(struct environment *environment, const char *sysroot)
{
	char data[PATH_MAX];

	environment->root_fd = file_open(AT_FDCWD, O_PATH | O_DIRECTORY, "%s", sysroot ?: "/");
	if (environment->root_fd < 0 || !realpath(sysroot ?: "/", environment->sysroot)) {
		log_error("cannot use %s as the sysroot: %s", sysroot ?: "/", strerror(errno));
		return -ENOENT;
	}
	if (strcmp(environment->sysroot, "/") == 0)
		environment->sysroot[0] = '\0';
	environment->program_fd = spawn_open_program();
	if (environment->program_fd < 0) {
		log_error("cannot find the running program: %s; is /proc mounted?",
		          strerror(-environment->program_fd));
		return environment->program_fd;
	}
	/* Without it, the sources that need a table say so. */
	environment->data_fd = path_beside_program("share", "../share/hwmond", data) < 0
	                               ? -1
	                               : open(data, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return 0;
}

static int clean_up(const struct environment *environment)
{
	int result = EXIT_SUCCESS;

	for (size_t i = 0; registry_role(i); i++) {
		pid_t pid = registry_role(i)->clean_up ? spawn_cleaner(environment, registry_role(i)) : 0;
		int status = 0;

		if (pid < 0 || (pid > 0 && (waitpid(pid, &status, 0) < 0 || status != 0)))
			result = EXIT_FAILURE;
	}
	return result;
}

/* A large server has thousands of counters, each with a descriptor. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int serve(struct environment *environment, const struct options *options)
{
	struct general_settings *general = &environment->settings->general;
	const struct accounts *accounts = &environment->accounts;
	uint64_t watchdog_us;
	int r;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	raise_descriptor_limit();
	affinity_leave_isolated(environment->root_fd);
	accounts_resolve(&environment->accounts);
	general->monitor_gid = accounts_group(general->monitor_group);
	if (sd_watchdog_enabled(false, &watchdog_us) > 0)
		environment->health_interval_ms = (int64_t)(watchdog_us / 4000) + 1;

	r = listeners_open(&environment->listeners, options->socket, general->container_socket);
	if (r == 0) {
		archive_directory_open(general->history_directory,
		                       accounts->switchable ? accounts->server.uid : geteuid(),
		                       &environment->history);
		if (!accounts->switchable)
			log_info("not started as root, so only what this user can read is served");
		r = supervisor_run(environment, &options->origin);
	}
	listeners_close(&environment->listeners);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(struct environment *environment, const struct options *options)
{
	struct settings_problem problem;

	/* Cleaning up and going to sleep must work even when the settings are bad. */
	if (options->action == ACTION_CLEAN_UP || options->action == ACTION_GUARD_SLEEP) {
		settings_set_defaults(environment->settings);
	} else if (settings_load(&options->origin, environment->settings, &problem) < 0) {
		log_error("%s", problem.text);
		return EXIT_FAILURE;
	}
	if (open_files(environment, options->sysroot) < 0)
		return EXIT_FAILURE;

	switch (options->action) {
	case ACTION_CHECK_CONFIG:
		puts("The settings are valid.");
		return EXIT_SUCCESS;
	case ACTION_CLEAN_UP:
		return clean_up(environment);
	case ACTION_GUARD_SLEEP:
		return oa_sleep_guard_run(environment->root_fd);
	case ACTION_DECODE_OA:
		return oa_decode_file(options->recording,
		                      environment->settings->sources[registry_source_named("oa")],
		                      environment->data_fd);
	default:
		return serve(environment, options);
	}
}

static int supervisor_main(int argc, char **argv)
{
	AUTO_FREE char **overrides = calloc(argc, sizeof(char *));
	struct environment environment = { 0 };
	struct options options = { 0 };
	int status;

	log_open("supervisor");
	if (!overrides || parse_options(argc, argv, overrides, &options) < 0) {
		fputs("Try 'hwmond --help'.\n", stderr);
		return EXIT_USAGE;
	}
	if (options.action == ACTION_HELP || options.action == ACTION_VERSION) {
		fputs(options.action == ACTION_HELP ? usage : "hwmond " HWMOND_VERSION "\n", stdout);
		return EXIT_SUCCESS;
	}
	/* Every shell in a desktop session has INVOCATION_ID, and a private daemon names its socket. */
	options.origin.as_service = getenv("INVOCATION_ID") && getenv("NOTIFY_SOCKET") && !options.socket;
	options.origin.state_directory = getenv("STATE_DIRECTORY");

	environment.settings = malloc(sizeof(struct settings));
	status = environment.settings ? run(&environment, &options) : EXIT_FAILURE;
	free(environment.settings);
	return status;
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], CHILD_OPTION) == 0)
		return child_main(argv[2]);
	return supervisor_main(argc, argv);
}
