/* Tables for programs and spreadsheets: numbers are exact and in base units, and text stays text. */
#pragma once

#include <stdio.h>

#include "base/field.h"

/*
 * One field. An apostrophe goes before what a spreadsheet would run as a formula, or turn into a number, a
 * date or a truth value, and before an apostrophe. Control characters, line breaks among them, become '?'.
 */
void csv_print_text(FILE *out, const char *text);

/* The members of an object that `columns`, such as "pid,name", lists. What is missing or null is empty. */
void csv_print_row(FILE *out, struct json_object *row, const char *columns);
/* `columns` as the header, and a row for each object of the list. */
void csv_print_table(FILE *out, struct json_object *rows, const char *columns);
