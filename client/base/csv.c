#include "base/csv.h"

#include <hwmond/utf8.h>
#include <math.h>

#include "base/report.h"
#include "base/units.h"
#include "common/typed/take.h"

#define DIGITS "0123456789"
/* The words that may be part of a number, a date or a time. */
#define NUMERIC_WORDS                                                                                        \
	"e t z a p am pm jan feb mar apr may jun jul aug sep sept oct nov dec january february march april " \
	"june july august september october november december \u20ac \u00a3 \u00a5"

static bool looks_like_formula(const char *text)
{
	static const char *const wide[] = { "\uff1d", "\uff0b", "\uff0d", "\uff20" };

	for (size_t i = 0; i < ARRAY_SIZE(wide); i++)
		if (strncmp(text, wide[i], strlen(wide[i])) == 0)
			return true;
	return *text && strchr("=+-@#'", *text);
}

/* "007", "1e5", "0-3", "12:30", "(5)", "50%", "mar1" or "true". */
static bool looks_like_value(const char *text)
{
	const char *at = text;

	if (take_word(&at, "true false"))
		return !*at;
	do
		at += strspn(at, DIGITS " .,:/-+%$()");
	while (take_word(&at, NUMERIC_WORDS));
	return !*at && strpbrk(text, DIGITS);
}

void csv_print_text(FILE *out, const char *text)
{
	/* Where the comma is a decimal sign, spreadsheets split at semicolons. */
	const char *quote = strpbrk(text, ",;\"") ? "\"" : "";

	fputs(quote, out);
	if (looks_like_formula(after_space(text)) || looks_like_value(after_space(text)))
		fputc('\'', out);
	while (*text) {
		uint32_t code = 0;
		size_t size = utf8_decode(text, strnlen(text, 4), &code);

		if (code == '"')
			fputc('"', out);
		if (size == 0 || utf8_is_control(code))
			fputc('?', out);
		else
			fwrite(text, 1, size, out);
		text += size ? size : 1;
	}
	fputs(quote, out);
}

static void print_list(FILE *out, struct json_object *list)
{
	AUTO_FREE char *joined = NULL;
	size_t size;
	FILE *words = must(open_memstream(&joined, &size));

	for (size_t i = 0; i < field_count(list); i++)
		fprintf(words, "%s%s", i > 0 ? " " : "", json_object_get_string(field_at(list, i)) ?: "");
	if (fclose(words) != 0)
		report_out_of_memory();
	csv_print_text(out, joined);
}

static void print_value(FILE *out, struct json_object *value)
{
	if (!isnan(field_as_number(value)))
		fputs(units_exact(field_as_number(value)).text, out);
	else if (json_object_is_type(value, json_type_boolean))
		fputs(field_encode(value), out);
	else if (json_object_is_type(value, json_type_array))
		print_list(out, value);
	else if (value)
		csv_print_text(out, json_object_get_string(value));
}

void csv_print_row(FILE *out, struct json_object *row, const char *columns)
{
	AUTO_FREE char *names = must(strdup(columns));

	for (char *rest = names, *name; (name = strsep(&rest, ","));) {
		print_value(out, field_get(row, name));
		fputc(rest ? ',' : '\n', out);
	}
}

void csv_print_table(FILE *out, struct json_object *rows, const char *columns)
{
	fprintf(out, "%s\n", columns);
	for (size_t i = 0; i < field_count(rows); i++)
		csv_print_row(out, field_at(rows, i), columns);
}
