#include "verb.h"

#include <assert.h>
#include <hwmond/hwmond.h>
#include <hwmond/paths.h>
#include <locale.h>
#include <malloc.h>

#include "base/when.h"
#include "base/words.h"
#include "common/nearest.h"
#include "common/typed/quotes.h"
#include "config.h"

#define OPTIONS_MAX 40
/* A stray word that differs from an option in more letters was not meant to be one. */
#define SLIP_MAX 2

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
	"  --at TIME       look from this moment of the recording or of the daemon's history\n"
	"  --help          show the options\n";

void verb_refuse_typography(const char *word)
{
	bool dash = strncmp(word, "\u2013", 3) == 0 || strncmp(word, "\u2014", 3) == 0;

	if ((dash || quotes_are_curly(word)) && access(word, F_OK) < 0)
		exit(report(EXIT_USAGE, "%s %s", word,
		            dash ? "starts with a long dash; type - or --" : QUOTES_ADVICE));
}

/* Sees to `optarg`, which getopt has just set for the option called `name`. */
static void complete_value(struct invocation *invocation, const char *name)
{
	struct words_value value = words_join(name, optarg, invocation->argv + optind);
	struct json_object *kept;

	/* A filter is matched against names, which may hold any character. */
	if (strcmp(name, "filter") != 0)
		verb_refuse_typography(optarg);
	if (value.taken == 0)
		return;
	optind += value.taken;
	invocation->joined = field_append_string(invocation->joined, "values", value.text);
	kept = field_array(invocation->joined, "values");
	optarg = (char *)json_object_get_string(field_at(kept, field_count(kept) - 1));
}

/* Returns the next option that is not about the origin. */
static int next_option(struct invocation *invocation, const char *letters, const struct option *options)
{
	struct option all[OPTIONS_MAX + ARRAY_SIZE(common_options) + 1] = { 0 };
	size_t count = 0;

	invocation->options = options;
	for (; options && options[count].name; count++) {
		assert(count < OPTIONS_MAX);
		all[count] = options[count];
	}
	memcpy(all + count, common_options, sizeof(common_options));
	for (;;) {
		int option = getopt_long(invocation->argc, invocation->argv, letters, all, NULL);
		const struct option *known = all;

		while (known->name && known->val != option)
			known++;
		if (known->name && known->has_arg == required_argument && optarg)
			complete_value(invocation, known->name);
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

static struct nearest nearest_option(const struct invocation *invocation, const char *word)
{
	struct nearest nearest = { .word = word };

	for (const struct option *option = invocation->options; option && option->name; option++)
		nearest_offer(&nearest, option->name);
	for (size_t i = 0; i < ARRAY_SIZE(common_options); i++)
		nearest_offer(&nearest, common_options[i].name);
	return nearest;
}

static int report_wrong_option(const struct invocation *invocation, const char *letters)
{
	const char *word = invocation->argv[optind - 1], *program = invocation->argv[0];
	char name[64];

	if (optopt < 0x100 && optopt != 0 && strncmp(word, "--", 2) != 0)
		return report(EXIT_USAGE, "option -%c %s; see %s --help", optopt,
		              strchr(letters, optopt) ? "needs a value" : "is unknown", program);
	if (optopt != 0)
		return report(EXIT_USAGE, "option %s %s; see %s --help", word,
		              strchr(word, '=') ? "takes no value" : "needs a value", program);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	return report(EXIT_USAGE, "option %s is unknown; did you mean --%s? See %s --help", word,
	              nearest_option(invocation, name).best, program);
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
	const char *word = invocation->argv[optind];
	struct nearest nearest;

	if (optind >= invocation->argc)
		return;
	verb_refuse_typography(word);
	nearest = nearest_option(invocation, word[strspn(word, "0123456789")] ? word : "pid");
	if (nearest.distance <= SLIP_MAX)
		exit(report(EXIT_USAGE, "'%s' is one argument too many; did you mean --%s? See %s --help",
		            word, nearest.best, invocation->argv[0]));
	exit(report(EXIT_USAGE, "'%s' is one argument too many; see %s --help", word, invocation->argv[0]));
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
	struct nearest nearest = { .word = name };
	char title[64];

	for (size_t i = 0; i < count; i++) {
		nearest_offer(&nearest, verbs[i].name);
		if (strcmp(verbs[i].name, name) != 0)
			continue;
		if (verbs[i].helper)
			return verb_exec_helper(invocation, verbs[i].helper);
		snprintf(title, sizeof(title), "hwmonctl %s", name);
		invocation->argv[0] = title;
		optind = 0;
		return verbs[i].run(invocation);
	}
	verb_refuse_typography(name);
	return report(EXIT_USAGE, "there is no verb '%s'; did you mean '%s'? See hwmonctl --help", name,
	              nearest.best);
}

/* `hwmonctl help VERB` */
static int help_with(const struct verb *verbs, size_t count, char *name)
{
	char *words[] = { name, "--help", NULL }, *whole[] = { "hwmonctl", name, "--help", NULL };

	return run(verbs, count, name, &(struct invocation){ .argc = 2, .argv = words, .whole_argv = whole });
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
	if (option == -1 && optind + 1 < invocation->argc && strcmp(invocation->argv[optind], "help") == 0)
		return help_with(verbs, count, invocation->argv[optind + 1]);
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
	/* Replies are trees of small blocks, which take longer to merge later than to free at once. */
	mallopt(M_MXFAST, 0);
	setlocale(LC_CTYPE, "");
	status = dispatch(verbs, count, &invocation);
	json_object_put(invocation.joined);
	if (fflush(stdout) != 0 || ferror(stdout))
		return report(status ? status : EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
	return status;
}
