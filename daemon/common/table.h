/*
 * A table is declared once, as a metric is. Its method, what each caller may see, its history, its files and
 * its replay all follow from the declaration. common/tables/ has them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COLUMNS_MAX 44
#define FIELD_TEXT_MAX 512  /* bytes, with the terminator; longer texts are cut */
#define LOG_FOLD_SECONDS 60 /* rows of a log that have the same key and lie closer than this are one */
#define UID_HOST (-1)       /* the owner of a row that anyone may see */

/* A row is an array of these, one for each column. Unknown is NAN, or a NULL text. */
union field {
	double number;
	const char *text;
};

/* Sets of columns have a bit for each. */
#define COLUMN_BIT(index) (UINT64_C(1) << (index))

/* History files store these numbers: only append. */
enum column_type {
	COLUMN_INTEGER,
	COLUMN_REAL,  /* kept to seven digits */
	COLUMN_EXACT, /* kept to sixteen */
	COLUMN_FLAG,  /* served only while it is true */
	COLUMN_TEXT,
};

/* How the values of several seconds become one. Key and owner columns are kept whatever they say here. */
enum column_merge {
	MERGE_NONE, /* history does not keep it */
	MERGE_LAST,
	MERGE_MEAN, /* a second in which the row was not sent counts as 0 */
	MERGE_SUM,
	MERGE_MAX,
	MERGE_MIN,
};

/* History keeps the top rows of each. */
enum ranking {
	RANKING_CPU,
	RANKING_WAIT,
	RANKING_DISK,
	RANKING_GPU,
	RANKING_HELD, /* what a row keeps while it is not sent, such as memory */
	RANKING_COUNT,
};

struct column {
	const char *name; /* it ends in the unit, as a metric's does */
	enum column_type type;
	enum column_merge merge;
	const char *help;
	int decimals;
	float weight; /* a row's score in a ranking is the weighted sum of that ranking's columns */
	enum ranking ranking;
	unsigned kept_bytes; /* optional: history cuts a text to this length. Not for a key */

	bool hidden;        /* it is never served */
	bool momentary;     /* it is 0, or empty, in a second in which the row was not sent */
	bool summed;        /* `others` has the sum of the rows that are not listed. It needs a merge rule */
	bool filter;        /* a parameter of its name selects rows: by a number, or by a glob */
	bool identifies;    /* over a window, it tells rows apart in place of the hidden part of the key */
	bool second_owner;  /* it is null for a caller who may not see what belongs to the second owner */
	bool detail;        /* it is served only with the table's `details` */
	bool optional;      /* the optional columns are left out of a row in which all of them are unknown */
	bool sparse;        /* it is left out of a row while it is unknown, or an empty text */
	bool groups;        /* over a window, it tells apart the rows whose first column is unknown */
	bool sensitive;     /* it is served as a sensitive metric is. It is a mean */
	bool secret;        /* only the row's owner and root see it */
	bool in_ps;         /* with `all`, it is served of other users' present rows too */
	bool blank_is_null; /* an empty text is served as null */
	const char *group;  /* it is a member of an object of this name, and is left out while unknown */

	/* Of a sensitive column: a hidden one that ordinary users get in its place. It owes nothing to single
	 * seconds. */
	const struct column *coarse;

	/* The column before it is the key of a row of this table. That row's `title` replaces what was sent.
	 */
	const struct table *named_in;

	/* It is not sent, but is the MERGE_SUM or MERGE_MAX of these columns of the row's nested rows. */
	uint64_t gathers;
	enum column_merge gathered_by;
};

/* The zero value denies: rows without an owner are served only to those who may see everybody's. */
struct owner {
	const struct column *uid;     /* UID_HOST makes a row everybody's */
	const struct column *guarded; /* optional: a flag that hides the row even from `uid` */

	/* Optional. A caller in a container sees the rows of its namespace, or without `place` of its
	 * workload. */
	const struct column *workload; /* the cgroup at which it begins; empty for a row about the machine */
	const struct column *place;    /* as in model/place.h */
	const struct column *pid, *parent_pid,
		*tid; /* they are served as the caller's namespace knows them */
};

struct sort {
	const char *name; /* the column's own name works too */
	size_t column;
	bool ascending;
};

enum row_lifetime {
	ROWS_UNTIL_GONE, /* one sampler sends those that are new or have changed */
	ROWS_FOR_SECOND, /* send them all, each second */
	ROWS_LOGGED,     /* send each once, at any time. Only history holds them */
};

struct table {
	const char *name;   /* of its method, and of the list in the result */
	const char *noun;   /* what its rows are, in the plural: it names their number in `others` */
	const char *source; /* the one whose samplers may write it; NULL for all */
	enum row_lifetime lifetime;
	const struct column *columns;
	size_t column_count;
	size_t key_count; /* the first columns, which together name a row */
	struct owner owner, second_owner;
	const struct column *time, *last_time; /* of a log, outside its key. The store fills them in */
	const struct column *masked; /* optional: a flag that the policy sets where it hid a second owner */
	const struct column *title;  /* see `named_in` */
	const struct sort *sorts;    /* the first is the default; ends with a zeroed one */

	size_t rows_max;       /* that are held at once */
	size_t kept_per_owner; /* in each ranking. A container counts as an owner */
	size_t kept;           /* in each bucket of history; 0 for a table without history */

	/*
	 * Optional child tables. A child's key starts with that of its parent, and its rows are seen only
	 * with their parent's row. Children have no method and no history.
	 */
	const struct table *nested; /* its rows are a list within each row, and have that row's owner */
	const struct table
		*details; /* it has the same columns. A parameter of its name lists its rows instead */
	/* Optional: a flag for a row whose details are sent only while `desired.detailed` asks for them. */
	const struct column *lacks_details;

	/* Optional: the source writes that table instead, and the server makes this one's rows from it. */
	const struct table *joined_from;
};

/* The columns that history keeps. */
uint64_t table_kept_columns(const struct table *table);
uint64_t table_sensitive_columns(const struct table *table);

static inline uint64_t table_all_columns(const struct table *table)
{
	return COLUMN_BIT(table->column_count) - 1;
}

static inline union field table_field(const struct table *table, const union field *row,
                                      const struct column *column)
{
	return row[column - table->columns];
}

union field field_unknown(const struct column *column);
bool field_is_known(const struct column *column, union field field);

/* As strcmp(). Unknown comes first. */
int field_compare(const struct column *column, union field a, union field b);

/* The result is unknown only if both are, except for MERGE_LAST. A mean is summed, and divided at the end. */
double number_merge(enum column_merge merge, double earlier, double later);

/* Merges the same row's earlier values into `row`. One that changed hands meanwhile is nobody's own. */
void row_merge(const struct table *table, union field *row, const union field *earlier);

/* Multiplies the means, to weigh them by their time and to divide by it again. */
void row_scale_means(const struct table *table, union field *row, double factor);

/* Adds the row's known values to the sums of the summed columns, or with a sign of -1 takes them off. */
void row_add_to_sums(const struct table *table, const union field *row, int sign, union field *sums);
