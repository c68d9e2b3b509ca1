/* Aligned columns for people. Cells may hold foreign text. */
#pragma once

#include <hwmond/cleanup.h>

struct table;

/* One letter for each column: 'l' aligns it left, 'r' right. */
struct table *table_new(const char *alignments);
void table_free(struct table *table);
DEFINE_CLEANUP(struct table *, table_free)

/* Cells fill the rows from left to right. */
void table_add(struct table *table, const char *text);
PRINTF_LIKE(2, 3) void table_addf(struct table *table, const char *format, ...);
/* Adds one cell for each part of "PID|USER|NAME". */
void table_add_titles(struct table *table, const char *titles);

/* Prints the rows added since the last time. Columns never grow narrower. */
void table_print(struct table *table, FILE *out);
