#include "verbs/output.h"

#include <string.h>

#include "base/text.h"

struct json_object *output_add_patterns(struct json_object *params, const struct invocation *invocation)
{
	for (int i = optind; i < invocation->argc; i++)
		params = field_append_string(params, "metrics", invocation->argv[i]);
	return params;
}

struct json_object *output_add_list(struct json_object *params, const char *key, const char *words)
{
	AUTO_FREE char *copy = must(strdup(words));

	for (char *rest = copy, *word; (word = strsep(&rest, ","));)
		params = field_append_string(params, key, word);
	return params;
}

int output_option_or_file(struct invocation *invocation, const char *letters, const struct option *options,
                          const char *usage, const char **file)
{
	int option = verb_option(invocation, letters, options, usage);

	if (option != -1 || *file || optind == invocation->argc ||
	    strcmp(invocation->argv[optind - 1], "--") == 0)
		return option;
	*file = invocation->argv[optind++];
	return verb_option(invocation, letters, options, usage);
}

int output_report_nothing(struct session *session, struct json_object *params)
{
	AUTO_JSON struct json_object *described = NULL;
	struct json_object *patterns = field_get(params, "metrics");
	struct member first = { 0 };
	int r = session_call(session, "describe",
	                     patterns ? field_set(NULL, "metrics", json_object_get(patterns)) : NULL,
	                     &described);

	if (r < 0)
		return session_fail(session, r);
	if (!field_next(field_object(described, "metrics"), &first))
		return report(EXIT_FAILURE, "no metric matches %s; 'hwmonctl describe' lists them",
		              patterns ? field_encode(patterns) : "at all");
	return report(EXIT_FAILURE,
	              "there is no data for %s; 'hwmonctl doctor' shows the state of each source",
	              patterns ? field_encode(patterns) : "any metric");
}

void output_note_simulated(const struct session *session)
{
	if (session_playback(session) && session_playback(session)->simulated)
		report(0, "the data in this recording is simulated");
}

int output_call(struct session *session, const char *method, struct json_object *params,
                void (*print)(struct json_object *result))
{
	AUTO_JSON struct json_object *result = NULL;
	const char *text = NULL;
	int r = print ? session_call(session, method, json_object_get(params), &result)
	              : session_call_text(session, method, params ? field_encode(params) : NULL, &text);

	if (r < 0)
		return session_fail(session, r);
	if (!print) {
		text_print_json(stdout, text);
		return 0;
	}
	if (field_object(result, "metrics") &&
	    json_object_object_length(field_object(result, "metrics")) == 0) {
		if (field_number(result, "count") == 0)
			return report(EXIT_FAILURE, "no history is kept for that window");
		return output_report_nothing(session, params);
	}
	output_note_simulated(session);
	print(result);
	return 0;
}
