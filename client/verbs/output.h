/* What the verbs that print a method's result have in common. */
#pragma once

#include "verb.h"

/* Adds the operands to `params` as its `metrics`, if there are any. Returns `params`, which may be NULL. */
struct json_object *output_add_patterns(struct json_object *params, const struct invocation *invocation);

/* Adds the words of "a,b{c=1,d=2}" to the list under `key`. A comma between braces or brackets separates
 * none. */
struct json_object *output_add_list(struct json_object *params, const char *key, const char *words);

/*
 * verb_option() for `VERB [OPTION...] FILE [OPTION...] [--] [COMMAND...]`. `letters` starts with '+'. It sets
 * *file on the way; the command, if there is one, is left at argv[optind].
 */
int output_option_or_file(struct invocation *invocation, const char *letters, const struct option *options,
                          const char *usage, const char **file);

typedef void output_printer(struct json_object *result);

/* Prints a result, or with `print` NULL its text. A table of no metrics is a failure. Returns the status. */
int output_print(struct session *session, const char *text, output_printer *print);

/* Calls the method, borrowing `params`, explains the patterns that have no value, and prints the result. */
int output_call(struct session *session, const char *method, struct json_object *params,
                output_printer *print);

/* Says on standard error that a recording's data is made up. */
void output_note_simulated(struct session *session);
/* Under --at, says that the daemon has only its present `what`. */
void output_note_present(struct session *session, const char *what);
