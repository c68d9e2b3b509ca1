#include "analysis/finding.h"

#include <stdarg.h>
#include <string.h>

#include "base/report.h"

#define SENTENCES_MAX 4096 /* bytes */

static struct finding *append(struct findings *findings, struct finding finding)
{
	findings->list = must(reallocarray(findings->list, findings->count + 1, sizeof(finding)));
	findings->list[findings->count] = finding;
	return &findings->list[findings->count++];
}

struct finding *findings_add(struct findings *findings, const char *advice, const char *statement, ...)
{
	struct finding *finding =
		append(findings, (struct finding){ .time_share = NAN, .coverage = NAN, .advice = advice });
	va_list arguments;

	va_start(arguments, statement);
	vsnprintf(finding->statement, sizeof(finding->statement), statement, arguments);
	va_end(arguments);
	return finding;
}

void finding_set_shortage(struct finding *finding, const char *label, struct statistics load, double limit,
                          const char *brief, ...)
{
	va_list arguments;

	finding->label = label;
	finding->severity = fmin(1, (load.peak - limit) / (1 - limit));
	finding->time_share = load.near;
	finding->coverage = load.coverage;
	va_start(arguments, brief);
	vsnprintf(finding->brief, sizeof(finding->brief), brief, arguments);
	va_end(arguments);
}

bool findings_have_shortage(const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->list[i].label)
			return true;
	return false;
}

void findings_release(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		json_object_put(findings->list[i].account);
		free(findings->list[i].key);
	}
	free(findings->list);
	*findings = (struct findings){ 0 };
}

struct finding *findings_cause(struct findings *findings, const struct evidence *evidence, const char *key)
{
	static const char *const members[] = { "cause",   "since",   "until",    "lost_seconds", "summary",
		                               "culprit", "victims", "evidence", "remedy" };
	struct json_object *account = NULL;

	for (size_t i = 0; i < findings->count; i++)
		if (strcmp(findings->list[i].key, key) == 0)
			return &findings->list[i];
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		account = field_set(account, members[i], NULL);
	field_set(account, "victims", must(json_object_new_array()));
	return append(findings, (struct finding){ .account = account,
	                                          .key = must(strdup(key)),
	                                          .window = evidence->window,
	                                          .onset = evidence->onset,
	                                          .step = evidence->step,
	                                          .lost = NAN });
}

struct finding *findings_cause_by(struct findings *findings, const struct evidence *evidence,
                                  const struct party *culprit)
{
	struct phrase key;

	snprintf(key.text, sizeof(key.text), "%.512s/%.64s", culprit->workload ?: "",
	         party_is_loose(culprit) && culprit->name && !culprit->brief ? culprit->name : "");
	return findings_cause(findings, evidence, key.text);
}

void findings_take(struct findings *findings, struct finding *finding)
{
	append(findings, *finding);
	finding->account = NULL;
	finding->key = NULL;
}

static struct json_object *set_text(struct json_object *object, const char *key, const char *text)
{
	return text ? field_set_string(object, key, text) : field_set(object, key, NULL);
}

static struct json_object *describe_party(const struct party *party)
{
	struct json_object *object = set_text(NULL, "workload", party->workload);

	field_set_number(object, "pid", party->pid > 0 ? (double)party->pid : NAN);
	return set_text(object, "name", party->name);
}

static struct json_object *describe_victim(const struct party *victim)
{
	struct json_object *object =
		victim->name ? describe_party(victim) : set_text(NULL, "workload", victim->workload);

	return victim->kind ? field_set_string(object, "kind", victim->kind) : object;
}

static int worst_victim_first(const void *a, const void *b)
{
	double left = row_amount(*(struct json_object *const *)a, "lost_seconds");
	double right = row_amount(*(struct json_object *const *)b, "lost_seconds");

	return (left < right) - (left > right);
}

bool finding_add_victim(struct finding *finding, const struct party *victim, double lost)
{
	struct json_object *victims = field_array(finding->account, "victims");
	struct json_object *entry =
		field_set_number(describe_victim(victim), "lost_seconds", round(lost * 100) / 100);

	if (!isnan(lost))
		finding->lost = fmax(finding->lost, 0) + round(lost * 100) / 100;
	json_object_array_add(victims, entry);
	json_object_array_sort(victims, worst_victim_first);
	return field_at(victims, 0) == entry;
}

bool finding_has_victim(const struct finding *finding, const struct party *victim)
{
	struct listing victims = { field_array(finding->account, "victims") };

	FOREACH_ROW(entry, victims)
		if (row_amount(entry, "pid") == victim->pid &&
		    strcmp(field_string(entry, "workload", ""), victim->workload ?: "") == 0)
			return true;
	return false;
}

void finding_mark_estimate(struct finding *finding)
{
	field_set_bool(finding->account, "estimate", true);
}

void finding_blame(struct finding *finding, const struct party *culprit, enum certainty certainty)
{
	struct json_object *object = party_is_hidden(culprit) ? NULL : describe_party(culprit);

	if (object && certainty == LIKELIEST)
		field_set_bool(object, "likeliest", true);
	field_set(finding->account, "culprit", object);
}

static PRINTF_LIKE(4, 0) void write_text(struct finding *finding, const char *key, const char *before,
                                         const char *format, va_list arguments)
{
	char text[SENTENCES_MAX];
	int length = snprintf(text, sizeof(text), "%.3000s%s", before, *before ? " " : "");

	vsnprintf(text + length, sizeof(text) - length, format, arguments);
	field_set_string(finding->account, key, text);
}

void finding_say(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_text(finding, "summary", "", format, arguments);
	va_end(arguments);
	field_set(finding->account, "evidence", must(json_object_new_array()));
}

void finding_say_more(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_text(finding, "summary", field_string(finding->account, "summary", ""), format, arguments);
	va_end(arguments);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_text(finding, "remedy", "", format, arguments);
	va_end(arguments);
}

/* Four digits hide the noise of the cache's floats. Sizes stay exact. */
static void add_evidence(struct finding *finding, struct json_object *taken_entry, double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.4g", value);
	field_set_number(taken_entry, "value", value == floor(value) ? value : strtod(text, NULL));
	if (isnan(value))
		json_object_put(taken_entry);
	else
		field_append(finding->account, "evidence", taken_entry);
}

void finding_cite(struct finding *finding, struct pick pick, double value)
{
	struct json_object *entry = field_set_string(NULL, "metric", pick.metric);

	if (pick.key && pick.value)
		field_set_string(entry, pick.key, pick.value);
	if (pick.key2 && pick.value2)
		field_set_string(entry, pick.key2, pick.value2);
	add_evidence(finding, entry, value);
}

void finding_cite_column(struct finding *finding, const struct party *party, const char *column)
{
	bool process = party->name && !field_get(party->row, "kind");

	finding_cite(finding,
	             PICK(column, FOLD_SUM, process ? "name" : "workload",
	                  process ? party->name : party->workload),
	             field_number(party->row, column));
}

void finding_cite_highest(struct finding *finding, struct span span, struct pick pick)
{
	struct highest highest = span_highest(span, pick);
	struct json_object *entry = field_set_string(NULL, "metric", pick.metric);

	for (int i = 0; highest.series && i < SERIES_LABELS_MAX && highest.series->labels[i].key; i++)
		field_set_string(entry, highest.series->labels[i].key, highest.series->labels[i].value);
	add_evidence(finding, entry, highest.mean);
}
