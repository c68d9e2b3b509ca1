/* Writes the metric reference, the settings' manual page or the settings file, from the declarations. */
#include "common/tables/list.h"
#include "settings/settings.h"
#include "sources/registry.h"

#include <string.h>

#define WIDTH 78

/* Breaks at blanks, and puts a backslash before each character in `escaped`. */
static void print_wrapped(const char *prefix, const char *text, const char *escaped)
{
	size_t column = 0;

	while (*text) {
		size_t length = strcspn(text, " ");

		if (column > 0 && column + 1 + length > WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%s", column > 0 ? " " : prefix) + length;
		for (; length > 0; length--, text++)
			printf("%s%c", strchr(escaped, *text) ? "\\" : "", *text);
		text += strspn(text, " ");
	}
	putchar('\n');
}

static void print_metric(const struct metric *metric)
{
	printf("| `%s` |", metric->name);
	for (const char *const *label = metric->labels; *label; label++)
		printf(" `%s`%s", *label, label[1] ? "," : "");
	printf(" | %s%s | %s", metric_kind_name(metric->kind),
	       metric->visibility == VISIBILITY_SENSITIVE ? ", sensitive" : "", metric->help);
	if (metric->estimate)
		printf(" **Estimate:** %s", metric->estimate);
	puts(" |");
}

static void print_table(const struct table *table, const struct table *parent)
{
	static const char *const merges[] = { "no", "last", "mean", "sum", "largest", "smallest" };
	uint64_t kept = table->kept > 0 ? table_kept_columns(table) : 0;

	if (parent)
		printf("\nThe rows of the list `%s` within a row have:\n", table->name);
	else
		printf("\n## Rows of %s\n", table->name);
	puts("\n| Column | In history | Meaning |\n|---|---|---|");
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (!column->hidden)
			printf("| `%s%s%s` | %s | %s |\n", column->group ?: "", column->group ? "." : "",
			       column->name,
			       column->merge == MERGE_NONE && (kept & COLUMN_BIT(i)) ? "yes"
			                                                             : merges[column->merge],
			       column->help);
	}
}

static void print_metrics(void)
{
	puts("# Metrics\n\n"
	     "<!-- Written by `make reference` from the declarations in daemon/. -->\n\n"
	     "Names end in a base unit, and ratios run from 0 to 1. No metric mixes a total with its parts, "
	     "so its\n"
	     "series can be added; `power_watts` is the exception, since its domains nest. A metric whose "
	     "hardware\n"
	     "does not exist is left out of snapshots, and `hwmonctl doctor` says why. The public tier gets "
	     "sensitive\n"
	     "metrics as 10 s means.\n\n"
	     "| Kind | Over a longer step it is |\n|---|---|\n"
	     "| gauge, rate | the mean over time. A rate also has a running total |\n"
	     "| ratio | the sum of the numerators over the sum of the denominators |\n"
	     "| peak | the largest value |\n"
	     "| quantile | taken from the merged histogram, whose bins are at most half an octave wide |");
	for (size_t i = 0; registry_source(i); i++) {
		const struct source *source = registry_source(i);

		printf("\n## %s\n\n%s\n", source->name, source->help);
		if (source->metric_count > 0)
			puts("\n| Metric | Labels | Kind | Meaning |\n|---|---|---|---|");
		for (size_t m = 0; m < source->metric_count; m++)
			if (source->metrics[m].kind != METRIC_HISTOGRAM)
				print_metric(&source->metrics[m]);
		for (const char *const *name = source->borrowed; name && *name; name++)
			printf("%s`%s`%s", name == source->borrowed ? "\nIt also gives " : "", *name,
			       name[1] ? ", " : ".\n");
	}
	for (const struct table *const *table = tables; *table; table++) {
		print_table(*table, NULL);
		if ((*table)->nested)
			print_table((*table)->nested, *table);
	}
}

static void print_help(const struct setting *setting, const char *prefix, const char *escaped)
{
	char text[2048];
	size_t used = snprintf(text, sizeof(text), "%s%s", setting->help, setting->choices ? " One of:" : "");

	for (const char *const *choice = setting->choices; choice && *choice && used < sizeof(text); choice++)
		used += snprintf(text + used, sizeof(text) - used, " %s%s", *choice, choice[1] ? "," : ".");
	print_wrapped(prefix, text, escaped);
}

static void print_settings_file(void)
{
	struct settings_section section;

	puts("# Settings of hwmond, each shown with its default. See hwmond.conf(5).\n"
	     "# Change them here, or in a file of your own under hwmond.conf.d/, then run:\n"
	     "#   systemctl reload hwmond");
	for (size_t i = 0; settings_section(i, &section); i++) {
		printf("\n[%s]\n", section.name);
		print_wrapped("# ", section.help, "");
		for (const struct setting *key = section.keys; key < section.keys + section.key_count;
		     key++) {
			putchar('\n');
			print_help(key, "# ", "");
			printf("#%s =%s%s\n", key->key, key->fallback && *key->fallback ? " " : "",
			       key->fallback ?: "");
		}
	}
}

static void print_manual_page(void)
{
	struct settings_section section;

	puts("hwmond.conf(5)\n\n"
	     "; Written by `make reference` from the declarations in daemon/.\n\n"
	     "# NAME\n\nhwmond.conf - settings of the hardware monitor\n\n"
	     "# DESCRIPTION\n\n"
	     "*hwmond*(8) reads _/etc/hwmond/hwmond.conf_, then the files in _hwmond.conf.d_\n"
	     "whose names end in _.conf_, in order, then each *--set*. The last value of a key\n"
	     "counts. With no file the defaults apply.\n\n"
	     "A line is a *[section]*, a *key = value*, or a comment that starts with *#* or\n"
	     "*;*. Letter case, indentation, quotes around a value, a comment after it, a byte\n"
	     "order mark and CRLF line ends make no difference. Durations take *ms*, *s*, *m*,\n"
	     "*h* or *d*, and sizes *KiB*, *MiB* or *GiB*. An unknown key or a bad value is\n"
	     "refused, with its file and line.\n\n"
	     "*systemctl reload hwmond* applies new settings and keeps the history. If they\n"
	     "are refused, the old ones stay in force.");
	for (size_t i = 0; settings_section(i, &section); i++) {
		printf("\n# [%s]\n\n", section.name);
		print_wrapped("", section.help, "\\*_");
		for (const struct setting *key = section.keys; key < section.keys + section.key_count;
		     key++) {
			printf("\n*%s* = ", key->key);
			print_wrapped("", key->fallback && *key->fallback ? key->fallback : "(empty)",
			              "\\*_");
			print_help(key, "\t", "\\*_");
		}
	}
	puts("\n# SEE ALSO\n\n*hwmond*(8), *hwmonctl*(1), *hwmond-protocol*(7)");
}

int main(int argc, char **argv)
{
	const char *name = argc == 2 ? argv[1] : "";

	if (strcmp(name, "metrics.md") == 0)
		print_metrics();
	else if (strcmp(name, "hwmond.conf") == 0)
		print_settings_file();
	else if (strcmp(name, "hwmond.conf.5.scd") == 0)
		print_manual_page();
	else
		return fputs("Usage: reference metrics.md|hwmond.conf|hwmond.conf.5.scd\n", stderr), 2;
	return fflush(stdout) != 0;
}
