#include "verb.h"

#include <assert.h>
#include <hwmond/hwmond.h>
#include <hwmond/paths.h>
#include <locale.h>

#include "base/when.h"
#include "config.h"

#define OPTIONS_MAX 40

/* Beyond the values that verbs give their own options. */
enum {
	OPTION_SOCKET = 0x10000,
	OPTION_REPLAY,
	OPTION_AT,
	OPTION_HELP,
};

static const struct option common_options[] = {
	{ "socket", required_argument, NULL, OPTION_SOCKET },
	{ "replay", required_argument, NULL, OPTION_REPLAY },
	{ "at", required_argument, NULL, OPTION_AT },
	{ "help", no_argument, NULL, OPTION_HELP },
};

static const char common_usage[] =
	"\nOptions of every verb:\n"
	"  --socket PATH   the daemon's socket (default: $HWMOND_SOCKET or " HWMOND_DEFAULT_SOCKET ")\n"
	"  --replay FILE   read a recording in place of the daemon\n"
	"  --at TIME       start from this moment of the recording\n"
	"  --help          show the options\n";

/* Returns the next option that is not about the origin. */
static int next_option(struct invocation *invocation, const char *letters, const struct option *options)
{
	struct option all[OPTIONS_MAX + ARRAY_SIZE(common_options) + 1] = { 0 };
	size_t count = 0;

	for (; options && options[count].name; count++) {
		assert(count < OPTIONS_MAX);
		all[count] = options[count];
	}
	memcpy(all + count, common_options, sizeof(common_options));
	for (;;) {
		int option = getopt_long(invocation->argc, invocation->argv, letters, all, NULL);

		if (option == OPTION_SOCKET)
			invocation->origin.socket = optarg;
		else if (option == OPTION_REPLAY)
			invocation->origin.replay = optarg;
		else if (option == OPTION_AT)
			invocation->origin.at = optarg;
		else
			return option == '?' && optopt == 'h' ? OPTION_HELP : option;
	}
}

static int report_wrong_option(const struct invocation *invocation, const char *letters)
{
	const char *word = invocation->argv[optind - 1];

	if (optopt > ' ' && optopt < 0x7f && strncmp(word, "--", 2) != 0)
		return report(EXIT_USAGE, "option -%c %s; see %s --help", optopt,
		              strchr(letters, optopt) ? "needs a value" : "is unknown", invocation->argv[0]);
	return report(EXIT_USAGE, "option %s %s; see %s --help", word,
	              optopt == 0         ? "is unknown"
	              : strchr(word, '=') ? "takes no value"
	                                  : "needs a value",
	              invocation->argv[0]);
}

int verb_option(struct invocation *invocation, const char *letters, const struct option *options,
                const char *usage)
{
	int option = next_option(invocation, letters, options);

	if (option == '?')
		exit(report_wrong_option(invocation, letters));
	if (option == OPTION_HELP) {
		printf("%s%s", usage, common_usage);
		exit(EXIT_SUCCESS);
	}
	return option;
}

void verb_refuse_operands(const struct invocation *invocation)
{
	if (optind < invocation->argc)
		exit(report(EXIT_USAGE, "'%s' is one argument too many; see %s --help",
		            invocation->argv[optind], invocation->argv[0]));
}

double verb_duration(const char *option, const char *text)
{
	struct parse_error error;
	double seconds = 0;

	if (when_parse_duration(text, &seconds, &error) < 0)
		exit(report(EXIT_USAGE, "%s: %s", option, error.text));
	return seconds;
}

double verb_time(const char *option, const char *text, double now)
{
	return when_parse_option(option, text, now);
}

long verb_integer(const char *option, const char *text, long least, long most)
{
	char *end;
	long value;

	errno = 0;
	value = strtol(text, &end, 10);
	if (errno != 0 || end == text || *end || value < least || value > most)
		exit(report(EXIT_USAGE, "%s: '%s' is not a whole number from %ld to %ld", option, text, least,
		            most));
	return value;
}

int verb_exec_helper(const struct invocation *invocation, const char *helper)
{
	char name[64], installed[96], path[PATH_MAX];

	snprintf(name, sizeof(name), "hwmonctl-%s", helper);
	snprintf(installed, sizeof(installed), "../libexec/hwmond/%s", name);
	if (path_beside_program(name, installed, path) < 0)
		return report(EXIT_FAILURE, "cannot find %s, neither beside this program nor as %s", name,
		              installed);
	execv(path, invocation->whole_argv);
	return report(EXIT_FAILURE, "cannot run %s: %s", path, strerror(errno));
}

static int print_verbs(FILE *out, const struct verb *verbs, size_t count)
{
	fputs("Usage: hwmonctl [OPTION...] VERB [ARGUMENT...]\n\nVerbs:\n", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "  %-15s %s\n", verbs[i].name, verbs[i].summary ? verbs[i].summary : "");
	fprintf(out, "%s\nSee 'hwmonctl VERB --help' and hwmonctl(1).\n", common_usage);
	return out == stdout ? EXIT_SUCCESS : EXIT_USAGE;
}

static int run(const struct verb *verbs, size_t count, const char *name, struct invocation *invocation)
{
	char title[64];

	for (size_t i = 0; i < count; i++) {
		if (strcmp(verbs[i].name, name) != 0)
			continue;
		if (verbs[i].helper)
			return verb_exec_helper(invocation, verbs[i].helper);
		snprintf(title, sizeof(title), "hwmonctl %s", name);
		invocation->argv[0] = title;
		optind = 0;
		return verbs[i].run(invocation);
	}
	return report(EXIT_USAGE, "there is no verb '%s'; see hwmonctl --help", name);
}

static int dispatch(const struct verb *verbs, size_t count, struct invocation *invocation)
{
	static const struct option options[] = { { "version", no_argument, NULL, 'V' }, { 0 } };
	int option;

	if (strcmp(basename(invocation->argv[0]), "intel_gpu_top") == 0)
		return run(verbs, count, "intel-gpu-top", invocation);
	invocation->argv[0] = "hwmonctl";
	option = next_option(invocation, "+", options);
	if (option == '?')
		return report_wrong_option(invocation, "");
	if (option == 'V')
		return puts("hwmonctl " HWMOND_VERSION) < 0;
	if (option == OPTION_HELP ||
	    (optind < invocation->argc && strcmp(invocation->argv[optind], "help") == 0))
		return print_verbs(stdout, verbs, count);
	if (optind == invocation->argc)
		return print_verbs(stderr, verbs, count);
	invocation->argc -= optind;
	invocation->argv += optind;
	return run(verbs, count, invocation->argv[0], invocation);
}

int verb_main(const struct verb *verbs, size_t count, int argc, char **argv)
{
	/* getopt reorders this copy, so that a helper still gets the words as they were typed. */
	AUTO_FREE char **words = must(calloc((size_t)argc + 1, sizeof(*words)));
	struct invocation invocation = { .argc = argc, .argv = words, .whole_argv = argv };
	int status;

	if (argc < 1)
		return EXIT_USAGE;
	memcpy(words, argv, (size_t)argc * sizeof(*words));
	opterr = 0;
	setlocale(LC_CTYPE, "");
	status = dispatch(verbs, count, &invocation);
	if (fflush(stdout) != 0 || ferror(stdout))
		return report(status ? status : EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
	return status;
}
