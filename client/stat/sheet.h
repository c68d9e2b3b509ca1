/* A report's tables, as text in cells. The terminal and the page each lay them out. */
#pragma once

#include "base/field.h"

/* A zeroed one is empty, and is not shown. Cells may hold foreign text. */
struct sheet {
	char title[192];
	const char *alignments;    /* 'l' or 'r' for each column */
	const char *heads;         /* "PID|NAME", or NULL */
	struct json_object *cells; /* strings, row by row */
	struct json_object *shown; /* optional: the objects that the rows come from */
};

void sheet_release(struct sheet *sheet);
#define AUTO_SHEET __attribute__((cleanup(sheet_release)))

/* Each lists at most `rows_max`, and then says in its title which. */
typedef struct sheet sheet_maker(struct json_object *summary, size_t rows_max);
sheet_maker sheet_job, sheet_hosts, sheet_mpi, sheet_ranks, sheet_calls, sheet_processes, sheet_shared,
	sheet_incidents;

struct headline {
	char subject[2048]; /* the command or the workload; empty for a window */
	char run[512];      /* when and where */
};

struct headline headline_of(struct json_object *summary);
