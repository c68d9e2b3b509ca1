/* What the verbs that print one result have in common. */
#pragma once

#include "verb.h"

/* Adds the operands to `params` as its `metrics`, if there are any. Returns `params`, which may be NULL. */
struct json_object *output_add_patterns(struct json_object *params, const struct invocation *invocation);

/* Adds the words of "a,b,c" to the list under `key`. */
struct json_object *output_add_list(struct json_object *params, const char *key, const char *words);

/*
 * verb_option() for `VERB [OPTION...] FILE [OPTION...] [--] [COMMAND...]`. `letters` starts with '+'. It sets
 * *file on the way; the command, if there is one, is left at argv[optind].
 */
int output_option_or_file(struct invocation *invocation, const char *letters, const struct option *options,
                          const char *usage, const char **file);

/* Tells why patterns gave no series. Returns the exit status. */
int output_report_nothing(struct session *session, struct json_object *params);

/*
 * Calls the method, borrowing `params`. With `print` NULL the result goes to standard output unchanged.
 * Otherwise a result without any of the metrics asked for is a failure. Returns the exit status.
 */
int output_call(struct session *session, const char *method, struct json_object *params,
                void (*print)(struct json_object *result));

/* Says on standard error that a recording's data is made up. */
void output_note_simulated(const struct session *session);
