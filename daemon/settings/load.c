#include "common/nearest.h"
#include "common/typed/quotes.h"
#include "config.h"
#include "settings/settings.h"
#include "settings/value.h"

#include <assert.h>
#include <ctype.h>
#include <hwmond/cleanup.h>
#include <ini.h>
#include <stdarg.h>
#include <string.h>

#define FILE_MAX (1 << 20)
#define SETTINGS_LINE_MAX 4400

/* Debian's inih has these as variables. Elsewhere they are missing, and lines end at 200 bytes. */
extern int ini_max_line __attribute__((weak));
extern bool ini_allow_inline_comments __attribute__((weak));

struct parser {
	struct settings *settings;
	struct settings_problem *problem;
	const char *name;
	const char *text, *end;
	unsigned line; /* 0 for a --set */
	bool failed;
};

/* Records the first problem. */
PRINTF_LIKE(2, 3) static int fail(struct parser *parser, const char *format, ...)
{
	char *text = parser->problem->text;
	size_t size = sizeof(parser->problem->text), used;
	va_list args;

	if (parser->failed)
		return -EINVAL;
	parser->failed = true;
	used = parser->line ? snprintf(text, size, "%.*s:%u: ", PATH_MAX, parser->name, parser->line)
	                    : snprintf(text, size, "%.*s: ", PATH_MAX, parser->name);
	va_start(args, format);
	vsnprintf(text + used, size - used, format, args);
	va_end(args);
	return -EINVAL;
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length > 0 && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

/* Takes off quotes and a trailing comment. NULL if a quote is not closed, or more than a comment follows. */
static char *unwrap(char *value, bool free_text)
{
	char *end;

	if (*value == '"' || *value == '\'') {
		end = strchr(value + 1, *value);
		if (!end || !strchr("#;", end[1 + strspn(end + 1, " \t")]))
			return NULL;
		*end = '\0';
		return free_text ? value + 1 : trim(value + 1);
	}
	/* In a path or a name, these characters start a comment only after a blank. */
	for (end = value; (end = strpbrk(end, "#;")); end++)
		if (!free_text || end == value || isblank((unsigned char)end[-1])) {
			*end = '\0';
			break;
		}
	return trim(value);
}

static int find_section(struct parser *parser, const char *name, const char *key,
                        struct settings_section *ret)
{
	struct nearest nearest = { .word = name };

	for (size_t i = 0; settings_section(i, ret); i++) {
		if (strcasecmp(name, ret->name) == 0)
			return 0;
		nearest_offer(&nearest, ret->name);
	}
	if (!*name)
		return fail(parser, "\"%.80s\" belongs to no section; put a line such as [sampling] above it",
		            key);
	return fail(parser, "unknown section [%.80s]; did you mean [%s]?", name, nearest.best);
}

static int fail_unknown_key(struct parser *parser, const struct settings_section *section, const char *key)
{
	struct nearest nearest = { .word = key };
	struct settings_section other;

	for (size_t i = 0; settings_section(i, &other); i++)
		for (size_t k = 0; k < other.key_count; k++)
			if (strcasecmp(key, other.keys[k].key) == 0)
				return fail(parser,
				            "unknown key \"%.80s\" in [%s]; did you mean \"%s\" in [%s]?",
				            key, section->name, other.keys[k].key, other.name);
	for (size_t k = 0; k < section->key_count; k++)
		nearest_offer(&nearest, section->keys[k].key);
	return fail(parser, "unknown key \"%.80s\" in [%s]; did you mean \"%s\"?", key, section->name,
	            nearest.best);
}

/* `key` may bring its own section, as in "sampling.period". All three texts are changed. */
static int assign(struct parser *parser, char *section_name, char *key, char *value)
{
	char problem[VALUE_PROBLEM_MAX] = "", *dot = strchr(key, '.');
	const struct setting *setting = NULL;
	struct settings_section section;
	bool quoted;

	if (quotes_are_curly(key))
		return fail(parser, "%.80s %s", key, QUOTES_ADVICE);
	if (dot) {
		*dot = '\0';
		section_name = key;
		key = dot + 1;
	}
	key = trim(key);
	if (find_section(parser, trim(section_name), key, &section) < 0)
		return -EINVAL;
	for (size_t k = 0; k < section.key_count; k++)
		if (strcasecmp(key, section.keys[k].key) == 0)
			setting = &section.keys[k];
	if (!setting)
		return fail_unknown_key(parser, &section, key);

	value = trim(value);
	quoted = *value == '"' || *value == '\'';
	value = unwrap(value, setting->type == SETTING_TEXT || setting->type == SETTING_PATH);
	if (!value)
		return fail(parser, "the value of %s.%s does not end at a straight closing quote",
		            section.name, setting->key);
	if (!quoted && quotes_are_curly(value))
		return fail(parser, "the value %.80s of %s.%s %s", value, section.name, setting->key,
		            QUOTES_ADVICE);
	if (setting_assign(setting, value, parser->settings, problem) < 0)
		return fail(parser, "bad value \"%.80s\" for %s.%s: %s", value, section.name, setting->key,
		            problem);
	return 0;
}

static int on_pair(void *user, const char *section, const char *key, const char *value)
{
	AUTO_FREE char *section_copy = strdup(section), *key_copy = strdup(key), *value_copy = strdup(value);

	if (!section_copy || !key_copy || !value_copy)
		fail(user, "out of memory");
	else
		assign(user, section_copy, key_copy, value_copy);
	return 1; /* so that inih's own result means a line that it could not split */
}

/* Text pasted from a web page has no-break spaces where it shows blanks. */
static void unbreak_spaces(char *line)
{
	for (char *space; (space = strstr(line, "\xc2\xa0"));) {
		*space = ' ';
		memmove(space + 1, space + 2, strlen(space + 2) + 1);
	}
	memmove(line, line + strspn(line, " \t"), strlen(line) - strspn(line, " \t") + 1);
}

/* Hands inih one line without its indentation, which it would take for a continuation. */
static char *next_line(char *line, int size, void *user)
{
	struct parser *parser = user;
	const char *start;

	if (parser->failed || parser->text == parser->end)
		return NULL;
	parser->line++;
	while (parser->text < parser->end && isblank((unsigned char)*parser->text))
		parser->text++;
	for (start = parser->text; parser->text < parser->end && !strchr("\r\n", *parser->text);)
		parser->text++;
	if (parser->text < parser->end && *parser->text == '\0')
		fail(parser, "this is not UTF-8 text; save the file as UTF-8");
	else if (parser->text - start > size - 2 && !strchr("#;", *start))
		fail(parser, "the line is longer than %d bytes", size - 2);
	if (parser->failed)
		return NULL;
	snprintf(line, size, "%.*s", (int)(parser->text - start), start);
	unbreak_spaces(line);
	if (parser->end - parser->text >= 2 && memcmp(parser->text, "\r\n", 2) == 0)
		parser->text++;
	parser->text += parser->text < parser->end;
	return line;
}

int settings_parse(struct settings *settings, const char *name, const char *text, size_t size,
                   struct settings_problem *problem)
{
	struct parser parser = { settings, problem, name, text, text + size };
	int bad_line;

	if (&ini_max_line && &ini_allow_inline_comments) {
		ini_max_line = SETTINGS_LINE_MAX;
		ini_allow_inline_comments = false;
	}
	bad_line = ini_parse_stream(next_line, &parser, on_pair, &parser);
	if (bad_line > 0) {
		parser.failed = false;
		parser.line = bad_line;
		fail(&parser, "expected \"key = value\", \"[section]\" or a comment that starts with #");
	}
	return parser.failed ? -EINVAL : 0;
}

static int load_file(struct settings *settings, const char *path, bool optional,
                     struct settings_problem *problem)
{
	struct parser parser = { .problem = problem, .name = path };
	AUTO_FREE char *text = malloc(FILE_MAX + 1);
	AUTO(fclose) FILE *file = fopen(path, "re");
	size_t size;

	if (!file || !text)
		return optional && errno == ENOENT
		               ? 0
		               : fail(&parser, "cannot read the settings: %s", strerror(errno));
	size = fread(text, 1, FILE_MAX + 1, file);
	if (ferror(file))
		return fail(&parser, "cannot read the settings: %s", strerror(errno));
	if (size > FILE_MAX)
		return fail(&parser, "a settings file can have at most %d bytes", FILE_MAX);
	return settings_parse(settings, path, text, size, problem);
}

static int is_drop_in(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && suffix && strcmp(suffix, ".conf") == 0;
}

static int load_drop_ins(struct settings *settings, const char *main_path, struct settings_problem *problem)
{
	char path[PATH_MAX + NAME_MAX];
	struct parser parser = { .problem = problem, .name = path };
	AUTO_FREE struct dirent **entries = NULL;
	int count, r = 0;

	snprintf(path, sizeof(path), "%s.d", main_path);
	count = scandir(path, &entries, is_drop_in, alphasort);
	if (count < 0 && errno != ENOENT && errno != ENOTDIR)
		return fail(&parser, "cannot list the settings: %s", strerror(errno));
	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%s.d/%s", main_path, entries[i]->d_name);
		if (r == 0)
			r = load_file(settings, path, false, problem);
		free(entries[i]);
	}
	return r;
}

static int apply_override(struct settings *settings, const char *text, struct settings_problem *problem)
{
	struct parser parser = { settings, problem, "--set" };
	AUTO_FREE char *key = strdup(text);
	char *equals = key ? strchr(key, '=') : NULL, no_section[] = "";

	if (!equals || !memchr(key, '.', equals - key))
		return fail(&parser, "\"%.80s\" is not of the form SECTION.KEY=VALUE", text);
	*equals = '\0';
	return assign(&parser, no_section, key, equals + 1);
}

void settings_set_defaults(struct settings *settings)
{
	char problem[VALUE_PROBLEM_MAX];
	struct settings_section section;

	memset(settings, 0, sizeof(*settings));
	for (size_t i = 0; settings_section(i, &section); i++)
		for (size_t k = 0; k < section.key_count; k++) {
			int r = setting_assign(&section.keys[k], section.keys[k].fallback ?: "", settings,
			                       problem);

			assert(r == 0);
		}
}

int settings_load(const struct settings_origin *origin, struct settings *ret,
                  struct settings_problem *problem)
{
	const char *path = origin->path ?: SYSCONFDIR "/hwmond/hwmond.conf";
	struct general_settings *general = &ret->general;
	int r;

	settings_set_defaults(ret);
	if (origin->as_service)
		snprintf(general->container_socket, sizeof(general->container_socket),
		         "/run/hwmond-public/hwmond.sock");
	if (origin->state_directory)
		snprintf(general->history_directory, sizeof(general->history_directory), "%.*s",
		         (int)strcspn(origin->state_directory, ":"), origin->state_directory);

	r = load_file(ret, path, !origin->path, problem);
	if (r == 0)
		r = load_drop_ins(ret, path, problem);
	for (size_t i = 0; r == 0 && i < origin->override_count; i++)
		r = apply_override(ret, origin->overrides[i], problem);
	return r;
}
