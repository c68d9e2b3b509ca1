#include "base/aligned.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/report.h"
#include "base/text.h"

#define COLUMN_GAP 2
/* A longer cell pushes the rest of its own row to the right, and no other. */
#define COLUMN_WIDTH_MAX 100
#define CUT_COLUMNS_MIN 24
#define PIPE_COLUMNS 400

struct aligned {
	char *alignments;
	size_t *widths, columns;
	char **cells;
	size_t count, capacity;
	size_t line_columns; /* 0 for any number */
};

struct aligned *aligned_new(const char *alignments)
{
	struct aligned *table = must(calloc(1, sizeof(*table)));

	table->alignments = must(strdup(alignments));
	table->columns = strlen(alignments);
	table->widths = must(calloc(table->columns, sizeof(*table->widths)));
	return table;
}

static void clear(struct aligned *table)
{
	while (table->count > 0)
		free(table->cells[--table->count]);
}

void aligned_free(struct aligned *table)
{
	if (!table)
		return;
	clear(table);
	free(table->cells);
	free(table->widths);
	free(table->alignments);
	free(table);
}

static void add_owned(struct aligned *table, char *text)
{
	size_t *width = &table->widths[table->count % table->columns], columns = text_columns(text);

	if (table->count == table->capacity) {
		table->capacity = table->capacity * 2 + 64;
		table->cells = must(reallocarray(table->cells, table->capacity, sizeof(*table->cells)));
	}
	table->cells[table->count++] = text;
	if (columns > *width && columns <= COLUMN_WIDTH_MAX)
		*width = columns;
}

void aligned_add(struct aligned *table, const char *text)
{
	add_owned(table, must(strdup(text)));
}

void aligned_addf(struct aligned *table, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		report_out_of_memory();
	va_end(arguments);
	add_owned(table, text);
}

void aligned_add_titles(struct aligned *table, const char *titles)
{
	do {
		size_t length = strcspn(titles, "|");

		add_owned(table, must(strndup(titles, length)));
		titles += length;
	} while (*titles++);
}

void aligned_fit_terminal(struct aligned *table, FILE *out)
{
	struct winsize size;

	table->line_columns =
		ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : PIPE_COLUMNS;
}

static void cut_last_cells(struct aligned *table)
{
	size_t used = 0, room;

	for (size_t column = 0; column != table->columns - 1; column++)
		used += table->widths[column] ? table->widths[column] + COLUMN_GAP : 0;
	room = table->line_columns > used + CUT_COLUMNS_MIN ? table->line_columns - used : CUT_COLUMNS_MIN;
	for (size_t i = table->columns - 1; i < table->count; i += table->columns) {
		size_t size = strlen(table->cells[i]) + 1;
		char *shorter;

		if (text_columns(table->cells[i]) <= room)
			continue;
		shorter = must(malloc(size + strlen("...")));
		text_fit(shorter, size, table->cells[i], room - strlen("..."));
		memcpy(strchr(shorter, '\0'), "...", sizeof("..."));
		free(table->cells[i]);
		table->cells[i] = shorter;
	}
}

void aligned_print(struct aligned *table, FILE *out)
{
	/* Spaces are held back until text follows them, so that no line ends in any. */
	size_t owed = 0;

	if (table->line_columns > 0)
		cut_last_cells(table);
	for (size_t i = 0; i < table->count; i++) {
		size_t column = i % table->columns, columns = text_columns(table->cells[i]);
		size_t padding = table->widths[column] > columns ? table->widths[column] - columns : 0;
		size_t before = table->alignments[column] == 'r' ? padding : 0;

		owed += before;
		if (columns > 0) {
			fprintf(out, "%*s", (int)owed, "");
			text_print(out, table->cells[i]);
			owed = 0;
		}
		owed += padding - before + (table->widths[column] || columns ? COLUMN_GAP : 0);
		if (column + 1 == table->columns || i + 1 == table->count) {
			fputc('\n', out);
			owed = 0;
		}
	}
	clear(table);
}
