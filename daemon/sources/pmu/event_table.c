#include "sources/pmu/event_table.h"

#include "base/array.h"
#include "base/file.h"

#include <ctype.h>
#include <ini.h>
#include <stdarg.h>
#include <string.h>

#define TABLE_FILE_MAX 65536
#define SECTION_MAX 49 /* inih cuts a section's name to this length without a word */

struct parser {
	struct event_table *table;
	char section[SECTION_MAX + 1];
	bool holds, names_model; /* of a [define] section's condition */
	bool estimate;           /* of the rule's emit lines from here on */
	char fault[TABLE_PROBLEM_MAX / 2];
};

PRINTF_LIKE(2, 3) static int refuse(struct parser *parser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(parser->fault, sizeof(parser->fault), format, args);
	va_end(args);
	return -EINVAL;
}

static char *keep(struct event_table *table, const char *text)
{
	char *copy;

	if (ARRAY_RESERVE(table->texts, table->text_capacity, table->text_count + 1) < 0)
		return NULL;
	copy = strdup(text);
	if (copy)
		table->texts[table->text_count++] = copy;
	return copy;
}

static char *next_word(char **text)
{
	return strtok_r(*text, " \t", text);
}

const struct table_word *event_table_word(const struct event_table *table, const char *name)
{
	for (size_t i = 0; i < table->word_count; i++)
		if (strcmp(table->words[i].name, name) == 0)
			return &table->words[i];
	return NULL;
}

const struct definition *event_table_definition(const struct event_table *table, int rule, const char *name)
{
	for (size_t i = 0; i < table->definition_count; i++) {
		const struct definition *definition = &table->definitions[i];

		if ((definition->rule < 0 || definition->rule == rule) && strcmp(definition->name, name) == 0)
			return definition;
	}
	return NULL;
}

bool event_table_knows_model(const struct event_table *table)
{
	for (size_t i = 0; i < table->word_count; i++)
		if (table->words[i].model && table->words[i].value != 0)
			return true;
	return false;
}

const struct metric *source_metric(const struct source *source, const char *name)
{
	for (size_t i = 0; i < source->metric_count; i++)
		if (strcmp(source->metrics[i].name, name) == 0)
			return &source->metrics[i];
	return NULL;
}

/* "skx clx +smt -topdown": one of the plain words if there are any, every +word, and no -word. */
static int test_condition(struct parser *parser, char *text, bool *ret_holds, bool *ret_names_model)
{
	bool offered = false, one = false, all = true, only_models = true;

	for (const char *name; (name = next_word(&text));) {
		bool plain = name[0] != '+' && name[0] != '-';
		const struct table_word *word = event_table_word(parser->table, name + !plain);

		if (!word)
			return refuse(parser, "%s is neither a model nor an option", name);
		if (plain) {
			offered = true;
			one |= word->value != 0;
			only_models &= word->model;
		} else {
			all &= (word->value != 0) == (name[0] == '+');
		}
	}
	*ret_holds = all && (one || !offered);
	if (ret_names_model)
		*ret_names_model = offered && only_models;
	return 0;
}

/* Whether "0x00-0x0f,0x21" holds the number: 1, 0 or -EINVAL. No list holds every number. */
static int ranges_hold(char *list, int number)
{
	bool held = !list;

	while (list) {
		char *last = strsep(&list, ",");
		const char *first = strsep(&last, "-");
		int64_t low, high;

		if (parse_i64(first, &low) < 0 || parse_i64(last ? last : first, &high) < 0)
			return -EINVAL;
		held |= number >= low && number <= high;
	}
	return held;
}

static int add_model(struct parser *parser, const char *name, char *text)
{
	struct event_table *table = parser->table;
	const int numbers[] = { table->identity.family, table->identity.model, table->identity.stepping };
	const char *vendor_name = next_word(&text);
	const struct table_word *vendor = vendor_name ? event_table_word(table, vendor_name) : NULL;
	bool matches = vendor && vendor->value != 0;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		char *list = next_word(&text);
		int r = ranges_hold(list, numbers[i]);

		if (!vendor || r < 0 || (!list && i < 2))
			return refuse(parser, "expected VENDOR FAMILY MODELS [STEPPINGS]");
		matches &= r;
	}
	if (event_table_word(table, name))
		return refuse(parser, "the name %s is taken", name);
	if (table->word_count == TABLE_WORDS_MAX)
		return refuse(parser, "too many models");
	table->words[table->word_count++] = (struct table_word){ name, matches, .model = true };
	return 0;
}

static int accept_any_name(void *userdata, const char *name, struct formula_meaning *ret)
{
	return 0;
}

static int check_formula(struct parser *parser, const char *text)
{
	double unused;

	return formula_constant(text, accept_any_name, NULL, &unused) < 0 ? refuse(parser, "bad formula") : 0;
}

static int add_definition(struct event_table *table, struct definition definition)
{
	if (ARRAY_RESERVE(table->definitions, table->definition_capacity, table->definition_count + 1) < 0)
		return -ENOMEM;
	table->definitions[table->definition_count++] = definition;
	return 0;
}

static int define(struct parser *parser, const char *name, const char *text)
{
	bool formula = isdigit((unsigned char)text[0]) || text[0] == '(';

	if (formula && check_formula(parser, text) < 0)
		return -EINVAL;
	/* A wrong code opens without an error and counts something else. */
	if (!formula && strchr(text, '=') && !parser->names_model)
		return refuse(parser, "a raw code needs a section that names its models");
	return parser->holds ? add_definition(parser->table, (struct definition){ name, text, -1, formula })
	                     : 0;
}

static int add_group(struct parser *parser, struct rule *rule, char *names, struct rule_event event)
{
	event.group = rule->group_count++;
	while ((event.name = next_word(&names))) {
		if (rule->event_count == RULE_EVENTS_MAX)
			return refuse(parser, "more than %d events in one rule", RULE_EVENTS_MAX);
		rule->events[rule->event_count++] = event;
	}
	return 0;
}

static int mark_never_still(struct parser *parser, struct rule *rule, char *names)
{
	for (const char *name; (name = next_word(&names));) {
		unsigned i = 0;

		while (i < rule->event_count && strcmp(rule->events[i].name, name) != 0)
			i++;
		if (i == rule->event_count)
			return refuse(parser, "%s is in no group above", name);
		rule->events[i].never_still = true;
	}
	return 0;
}

static int set_labels(struct parser *parser, struct rule_emit *emit, char *text)
{
	const char *const *names = emit->metric->labels;

	for (char *value; (value = next_word(&text));) {
		const char *name = strsep(&value, "=");
		size_t i = 0;

		while (names[i] && strcmp(names[i], name) != 0)
			i++;
		if (!names[i] || !value)
			return refuse(parser, "%s has no label %s", emit->metric->name, name);
		emit->labels[i] = value;
	}
	for (size_t i = 0; names[i]; i++)
		if (!emit->labels[i] && strcmp(names[i], "cpu") != 0 && strcmp(names[i], "socket") != 0 &&
		    strcmp(names[i], "type") != 0)
			return refuse(parser, "the label %s needs a value", names[i]);
	return 0;
}

/* "METRIC LABEL=VALUE ...: NUMERATOR // DENOMINATOR" */
static int add_emit(struct parser *parser, struct rule *rule, char *text)
{
	char *head = strsep(&text, ":"), *bar = text ? strstr(text, "//") : NULL;
	const char *name = next_word(&head);
	struct rule_emit emit = { .numerator = text,
		                  .denominator = bar ? bar + 2 : NULL,
		                  .estimate = parser->estimate };

	emit.metric = name ? source_metric(parser->table->source, name) : NULL;
	if (!text || !emit.metric)
		return refuse(parser, "expected a metric of this source, its labels, a colon and a formula");
	if ((emit.metric->kind == METRIC_RATIO) != (bar != NULL))
		return refuse(parser, "ratios, and only ratios, are written NUMERATOR // DENOMINATOR");
	if (emit.estimate && !emit.metric->estimate)
		return refuse(parser, "%s is never an estimate", name);
	if (rule->emit_count == RULE_EMITS_MAX)
		return refuse(parser, "more than %d emit lines in one rule", RULE_EMITS_MAX);
	if (bar)
		*bar = '\0';
	if (check_formula(parser, emit.numerator) < 0 ||
	    (bar && check_formula(parser, emit.denominator) < 0) || set_labels(parser, &emit, head) < 0)
		return -EINVAL;
	rule->emits[rule->emit_count++] = emit;
	return 0;
}

static int set_spread(struct parser *parser, struct rule *rule, const char *text)
{
	if (strcmp(text, "socket") != 0 && strcmp(text, "host") != 0)
		return refuse(parser, "once is socket or host");
	rule->spread = text[0] == 's' ? SPREAD_SOCKET : SPREAD_HOST;
	return 0;
}

static int extend_rule(struct parser *parser, const char *key, char *value)
{
	int index = (int)parser->table->rule_count - 1;
	struct rule *rule = &parser->table->rules[index];

	if (strcmp(key, "on") == 0)
		return test_condition(parser, value, &rule->applies, NULL);
	if (strcmp(key, "group") == 0 || strcmp(key, "whole_group") == 0)
		return add_group(parser, rule, value, (struct rule_event){ .whole = key[0] == 'w' });
	if (strcmp(key, "joined_group") == 0)
		return add_group(parser, rule, value, (struct rule_event){ .joins = true });
	if (strcmp(key, "turns") == 0)
		return test_condition(parser, value, &rule->turns, NULL);
	if (strcmp(key, "turns_if_scarce") == 0)
		return test_condition(parser, value, &rule->yields, NULL);
	if (strcmp(key, "never_still") == 0)
		return mark_never_still(parser, rule, value);
	if (strcmp(key, "host_group") == 0) {
		const char *pmu = next_word(&value);

		return add_group(parser, rule, value, (struct rule_event){ .pmu = pmu });
	}
	if (strcmp(key, "emit") == 0)
		return add_emit(parser, rule, value);
	if (strcmp(key, "estimate") == 0)
		return test_condition(parser, value, &parser->estimate, NULL);
	if (strcmp(key, "once") == 0)
		return set_spread(parser, rule, value);
	if (strcmp(key, "pmu") == 0) {
		rule->pmus = value;
		return 0;
	}
	if (check_formula(parser, value) < 0)
		return -EINVAL;
	if (strcmp(key, "each") == 0) {
		rule->each = value;
		return 0;
	}
	if (strcmp(key, "limit") == 0)
		return formula_constant(value, accept_any_name, NULL, &rule->limit);
	if (strncmp(key, "let ", 4) == 0)
		return add_definition(parser->table, (struct definition){ key + 4, value, index, true });
	return refuse(parser, "unknown key %s", key);
}

static int start_section(struct parser *parser, const char *section)
{
	struct event_table *table = parser->table;
	char *rest = keep(table, section);
	const char *kind, *feature;

	if (!rest)
		return -ENOMEM;
	if (snprintf(parser->section, sizeof(parser->section), "%s", section) >= SECTION_MAX)
		return refuse(parser, "the section's name is too long");
	parser->estimate = false;
	kind = next_word(&rest);
	if (section[0] == 'd' && strcmp(kind, "define") == 0)
		return test_condition(parser, rest, &parser->holds, &parser->names_model);
	if (strcmp(section, "models") == 0)
		return 0;
	feature = strncmp(section, "rule ", strlen("rule ")) == 0 ? next_word(&rest) : NULL;
	if (!feature)
		return refuse(parser, "expected [models], [define CONDITION] or [rule FEATURE VARIANT]");
	if (ARRAY_RESERVE(table->rules, table->rule_capacity, table->rule_count + 1) < 0)
		return -ENOMEM;
	table->rules[table->rule_count++] = (struct rule){ .feature = feature, .applies = true, .pmus = "" };
	return 0;
}

static int take_line(struct parser *parser, const char *section, const char *key, const char *text)
{
	const char *name = keep(parser->table, key);
	char *value = keep(parser->table, text);
	int r = name && value ? 0 : -ENOMEM;

	if (r == 0 && (!section[0] || strcmp(section, parser->section) != 0))
		r = start_section(parser, section);
	if (r < 0)
		return r;
	if (section[0] == 'm')
		return add_model(parser, name, value);
	return section[0] == 'd' ? define(parser, name, value) : extend_rule(parser, name, value);
}

static int on_line(void *userdata, const char *section, const char *key, const char *value)
{
	struct parser *parser = userdata;
	int r = parser->fault[0] ? -EINVAL : take_line(parser, section, key, value ? value : "");

	if (r < 0 && !parser->fault[0])
		refuse(parser, "%s", strerror(-r));
	return r == 0;
}

int event_table_parse(struct event_table *table, const char *file_name, const char *text)
{
	struct parser parser = { .table = table };
	int line = ini_parse_string(text, on_line, &parser);

	if (line == 0)
		return 0;
	snprintf(table->problem, sizeof(table->problem), "%s:%d: %s", file_name, line,
	         parser.fault[0] ? parser.fault : "expected KEY = VALUE");
	return -EINVAL;
}

static int load_file(struct event_table *table, int data_fd, const char *stem)
{
	AUTO_FREE char *text = malloc(TABLE_FILE_MAX);
	char name[64];
	int r;

	snprintf(name, sizeof(name), "events/%s.conf", stem);
	r = text ? file_read_text(data_fd, text, TABLE_FILE_MAX, "%s", name) : -ENOMEM;
	if (r >= TABLE_FILE_MAX - 2)
		r = -EFBIG;
	if (r >= 0)
		return event_table_parse(table, name, text);
	snprintf(table->problem, sizeof(table->problem), "cannot read %s: %s", name, strerror(-r));
	return r;
}

int event_table_load(struct event_table *table, int data_fd)
{
	int r = load_file(table, data_fd, "models");

	return r < 0 ? r : load_file(table, data_fd, table->source->name);
}

struct event_table *event_table_new(const struct source *source, const struct cpu_identity *identity,
                                    const struct table_word *options)
{
	struct event_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->source = source;
	table->identity = *identity;
	table->words[table->word_count++] = (struct table_word){ "any", 1 };
	table->words[table->word_count++] =
		(struct table_word){ "intel", identity->vendor == CPU_VENDOR_INTEL };
	table->words[table->word_count++] = (struct table_word){ "amd", identity->vendor == CPU_VENDOR_AMD };
	while (options->name && table->word_count < TABLE_WORDS_MAX)
		table->words[table->word_count++] = *options++;
	return table;
}

void event_table_free(struct event_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->text_count; i++)
		free(table->texts[i]);
	free(table->texts);
	free(table->definitions);
	free(table->rules);
	free(table);
}
