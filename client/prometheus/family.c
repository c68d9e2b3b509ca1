#include "prometheus/family.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

bool is_name(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	return isalpha((unsigned char)name[0]) && length <= NAME_MAX_BYTES && name[length] == '\0';
}

static void write_escaped(FILE *out, const char *text, bool quoted)
{
	for (; *text; text++)
		if (*text == '\n')
			fputs("\\n", out);
		else if (*text == '\\' || (quoted && *text == '"'))
			fprintf(out, "\\%c", *text);
		else /* The format has no escape for other control characters, and the text may reach a
		        terminal. */
			putc((unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text, out);
}

static void announce(struct family *family)
{
	family->announced = true;
	fprintf(family->out, "# HELP %s ", family->name);
	write_escaped(family->out, family->help, false);
	if (family->estimate) {
		fputs(" Can be an estimate: ", family->out);
		write_escaped(family->out, family->estimate, false);
	}
	fprintf(family->out, "\n# TYPE %s %s\n", family->name, family->type);
}

void write_sample(struct family *family, struct json_object *labels, double value)
{
	char separator = '{';

	if (isnan(value))
		return;
	if (!family->announced)
		announce(family);
	fputs(family->name, family->out);
	for (struct member label = { 0 }; field_next(labels, &label);) {
		if (!field_is_label(label.key, label.value) || !is_name(label.key))
			continue;
		fprintf(family->out, "%c%s=\"", separator, label.key);
		write_escaped(family->out, json_object_get_string(label.value), true);
		putc('"', family->out);
		separator = ',';
	}
	/* Whole numbers are exact up to 2^53, which has 16 digits; a fraction's 16th digit is noise. */
	fprintf(family->out, "%s %.*g\n", separator == ',' ? "}" : "", value == floor(value) ? 16 : 15,
	        value);
}
