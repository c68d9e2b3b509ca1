#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "common/json/check.h"
#include "common/json/write.h"
#include "session/explain.h"
#include "verbs/output.h"

static const char usage[] = "Usage: hwmonctl call [OPTION...] METHOD [JSON | NAME=VALUE...]\n"
			    "Calls a method of hwmond-protocol(7). A VALUE that is not JSON is a string.\n\n"
			    "  --json          print the result unchanged; the default without a terminal\n"
			    "  --table         print one row for each value\n"
			    "  --csv           print the same rows as CSV\n";

static struct json_object *add_parameter(struct json_object *params, const char *word)
{
	const char *equals = strchr(word, '=');
	AUTO_FREE char *name = NULL;
	struct span value;

	verb_refuse_typography(word);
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

/* Rows are named by their path, as jq would write it. Without a table they are printed as CSV. */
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
	} else if (!table) {
		AUTO_JSON struct json_object *row = field_set(NULL, "value", json_object_get(value));

		csv_print_row(stdout, field_set_string(row, "path", path), "path,value");
	} else {
		aligned_add(table, path);
		aligned_add(table, json_object_is_type(value, json_type_string)
		                           ? json_object_get_string(value)
		                           : field_encode(value));
	}
}

static void print_rows(struct json_object *result, bool csv)
{
	AUTO(aligned_free) struct aligned *table = csv ? NULL : aligned_new("ll");

	if (csv)
		puts("path,value");
	add_rows(table, "", result);
	if (table)
		aligned_print(table, stdout);
}

/* The protocol takes a name that no metric has, so here that is worth a message but no failure. */
static void explain(struct session *session, const char *params, const char *answer)
{
	AUTO_JSON struct json_object *parsed = params ? json_tokener_parse(params) : NULL;
	const char *lone = field_string(parsed, "metrics", NULL);
	AUTO_JSON struct json_object *listed = lone ? field_append_string(NULL, "metrics", lone) : NULL;

	explain_patterns(session, field_array(listed ?: parsed, "metrics"), answer);
}

static int call(struct session *session, const char *method, const char *params, int format)
{
	AUTO_JSON struct json_object *result = NULL;
	AUTO_FREE char *answer = NULL;
	const char *text = NULL;
	int r = session_call_text(session, method, params, &text);

	if (r < 0)
		return session_fail(session, r == -EOPNOTSUPP ? -EINVAL : r);
	answer = must(strdup(text));
	if (format == 'j' || *answer != '{')
		json_print(stdout, answer);
	else if ((r = session_parse(session, answer, &result)) < 0)
		return session_fail(session, r);
	else
		print_rows(result, format == 'c');
	explain(session, params, answer);
	return 0;
}

int verb_call(struct invocation *invocation)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' },
		                                 { "table", no_argument, NULL, 't' },
		                                 { "csv", no_argument, NULL, 'c' },
		                                 { 0 } };
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *params = NULL;
	const char *method, *text = NULL;
	int format = isatty(STDOUT_FILENO) ? 't' : 'j', r;

	while ((r = verb_option(invocation, "j", options, usage)) != -1)
		format = r;
	if (optind == invocation->argc)
		return report(EXIT_USAGE, "name a method, such as hello; hwmond-protocol(7) lists them");
	method = invocation->argv[optind++];
	if (optind + 1 == invocation->argc &&
	    invocation->argv[optind][strspn(invocation->argv[optind], " \t\n")] == '{')
		text = invocation->argv[optind++];
	if (text && !json_is_valid(&(struct span){ text, strlen(text) }))
		verb_refuse_typography(text);
	while (optind < invocation->argc)
		params = add_parameter(params, invocation->argv[optind++]);
	r = session_open(&invocation->origin, &session);
	return r != 0 ? r : call(session, method, params ? field_encode(params) : text, format);
}
