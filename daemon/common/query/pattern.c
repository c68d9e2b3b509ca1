#include "common/query/pattern.h"

#include "common/query/regex.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>

#define MATCHERS_MAX 8
#define SPACE " \t\n"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
/* Prometheus's label for the metric's name. */
#define NAME_LABEL "__name__"

struct matcher {
	const char *label, *value;
	struct regex *regex;
	bool negated, about_name;
};

struct pattern {
	const char *name;
	bool glob_values;
	size_t count;
	struct matcher matchers[MATCHERS_MAX];
	char texts[];
};

struct parser {
	const char *at;
	struct pattern *pattern;
	char *free_text;
	struct pattern_problem *problem;
};

PRINTF_LIKE(2, 3) static int refuse(struct parser *parser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(parser->problem->text, sizeof(parser->problem->text), format, args);
	va_end(args);
	return -EINVAL;
}

/* U+2018 to U+201F, which word processors and chat programs put in place of ' and ". */
static bool has_curly_quote(const char *text, size_t size)
{
	for (const char *at = text; at < text + size; at++)
		if (strncmp(at, "\xe2\x80", 2) == 0 && ((unsigned char)at[2] & 0xf8) == 0x98)
			return true;
	return false;
}

static int refuse_curly_quote(struct parser *parser)
{
	return refuse(parser, "it has curly quotes; type straight ones (\")");
}

static int expected(struct parser *parser, const char *what)
{
	if (has_curly_quote(parser->at, strlen(parser->at)))
		return refuse_curly_quote(parser);
	if (*parser->at)
		return refuse(parser, "expected %s at '%.40s'", what, parser->at);
	return refuse(parser, "expected %s at the end", what);
}

static void advance(struct parser *parser, size_t size)
{
	parser->at += size;
	parser->at += strspn(parser->at, SPACE);
}

static bool take(struct parser *parser, const char *token)
{
	if (strncmp(parser->at, token, strlen(token)) != 0)
		return false;
	advance(parser, strlen(token));
	return true;
}

/* Without the white space at its end. */
static const char *take_text(struct parser *parser, size_t size)
{
	char *text = memcpy(parser->free_text, parser->at, size);

	advance(parser, size);
	while (size > 0 && strchr(SPACE, text[size - 1]))
		size--;
	text[size] = '\0';
	parser->free_text += size + 1;
	return text;
}

/* A backslash escapes the quote and itself. Any other stays, so that "\d" works as "\\d" does. */
static int take_quoted(struct parser *parser, struct matcher *matcher)
{
	const char *at = parser->at;
	char quote = *at++;

	matcher->value = parser->free_text;
	for (; *at && *at != quote; at++) {
		if (*at == '\\' && quote != '`' && (at[1] == quote || at[1] == '\\'))
			at++;
		*parser->free_text++ = *at;
	}
	if (!*at && has_curly_quote(parser->at, at - parser->at))
		return refuse_curly_quote(parser);
	if (!*at)
		return refuse(parser, "the value of %.40s lacks its closing %c", matcher->label, quote);
	*parser->free_text++ = '\0';
	advance(parser, at + 1 - parser->at);
	return 0;
}

/* A bare value ends at a comma or brace, unless that belongs to a count, as in [0-9]{1,2}. */
static int take_bare(struct parser *parser, struct matcher *matcher)
{
	size_t size = 0;

	for (int depth = 0; !strchr("\"'`=", parser->at[size]); size++) {
		if (depth == 0 && strchr(",}", parser->at[size]))
			break;
		depth += (parser->at[size] == '{') - (parser->at[size] == '}');
	}
	if (has_curly_quote(parser->at, size))
		return refuse_curly_quote(parser);
	if (size == 0 && (parser->pattern->glob_values || !*parser->at || *parser->at == '='))
		return expected(parser, "a label's value");
	matcher->value = take_text(parser, size);
	return 0;
}

static int take_matcher(struct parser *parser, struct matcher *matcher)
{
	const char *problem;
	bool regex;
	int r;

	if (strspn(parser->at, WORD_CHARACTERS) == 0)
		return expected(parser, "a label");
	matcher->label = take_text(parser, strspn(parser->at, WORD_CHARACTERS));
	matcher->about_name = strcmp(matcher->label, NAME_LABEL) == 0;
	matcher->negated = *parser->at == '!';
	regex = take(parser, "=~") || take(parser, "!~");
	if (!regex && !take(parser, "=") && !take(parser, "!="))
		return expected(parser, "=~, !~, = or !=");
	r = *parser->at && strchr("\"'`", *parser->at) ? take_quoted(parser, matcher)
	                                               : take_bare(parser, matcher);
	if (r < 0 || !regex)
		return r;
	r = regex_compile(matcher->value, &matcher->regex, &problem);
	if (r == -EINVAL)
		return refuse(parser, "the regular expression for %.40s is wrong: %s", matcher->label,
		              problem);
	return r;
}

static int take_matchers(struct parser *parser)
{
	struct pattern *pattern = parser->pattern;

	while (!take(parser, "}")) {
		int r;

		if (pattern->count == MATCHERS_MAX)
			return expected(parser, "at most 8 labels");
		r = take_matcher(parser, &pattern->matchers[pattern->count++]);
		if (r < 0)
			return r;
		if (!take(parser, ",") && *parser->at != '}')
			return expected(parser, "a comma or }");
	}
	return 0;
}

static int take_pattern(struct parser *parser)
{
	size_t size = strcspn(parser->at, "{}=");
	bool braces = parser->at[size] == '{';
	int r = 0;

	if (has_curly_quote(parser->at, size))
		return refuse_curly_quote(parser);
	if (parser->at[size] == '=')
		return refuse(parser, "labels go in braces, which a shell removes unless the pattern is in "
		                      "quotes: 'cpu_busy_ratio{cpu=\"3\"}'");
	parser->pattern->name = size == 0 && braces ? "*" : take_text(parser, size);
	if (take(parser, "{"))
		r = take_matchers(parser);
	return r == 0 && *parser->at ? expected(parser, braces ? "nothing more" : "{") : r;
}

static int take_selector(struct parser *parser)
{
	if (strspn(parser->at, WORD_CHARACTERS) == 0)
		return expected(parser, "a metric");
	parser->pattern->glob_values = true;
	parser->pattern->name = take_text(parser, strspn(parser->at, WORD_CHARACTERS));
	return take(parser, "{") ? take_matchers(parser) : 0;
}

static int parse(const char **text, int (*grammar)(struct parser *parser), struct pattern **ret,
                 struct pattern_problem *problem)
{
	size_t terminators = 2 * MATCHERS_MAX + 1;
	AUTO(pattern_free)
	struct pattern *pattern = calloc(1, sizeof(*pattern) + strlen(*text) + terminators);
	struct parser parser = { *text, pattern, pattern ? pattern->texts : NULL, problem };
	int r;

	advance(&parser, 0);
	r = pattern ? grammar(&parser) : -ENOMEM;
	if (r == -ENOMEM)
		refuse(&parser, "out of memory");
	if (r < 0)
		return r;
	*text = parser.at;
	*ret = TAKE(pattern);
	return 0;
}

int pattern_parse(const char *text, struct pattern **ret, struct pattern_problem *problem)
{
	return parse(&text, take_pattern, ret, problem);
}

int pattern_parse_selector(const char **text, struct pattern **ret, struct pattern_problem *problem)
{
	return parse(text, take_selector, ret, problem);
}

void pattern_free(struct pattern *pattern)
{
	for (size_t i = 0; pattern && i < pattern->count; i++)
		free(pattern->matchers[i].regex);
	free(pattern);
}

const char *pattern_name(const struct pattern *pattern)
{
	return pattern->name;
}

const char *pattern_label(const struct pattern *pattern, size_t index)
{
	for (size_t i = 0; i < pattern->count; i++)
		if (!pattern->matchers[i].about_name && index-- == 0)
			return pattern->matchers[i].label;
	return NULL;
}

static bool accepts(const struct pattern *pattern, const struct matcher *matcher, const char *value,
                    uint64_t *steps)
{
	uint64_t taken = 4;
	bool found = matcher->regex         ? regex_matches(matcher->regex, value, &taken)
	             : pattern->glob_values ? fnmatch(matcher->value, value, 0) == 0
	                                    : strcmp(matcher->value, value) == 0;

	if (steps)
		*steps += taken;
	return found != matcher->negated;
}

static size_t find_label(const struct labels *labels, const char *name)
{
	size_t i = 0;

	while (i < labels->count && strcmp(labels->names[i], name) != 0)
		i++;
	return i;
}

bool pattern_names(const struct pattern *pattern, const char *metric, const struct labels *labels,
                   uint64_t *steps)
{
	if (fnmatch(pattern->name, metric, 0) != 0)
		return false;
	for (const struct matcher *matcher = pattern->matchers; matcher < pattern->matchers + pattern->count;
	     matcher++) {
		bool lacking = labels && find_label(labels, matcher->label) == labels->count;

		if ((matcher->about_name || lacking) &&
		    !accepts(pattern, matcher, matcher->about_name ? metric : "", steps))
			return false;
	}
	return true;
}

bool pattern_matches(const struct pattern *pattern, const struct labels *labels, uint64_t *steps)
{
	for (const struct matcher *matcher = pattern->matchers; matcher < pattern->matchers + pattern->count;
	     matcher++) {
		size_t i = find_label(labels, matcher->label);

		if (!matcher->about_name &&
		    !accepts(pattern, matcher, i < labels->count ? labels->values[i] : "", steps))
			return false;
	}
	return true;
}
