#include "verbs/output.h"

#include <string.h>

#include "common/json/write.h"
#include "session/explain.h"

struct json_object *output_add_patterns(struct json_object *params, const struct invocation *invocation)
{
	for (int i = optind; i < invocation->argc; i++) {
		const char *word = invocation->argv[i];

		verb_refuse_typography(word);
		/* Unquoted, a{b=1,c=2} arrives as ab=1 ac=2. */
		if (strchr(word, '=') && !strchr(word, '{'))
			exit(report(EXIT_USAGE,
			            "no metric matches '%s'; labels go between braces, and the pattern "
			            "between quotes: 'cpu_busy_ratio{cpu=\"3\"}'",
			            word));
		params = output_add_list(params, "metrics", word);
	}
	return params;
}

static size_t word_length(const char *word)
{
	size_t length = 0;
	char quote = 0;

	for (int depth = 0; word[length] && (word[length] != ',' || depth > 0); length++)
		if (quote && word[length] == '\\' && word[length + 1])
			length++;
		else if (quote)
			quote = word[length] == quote ? 0 : quote;
		else if (word[length] == '"' || word[length] == '\'')
			quote = word[length];
		else
			depth += !!strchr("{[", word[length]) - !!strchr("}]", word[length]);
	return length;
}

struct json_object *output_add_list(struct json_object *params, const char *key, const char *words)
{
	do {
		const char *start = words + strspn(words, " ");
		AUTO_FREE char *word = must(strndup(start, word_length(start)));

		params = field_append_string(params, key, word);
		words = start + strlen(word);
	} while (*words++ && *words);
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
	verb_refuse_typography(*file);
	return verb_option(invocation, letters, options, usage);
}

void output_note_simulated(struct session *session)
{
	if (session_playback(session) && session_playback(session)->simulated)
		session_say(session, "the data in this recording is simulated");
}

void output_note_present(struct session *session, const char *what)
{
	if (session_playback(session) && session_playback(session)->from_daemon)
		session_say(session, "this is the present %s; the daemon keeps no earlier one for --at",
		            what);
}

int output_print(struct session *session, const char *text, output_printer *print)
{
	AUTO_JSON struct json_object *result = NULL;
	int r;

	if (!print) {
		json_print(stdout, text);
		return 0;
	}
	r = session_parse(session, text, &result);
	if (r < 0)
		return session_fail(session, r);
	if (field_object(result, "metrics") &&
	    json_object_object_length(field_object(result, "metrics")) == 0)
		return EXIT_FAILURE;
	output_note_simulated(session);
	print(result);
	return 0;
}

int output_call(struct session *session, const char *method, struct json_object *params,
                output_printer *print)
{
	AUTO_FREE char *text = NULL;
	int r;

	session_hold_remarks(session);
	r = session_call_copy(session, method, params, &text);
	if (r < 0)
		return session_fail(session, r);
	session_remark_on_left_out(session, text);
	r = explain_patterns(session, field_get(params, "metrics"), text);
	return r != 0 ? r : output_print(session, text, print);
}
