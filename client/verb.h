/* The command line: `hwmonctl [OPTION...] VERB [ARGUMENT...]`, in hwmonctl and in its helper programs. */
#pragma once

#include <getopt.h>
#include <stddef.h>

#include "base/report.h"
#include "session/session.h"

struct invocation {
	struct origin origin; /* For session_open(), once the options are parsed. */
	int argc;             /* The verb's own arguments; argv[0] names the verb. */
	char **argv;
	char **whole_argv;            /* As typed, for verb_exec_helper(). */
	const struct option *options; /* The verb's own, for advice about a stray word. */
	struct json_object *joined;   /* Owns the values that were typed as several words. */
};

struct verb {
	const char *name, *summary;
	/* One of the two: a function that returns the exit status, or the helper program that has it. */
	int (*run)(struct invocation *invocation);
	const char *helper;
};

/* All of main(): runs the verb that the command line names, and checks that its output was written. */
int verb_main(const struct verb *verbs, size_t count, int argc, char **argv);

/*
 * getopt_long() on the verb's arguments; operands follow from argv[optind]. It deals with --socket, --replay,
 * --at and --help itself, and exits after --help or a wrong option. Start `letters` with '+' if a command
 * follows. `usage` begins "Usage: hwmonctl VERB". `options` may be NULL.
 *
 * The value of an option such as --since or --duration takes in the words after it that belong to it.
 */
int verb_option(struct invocation *invocation, const char *letters, const struct option *options,
                const char *usage);

/* Exits with EXIT_USAGE if operands are left. */
void verb_refuse_operands(const struct invocation *invocation);

/* Exits with EXIT_USAGE if the word has the curly quotes or the long dash of pasted text, and is no file. */
void verb_refuse_typography(const char *word);

/* These parse an option's value, or exit with EXIT_USAGE. Pass session_now() as `now`. */
double verb_duration(const char *option, const char *text);
double verb_time(const char *option, const char *text, double now);
long verb_integer(const char *option, const char *text, long least, long most);

/* Hands the whole command line to the program hwmonctl-HELPER. Returns only on failure, with the status. */
int verb_exec_helper(const struct invocation *invocation, const char *helper);

int verb_call(struct invocation *invocation);
int verb_describe(struct invocation *invocation);
int verb_doctor(struct invocation *invocation);
int verb_history(struct invocation *invocation);
int verb_incidents(struct invocation *invocation);
int verb_intel_gpu_top(struct invocation *invocation);
int verb_pause(struct invocation *invocation);
int verb_prometheus(struct invocation *invocation);
int verb_record(struct invocation *invocation);
int verb_report(struct invocation *invocation);
int verb_snapshot(struct invocation *invocation);
int verb_stat(struct invocation *invocation);
int verb_status(struct invocation *invocation);
int verb_tasks(struct invocation *invocation);
int verb_topology(struct invocation *invocation);
int verb_trace(struct invocation *invocation);
int verb_waits(struct invocation *invocation);
int verb_watch(struct invocation *invocation);
int verb_why(struct invocation *invocation);
int verb_workloads(struct invocation *invocation);
