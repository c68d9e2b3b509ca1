#include <string.h>

#include "base/aligned.h"
#include "base/text.h"
#include "common/json/check.h"
#include "verbs/output.h"

static const char usage[] = "Usage: hwmonctl call [OPTION...] METHOD [JSON | NAME=VALUE...]\n"
			    "Calls a method of hwmond-protocol(7). A VALUE that is not JSON is a string.\n\n"
			    "  --json          print the result unchanged; the default without a terminal\n"
			    "  --table         print one row for each value\n";

static struct json_object *add_parameter(struct json_object *params, const char *word)
{
	const char *equals = strchr(word, '=');
	AUTO_FREE char *name = NULL;
	struct span value;

	if (!equals || equals == word)
		exit(report(EXIT_USAGE, "'%s' is neither NAME=VALUE nor a JSON object on its own", word));
	name = must(strndup(word, (size_t)(equals - word)));
	value = span_of(equals + 1);
	if (json_is_valid(&value))
		return field_set(params, name, json_tokener_parse(equals + 1));
	return field_set_string(params, name, equals + 1);
}

static bool is_flat_list(struct json_object *value)
{
	for (size_t i = 0; i < field_count(value); i++)
		if (json_object_is_type(field_at(value, i), json_type_object))
			return false;
	return true;
}

/* Rows are named by their path, as jq would write it. */
static void add_rows(struct aligned *table, const char *path, struct json_object *value)
{
	char longer[256];

	if (json_object_is_type(value, json_type_object) && json_object_object_length(value) > 0) {
		for (struct member member = { 0 }; field_next(value, &member);) {
			snprintf(longer, sizeof(longer), "%s%s%s", path, *path ? "." : "", member.key);
			add_rows(table, longer, member.value);
		}
	} else if (!is_flat_list(value)) {
		for (size_t i = 0; i < field_count(value); i++) {
			snprintf(longer, sizeof(longer), "%s[%zu]", path, i);
			add_rows(table, longer, field_at(value, i));
		}
	} else {
		aligned_add(table, path);
		aligned_add(table, json_object_is_type(value, json_type_string)
		                           ? json_object_get_string(value)
		                           : field_encode(value));
	}
}

static void print_table(const char *text)
{
	AUTO_JSON struct json_object *result = json_tokener_parse(text);
	AUTO(aligned_free) struct aligned *table = aligned_new("ll");

	add_rows(table, "", result);
	aligned_print(table, stdout);
}

int verb_call(struct invocation *invocation)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' },
		                                 { "table", no_argument, NULL, 't' },
		                                 { 0 } };
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *params = NULL;
	const char *method, *text = NULL;
	bool json = !isatty(STDOUT_FILENO);
	int r;

	while ((r = verb_option(invocation, "j", options, usage)) != -1)
		json = r == 'j';
	if (optind == invocation->argc)
		return report(EXIT_USAGE, "name a method, such as hello; hwmond-protocol(7) lists them");
	method = invocation->argv[optind++];
	if (optind + 1 == invocation->argc &&
	    invocation->argv[optind][strspn(invocation->argv[optind], " \t\n")] == '{')
		text = invocation->argv[optind++];
	while (optind < invocation->argc)
		params = add_parameter(params, invocation->argv[optind++]);
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	r = session_call_text(session, method, params ? field_encode(params) : text, &text);
	if (r < 0)
		return session_fail(session, r);
	if (json)
		text_print_json(stdout, text);
	else
		print_table(text);
	return 0;
}
