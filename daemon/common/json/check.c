#include "common/json/check.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <hwmond/utf8.h>

/* The other tokens are their punctuation. */
enum token {
	TOKEN_END,
	TOKEN_SCALAR,
	TOKEN_STRING,
	TOKEN_BAD_ESCAPE, /* a string with one */
};

struct key {
	struct span inside;
	uint64_t hash;
};

struct checker {
	const struct json_limits *limits;
	const char *at, *end;
	int token;
	const char *token_start, *previous_end;
	size_t containers, commas;
	const char *bad_token, *bad_order;
	bool too_deep, repeated_key;
	struct key *keys; /* of the objects that are open */
	size_t key_count;
};

static bool take(struct checker *checker, char c)
{
	if (checker->at == checker->end || *checker->at != c)
		return false;
	checker->at++;
	return true;
}

static bool take_one_of(struct checker *checker, const char *choices)
{
	return checker->at < checker->end && *checker->at && strchr(choices, *checker->at) &&
	       take(checker, *checker->at);
}

static bool take_word(struct checker *checker, const char *word)
{
	size_t length = strlen(word);

	if ((size_t)(checker->end - checker->at) < length || memcmp(checker->at, word, length) != 0)
		return false;
	checker->at += length;
	return true;
}

static bool take_digits(struct checker *checker)
{
	const char *start = checker->at;

	while (checker->at < checker->end && *checker->at >= '0' && *checker->at <= '9')
		checker->at++;
	return checker->at > start;
}

static bool take_number(struct checker *checker)
{
	take(checker, '-');
	if (take(checker, '0') ? take_digits(checker) : !take_digits(checker))
		return false;
	if (take(checker, '.') && !take_digits(checker))
		return false;
	if (!take(checker, 'e') && !take(checker, 'E'))
		return true;
	take_one_of(checker, "+-");
	return take_digits(checker);
}

static bool take_escape(struct checker *checker)
{
	if (!take(checker, 'u'))
		return take_one_of(checker, "\"\\/bfnrt");
	for (int i = 0; i < 4; i++)
		if (!take_one_of(checker, "0123456789abcdefABCDEF"))
			return false;
	return true;
}

static int refuse_token(struct checker *checker, const char *problem)
{
	checker->bad_token = problem;
	checker->at = checker->end;
	return TOKEN_END;
}

static int read_string(struct checker *checker)
{
	int token = TOKEN_STRING;

	while (checker->at < checker->end) {
		uint32_t code = (unsigned char)*checker->at;
		size_t length = code < 0x80 ? 1 : utf8_decode(checker->at, checker->end - checker->at, &code);

		if (length == 0)
			return refuse_token(checker, "it is not valid UTF-8");
		checker->at += length;
		if (code == '"')
			return token;
		if (code < 0x20 ||
		    (code == '\\' && checker->limits->unambiguous && take_word(checker, "u0000")))
			return refuse_token(checker, "a string holds a NUL or a bare control character");
		if (code == '\\' && !take_escape(checker))
			token = TOKEN_BAD_ESCAPE;
	}
	return refuse_token(checker, "a string is not closed");
}

static int read_token(struct checker *checker)
{
	while (checker->at < checker->end) {
		checker->token_start = checker->at;
		switch (*checker->at) {
		case ' ':
		case '\t':
		case '\r':
		case '\n':
			checker->at++;
			continue;
		case '"':
			checker->at++;
			return read_string(checker);
		case '{':
		case '[':
			checker->containers++;
			return *checker->at++;
		case ',':
			checker->commas++;
			return *checker->at++;
		case '}':
		case ']':
		case ':':
			return *checker->at++;
		default:
			if (take_word(checker, "true") || take_word(checker, "false") ||
			    take_word(checker, "null") || take_number(checker))
				return TOKEN_SCALAR;
			return refuse_token(checker, "it holds something that is not a JSON value");
		}
	}
	return TOKEN_END;
}

static void advance(struct checker *checker)
{
	checker->previous_end = checker->at;
	checker->token = read_token(checker);
}

static bool accept_token(struct checker *checker, int token)
{
	if (checker->token != token)
		return false;
	advance(checker);
	return true;
}

/* The wording is json-c's, which clients have come to know. */
static bool refuse_order(struct checker *checker, const char *problem)
{
	checker->bad_order = checker->token == TOKEN_END ? "unexpected end of data" : problem;
	return false;
}

static bool is_too_large(const struct checker *checker)
{
	const struct json_limits *limits = checker->limits;

	return (limits->containers && checker->containers > limits->containers) ||
	       (limits->values && checker->commas >= limits->values);
}

static bool are_equal(struct span a, struct span b)
{
	while (a.size > 0 && b.size > 0)
		if (scan_character(&a) != scan_character(&b))
			return false;
	return a.size == b.size;
}

/* The object's earlier keys begin at `first`. Each key follows a brace or a comma, so the limits bound them.
 */
static void note_key(struct checker *checker, size_t first)
{
	struct key key = { { checker->token_start + 1, checker->at - checker->token_start - 2 } };

	if (is_too_large(checker))
		return;
	for (struct span rest = key.inside; rest.size > 0;)
		key.hash = (key.hash ^ scan_character(&rest)) * UINT64_C(0x100000001b3);
	for (size_t i = first; i < checker->key_count && !checker->repeated_key; i++)
		checker->repeated_key =
			checker->keys[i].hash == key.hash && are_equal(checker->keys[i].inside, key.inside);
	checker->keys[checker->key_count++] = key;
}

static bool check_key(struct checker *checker, size_t first)
{
	if (checker->token != TOKEN_STRING)
		return refuse_order(checker, checker->token == TOKEN_BAD_ESCAPE ? "invalid string sequence"
		                             : checker->token == '}'
		                                     ? "unexpected character"
		                                     : "quoted object property name expected");
	if (checker->limits->unambiguous)
		note_key(checker, first);
	advance(checker);
	return accept_token(checker, ':') ||
	       refuse_order(checker, "object property name separator ':' expected");
}

static bool check_value(struct checker *checker, unsigned depth)
{
	int closer = checker->token == '{' ? '}' : ']';
	size_t first_key = checker->key_count;

	if (accept_token(checker, TOKEN_STRING) || accept_token(checker, TOKEN_SCALAR))
		return true;
	if (checker->token != '{' && checker->token != '[')
		return refuse_order(checker, checker->token == TOKEN_BAD_ESCAPE ? "invalid string sequence"
		                                                                : "unexpected character");
	checker->too_deep = depth == checker->limits->depth;
	if (checker->too_deep)
		return false;
	advance(checker);
	if (accept_token(checker, closer))
		return true;
	do {
		if ((closer == '}' && !check_key(checker, first_key)) || !check_value(checker, depth + 1))
			return false;
	} while (accept_token(checker, ','));
	checker->key_count = first_key;
	if (accept_token(checker, closer))
		return true;
	if (checker->token_start == checker->previous_end &&
	    isdigit((unsigned char)checker->previous_end[-1]) && checker->token != '}' &&
	    checker->token != ']')
		return refuse_order(checker, "number expected");
	return refuse_order(checker, closer == '}' ? "object value separator ',' expected"
	                                           : "array value separator ',' expected");
}

int json_check(struct span *json, const struct json_limits *limits, const char **ret_problem)
{
	struct key keys[JSON_UNIQUE_KEYS_MAX];
	struct checker checker = { limits, json->size ? json->text : "", .keys = keys };
	const char *start;

	assert(!limits->unambiguous || (limits->containers && limits->values &&
	                                limits->containers + limits->values <= JSON_UNIQUE_KEYS_MAX));
	checker.end = checker.at + json->size;
	advance(&checker);
	start = checker.token_start;
	if (check_value(&checker, 0) && checker.token != TOKEN_END)
		refuse_order(&checker, "unexpected character");
	/* A bad token says more about what went wrong than the disorder before it does. */
	while (checker.token != TOKEN_END)
		advance(&checker);
	if (!checker.bad_token && (is_too_large(&checker) || checker.too_deep))
		return is_too_large(&checker) ? -E2BIG : -ELOOP;
	*ret_problem = checker.bad_token ?: checker.bad_order ?: checker.repeated_key ? "a key is given twice" : NULL;
	if (*ret_problem)
		return -EINVAL;
	*json = (struct span){ start, checker.previous_end - start };
	return 0;
}
