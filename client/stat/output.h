/* Where and how stat and report write. */
#pragma once

#include "base/field.h"

struct output {
	bool json, csv;
	const char *path, *html_path; /* optional */
	FILE *file, *html;
};

/* Opens the files, so that a wrong path shows before a long run. Returns an exit status. */
int output_open_files(struct output *output);
void output_close_files(struct output *output);
#define AUTO_OUTPUT __attribute__((cleanup(output_close_files)))

/*
 * Text goes to the named file, or else to `usual`. If that is NULL, it goes to standard output unless a page
 * is written. Returns an exit status.
 */
int output_write(const struct output *output, struct json_object *summary, FILE *usual);

void summary_print(FILE *out, struct json_object *summary);
/* The figures as one table. The notes go to standard error. */
void summary_print_csv(FILE *out, struct json_object *summary);
void summary_print_html(FILE *out, struct json_object *summary);
