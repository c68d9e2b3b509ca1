/* Aligned columns for people. Cells may hold foreign text. */
#pragma once

#include <hwmond/cleanup.h>

struct aligned;

/* One letter for each column: 'l' aligns it left, 'r' right. */
struct aligned *aligned_new(const char *alignments);
void aligned_free(struct aligned *table);
DEFINE_CLEANUP(struct aligned *, aligned_free)

/* Cells fill the rows from left to right. */
void aligned_add(struct aligned *table, const char *text);
PRINTF_LIKE(2, 3) void aligned_addf(struct aligned *table, const char *format, ...);
/* Adds one cell for each part of "PID|USER|NAME". */
void aligned_add_titles(struct aligned *table, const char *titles);

/* Cuts the last column to what is left of the terminal's width, or of a long line if `out` is none. */
void aligned_fit_terminal(struct aligned *table, FILE *out);

/* Prints the rows added since the last time. Columns never grow narrower. */
void aligned_print(struct aligned *table, FILE *out);
