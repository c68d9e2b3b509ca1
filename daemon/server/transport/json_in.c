#include "server/transport/json_in.h"

#include <ctype.h>
#include <errno.h>
#include <hwmond/utf8.h>
#include <string.h>

struct scanner {
	const char *at, *end;
	size_t members, containers, commas;
};

static bool take(struct scanner *scanner, const char *any_of)
{
	if (scanner->at == scanner->end || !*scanner->at || !strchr(any_of, *scanner->at))
		return false;
	scanner->at++;
	return true;
}

static bool take_word(struct scanner *scanner, const char *word)
{
	size_t length = strlen(word);

	if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, word, length) != 0)
		return false;
	scanner->at += length;
	return true;
}

static bool take_digits(struct scanner *scanner)
{
	const char *start = scanner->at;

	while (scanner->at < scanner->end && isdigit((unsigned char)*scanner->at))
		scanner->at++;
	return scanner->at > start;
}

static bool take_number(struct scanner *scanner)
{
	take(scanner, "-");
	if (take(scanner, "0") ? take_digits(scanner) : !take_digits(scanner))
		return false;
	if (take(scanner, ".") && !take_digits(scanner))
		return false;
	if (!take(scanner, "eE"))
		return true;
	take(scanner, "+-");
	return take_digits(scanner);
}

static const char *scan_string(struct scanner *scanner)
{
	while (scanner->at < scanner->end && *scanner->at != '"') {
		uint32_t code = 0;
		size_t length = utf8_decode(scanner->at, scanner->end - scanner->at, &code);

		if (length == 0)
			return "it is not valid UTF-8";
		if (code < 0x20 || (code == '\\' && take_word(scanner, "\\u0000")))
			return "a string holds a NUL or a bare control character";
		scanner->at += length;
		if (code == '\\')
			take(scanner, "\"\\");
	}
	return take(scanner, "\"") ? NULL : "a string is not closed";
}

/* Checks the tokens and counts the members; json-c checks how they are put together. */
static const char *scan(struct scanner *scanner)
{
	const char *problem = NULL;

	while (!problem && scanner->at < scanner->end) {
		if (take(scanner, "\""))
			problem = scan_string(scanner);
		else if (take(scanner, ":"))
			scanner->members++;
		else if (take(scanner, "{["))
			scanner->containers++;
		else if (take(scanner, ","))
			scanner->commas++;
		else if (!take(scanner, "}] \t\r") && !take_word(scanner, "true") &&
		         !take_word(scanner, "false") && !take_word(scanner, "null") && !take_number(scanner))
			problem = "it holds something that is not a JSON value";
	}
	return problem;
}

static size_t count_members(struct json_object *value)
{
	size_t count = 0;

	if (json_object_is_type(value, json_type_array))
		for (size_t i = 0; i < json_object_array_length(value); i++)
			count += count_members(json_object_array_get_idx(value, i));
	else if (json_object_is_type(value, json_type_object))
		for (struct lh_entry *entry = json_object_get_object(value)->head; entry; entry = entry->next)
			count += 1 + count_members(lh_entry_v(entry));
	return count;
}

int json_in_parse(struct json_tokener *tokener, const char *text, size_t size, struct json_object **ret,
                  const char **ret_problem)
{
	struct scanner scanner = { text, text + size };
	struct json_object *value;
	enum json_tokener_error error;
	bool whole;

	if ((*ret_problem = scan(&scanner)))
		return -EINVAL;
	if (scanner.containers > REQUEST_CONTAINERS_MAX || scanner.commas >= REQUEST_VALUES_MAX) {
		*ret_problem = "a line can have at most 128 objects and lists, and 1,024 values";
		return -E2BIG;
	}
	json_tokener_reset(tokener);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	value = json_tokener_parse_ex(tokener, text, (int)size);
	whole = json_tokener_get_parse_end(tokener) == size;
	/* A number or a word alone ends only with the text. */
	if (json_tokener_get_error(tokener) == json_tokener_continue)
		value = json_tokener_parse_ex(tokener, "", 1);
	error = json_tokener_get_error(tokener);
	if (error == json_tokener_success && whole && count_members(value) == scanner.members) {
		*ret = value;
		return 0;
	}
	json_object_put(value);
	if (error == json_tokener_error_depth) {
		*ret_problem = "a request can be at most 8 levels deep";
		return -E2BIG;
	}
	*ret_problem = error != json_tokener_success ? json_tokener_error_desc(error)
	               : whole                       ? "a key is given twice"
	                                             : "a line holds one JSON text";
	return -EINVAL;
}
