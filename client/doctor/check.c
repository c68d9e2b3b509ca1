#include "doctor/check.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/report.h"
#include "base/text.h"

#define INDENT 28 /* verdict, name and state */

static const char *const verdicts[] = { "ok", "info", "warn", "fail" };

void check_add(struct json_object *checks, enum grade grade, const char *name, const char *state,
               const char *remedy, const char *format, ...)
{
	struct json_object *check = field_set_string(NULL, "name", name);
	char detail[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	field_set_string(check, "verdict", verdicts[grade]);
	field_set_string(check, "state", state);
	field_set_string(check, "detail", detail);
	if (remedy)
		field_set_string(check, "remedy", remedy);
	else
		field_set(check, "remedy", NULL);
	if (json_object_array_add(checks, check) < 0)
		report_out_of_memory();
}

static enum grade grade_of(struct json_object *check)
{
	enum grade grade = GRADE_OK;

	while (grade < GRADE_FAIL && strcmp(field_string(check, "verdict", ""), verdicts[grade]) != 0)
		grade++;
	return grade;
}

bool check_any_failed(struct json_object *checks)
{
	for (size_t i = 0; i < field_count(checks); i++)
		if (grade_of(field_at(checks, i)) == GRADE_FAIL)
			return true;
	return false;
}

static void print_padded(FILE *out, const char *text, int width)
{
	text_print(out, text);
	fprintf(out, "%*s ", text_columns(text) < (size_t)width ? width - (int)text_columns(text) : 0, "");
}

/* With `room` 0 the text stays on one line, as grep needs it. */
static void print_wrapped(FILE *out, const char *text, size_t room)
{
	AUTO_FREE char *copy = must(strdup(text));
	char *rest = copy, *cut;

	while (room > 0 && strlen(rest) > room && (cut = memrchr(rest, ' ', room + 1))) {
		*cut = '\0';
		text_print(out, rest);
		fprintf(out, "\n%*s", INDENT, "");
		rest = cut + 1;
	}
	text_print(out, rest);
	fputc('\n', out);
}

void check_print(FILE *out, struct json_object *checks)
{
	static const char *const colours[] = { "\033[32m", "\033[2m", "\033[1;33m", "\033[1;31m" };
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
	struct winsize size = { 0 };
	bool terminal = ioctl(fileno(out), TIOCGWINSZ, &size) == 0;
	bool colour = terminal && !(no_color && *no_color) && term && strcmp(term, "dumb") != 0;

	for (size_t i = 0; i < field_count(checks); i++) {
		struct json_object *check = field_at(checks, i);
		enum grade grade = grade_of(check);

		fprintf(out, "%s%-4s%s  ", colour ? colours[grade] : "", verdicts[grade],
		        colour ? "\033[m" : "");
		print_padded(out, field_string(check, "name", ""), 9);
		print_padded(out, field_string(check, "state", ""), 11);
		print_wrapped(out, field_string(check, "detail", ""),
		              size.ws_col > INDENT + 30 ? size.ws_col - INDENT - 1 : 0);
		/* A remedy is a command to copy, so it is never broken. */
		if (field_string(check, "remedy", NULL)) {
			fprintf(out, "%*s", INDENT, "fix: ");
			print_wrapped(out, field_string(check, "remedy", ""), 0);
		}
	}
}
