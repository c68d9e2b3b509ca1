#include "common/query/rows.h"

#include "common/ranking.h"

#include <math.h>
#include <sys/param.h>

#define MERGE_AFTER 4096  /* entries */
#define MERGED_MAX 200000 /* different rows in one window */

struct entry {
	uint64_t columns;
	const void *handle;
	int64_t end_ms; /* of its newest step */
	uint32_t rank;
	union field row[];
};

static size_t entry_size(const struct row_listing *listing)
{
	return sizeof(struct entry) + listing->question.table->column_count * sizeof(union field);
}

static struct entry *entry_at(const struct row_listing *listing, size_t index)
{
	return (struct entry *)(listing->entries + index * entry_size(listing));
}

void rows_free(struct row_listing *listing)
{
	free(listing->entries);
}

/* By what the caller sees of the key. So rows that differ only in a masked column are the same. */
static int compare_identities(const struct rows_question *question, const struct entry *a,
                              const struct entry *b)
{
	const struct column *columns = question->listed->columns;
	uint64_t rest = question->identity | (field_is_known(columns, a->row[0]) ? 0 : question->grouping);
	int order = 0;

	for (; order == 0 && rest; rest &= rest - 1) {
		int i = __builtin_ctzll(rest);

		order = field_compare(&columns[i], a->row[i], b->row[i]);
	}
	return order;
}

static int compare_for_merging(const void *first, const void *second, void *question)
{
	const struct entry *a = first, *b = second;

	return compare_identities(question, a, b) ?: (a->end_ms > b->end_ms) - (a->end_ms < b->end_ms);
}

static bool continues(const struct rows_question *question, const struct entry *earlier,
                      const struct entry *later)
{
	const struct table *table = question->listed;

	return compare_identities(question, earlier, later) == 0 &&
	       (!table->time ||
	        table_field(table, later->row, table->time).number <
	                table_field(table, earlier->row, table->last_time).number + LOG_FOLD_SECONDS);
}

static void merge_entries(struct row_listing *listing)
{
	const struct table *table = listing->question.listed;
	size_t kept = 0;

	if (listing->count > 1)
		qsort_r(listing->entries, listing->count, entry_size(listing), compare_for_merging,
		        &listing->question);
	for (size_t i = 0; i < listing->count; i++) {
		struct entry *entry = entry_at(listing, i);

		if (kept > 0 && continues(&listing->question, entry_at(listing, kept - 1), entry))
			row_merge(table, entry->row, entry_at(listing, --kept)->row);
		memmove(entry_at(listing, kept++), entry, entry_size(listing));
	}
	listing->count = listing->merged_count = kept;
}

void rows_begin_step(struct row_listing *listing, struct query_window window, double seconds)
{
	if (listing->count > 2 * listing->merged_count + MERGE_AFTER)
		merge_entries(listing);
	listing->step = window;
	listing->step_seconds = seconds;
}

static bool make_room(struct row_listing *listing)
{
	size_t capacity = 2 * listing->capacity + 64;
	char *entries;

	if (listing->count < listing->capacity)
		return true;
	entries = reallocarray(listing->entries, capacity, entry_size(listing));
	listing->incomplete |= !entries;
	if (!entries)
		return false;
	listing->entries = entries;
	listing->capacity = capacity;
	return true;
}

void rows_add(struct row_listing *listing, const union field *row, uint64_t columns, const void *handle)
{
	const struct table *table = listing->question.listed;
	struct entry *entry;

	if (!rows_question_selects(&listing->question, row) || listing->merged_count > MERGED_MAX ||
	    !make_room(listing))
		return;
	entry = entry_at(listing, listing->count++);
	*entry = (struct entry){ columns, handle, listing->step.end_ms };
	memcpy(entry->row, row, table->column_count * sizeof(*row));
	row_scale_means(table, entry->row, listing->step_seconds);
}

static double as_seen(const struct row_listing *listing, double sum)
{
	/* Taking the listed rows from the sum of all can leave a speck, of either sign. */
	sum = sum < 1e-6 ? 0 : sum;
	return listing->round ? listing->round(sum) : sum;
}

static double merge_step(enum column_merge merge, double so_far, double step, bool newest)
{
	return newest ? number_merge(merge, so_far, step) : number_merge(merge, step, so_far);
}

/*
 * Each step is rounded by itself, or two windows would differ by the digits behind. That is done before the
 * caller's own rows join in, or moving the limit would probe those digits too.
 */
void rows_end_step(struct row_listing *listing, const struct row_rest *rest)
{
	const struct table *table = listing->question.table;
	int64_t start_ms = listing->step.end_ms - listing->step.length_ms;
	bool first = listing->seconds == 0, newest = first || listing->step.end_ms > listing->end_ms;

	listing->rest.count = merge_step(table->lifetime == ROWS_LOGGED ? MERGE_SUM : MERGE_LAST,
	                                 listing->rest.count, as_seen(listing, rest->count), newest);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		double *sum = &listing->rest.sums[i].number;
		double weight = column->merge == MERGE_MEAN ? listing->step_seconds : 1;

		if (column->summed && isnan(rest->sums[i].number))
			listing->unknown_sums |= COLUMN_BIT(i);
		else if (column->summed && !(column->sensitive && listing->step_is_blurred))
			*sum = merge_step(column->merge, *sum,
			                  as_seen(listing, rest->sums[i].number) * weight, newest);
	}
	listing->start_ms = first ? start_ms : MIN(listing->start_ms, start_ms);
	listing->end_ms = newest ? listing->step.end_ms : listing->end_ms;
	listing->seconds += listing->step_seconds;
	listing->sensitive_seconds += listing->step_is_blurred ? 0 : listing->step_seconds;
}

static int compare_by_sort(const struct rows_question *question, const struct entry *a, const struct entry *b)
{
	const struct column *column = &question->table->columns[question->sort->column];
	union field x = a->row[question->sort->column], y = b->row[question->sort->column];
	int order = column->type == COLUMN_TEXT && x.text && y.text ? strcasecmp(x.text, y.text)
	                                                            : field_compare(column, x, y);
	bool both_known = field_is_known(column, x) && field_is_known(column, y);

	return question->sort->ascending && both_known ? order : -order;
}

static int compare_for_listing(const void *first, const void *second, void *user)
{
	const struct rows_question *question = user;
	const struct entry *a = first, *b = second;

	return (question->sort ? compare_by_sort(question, a, b) : (a->rank > b->rank) - (a->rank < b->rank))
	               ?: compare_identities(question, a, b);
}

static void rank_entries(struct row_listing *listing)
{
	AUTO_FREE struct contender *contenders = calloc(listing->count + 1, sizeof(*contenders));

	for (size_t i = 0; contenders && i < listing->count; i++) {
		contenders[i] = ranking_score(listing->question.table, entry_at(listing, i)->row);
		contenders[i].key = i;
	}
	listing->incomplete |= !contenders || ranking_order(contenders, listing->count, SIZE_MAX) < 0;
	for (size_t i = 0; !listing->incomplete && i < listing->count; i++)
		entry_at(listing, contenders[i].key)->rank = contenders[i].rank;
}

static bool is_blank(const struct column *column, union field field)
{
	return !field_is_known(column, field) || (column->type == COLUMN_TEXT && !*field.text);
}

static void write_field(struct json_out *out, const struct column *column, union field field)
{
	if (column->type == COLUMN_TEXT)
		json_string(out, column->name,
		            column->blank_is_null && is_blank(column, field) ? NULL : field.text);
	else if (column->type != COLUMN_FLAG)
		json_fixed(out, column->name, field.number, column->decimals);
	else if (field.number > 0)
		json_boolean(out, column->name, true);
}

void rows_write_fields(struct json_out *out, const struct table *table, const union field *row,
                       uint64_t columns)
{
	const char *group = NULL;
	bool optional = false;

	for (size_t i = 0; i < table->column_count; i++)
		optional |= table->columns[i].optional && field_is_known(&table->columns[i], row[i]);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (!(columns & COLUMN_BIT(i)) || column->hidden || (column->optional && !optional) ||
		    (column->sparse && is_blank(column, row[i])))
			continue;
		if (group && (!column->group || strcmp(group, column->group) != 0)) {
			json_close(out, '}');
			group = NULL;
		}
		if (column->group && !group)
			json_open(out, group = column->group, '{');
		if (!group || field_is_known(column, row[i]))
			write_field(out, column, row[i]);
	}
	if (group)
		json_close(out, '}');
}

static void write_entries(const struct row_listing *listing, size_t count)
{
	const struct rows_question *question = &listing->question;
	const struct table *table = question->table;
	struct json_out *out = question->request->out;
	uint64_t served = question->fields;

	for (size_t i = 0; question->listed == table && i < table->column_count; i++)
		if (table->columns[i].detail)
			served &= ~COLUMN_BIT(i);
	json_open(out, table->name, '[');
	for (size_t i = 0; i < count; i++) {
		const struct entry *entry = entry_at(listing, i);

		json_open(out, NULL, '{');
		rows_write_fields(out, table, entry->row, entry->columns & served);
		if (entry->handle && question->wants_nested)
			listing->write_nested(out, table->nested, entry->handle);
		json_close(out, '}');
	}
	json_close(out, ']');
}

/* A row that was gone by the window's end has its part in the means, but holds nothing any more. */
static void add_to_rest(struct row_listing *listing, struct entry *entry)
{
	const struct table *table = listing->question.table;
	bool gone = entry->end_ms < listing->end_ms;

	for (size_t i = 0; gone && i < table->column_count; i++)
		if (table->columns[i].summed && table->columns[i].merge == MERGE_LAST)
			entry->row[i].number = 0;
	row_add_to_sums(table, entry->row, 1, listing->rest.sums);
	listing->rest.count += !gone || table->lifetime == ROWS_LOGGED;
}

static void write_others(struct row_listing *listing, size_t shown)
{
	const struct table *table = listing->question.table;
	struct json_out *out = listing->question.request->out;
	struct row_rest *rest = &listing->rest;

	if (listing->others_withheld || listing->question.filtered) {
		json_null(out, "others");
		return;
	}
	for (size_t i = shown; listing->question.listed == table && i < listing->count; i++)
		add_to_rest(listing, entry_at(listing, i));
	json_open(out, "others", '{');
	json_integer(out, table->noun, as_seen(listing, rest->count));
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (!column->summed || listing->unknown_sums & COLUMN_BIT(i) ||
		    !(listing->question.fields & COLUMN_BIT(i)))
			continue;
		if (column->type == COLUMN_INTEGER)
			json_integer(out, column->name, as_seen(listing, rest->sums[i].number));
		else
			json_number(out, column->name, as_seen(listing, rest->sums[i].number));
	}
	json_close(out, '}');
}

static void write_window(const struct row_listing *listing)
{
	const struct rows_question *question = &listing->question;
	struct json_out *out = question->request->out;
	bool as_asked = question->table->lifetime == ROWS_LOGGED && question->when == ROWS_OVER_WINDOW;
	int64_t length_ms =
		as_asked ? question->until_ms - question->since_ms : listing->end_ms - listing->start_ms;
	double coverage = listing->seconds * 1000 / (double)length_ms;

	json_seconds(out, "time", as_asked ? question->until_ms : listing->end_ms);
	json_seconds(out, "interval", length_ms);
	if (question->when == ROWS_OVER_WINDOW && !as_asked && coverage < 0.9995)
		json_fixed(out, "coverage", MAX(coverage, 0.001), 3);
	if (listing->sensitive_step.length_ms > 0) {
		json_seconds(out, "sensitive_time", listing->sensitive_step.end_ms);
		json_seconds(out, "sensitive_interval", listing->sensitive_step.length_ms);
	}
}

static void write_left_out(struct row_listing *listing)
{
	const struct rows_question *question = &listing->question;
	struct json_out *out = question->request->out;

	if (listing->count > ROWS_MAX && question->limit > ROWS_MAX &&
	    listing->left_out_count < QUERY_CAPS_MAX)
		listing->left_out[listing->left_out_count++] =
			(struct left_out){ question->listed->noun, .count = listing->count - ROWS_MAX };
	if (listing->recorded_left_out.size > 0)
		json_raw(out, "left_out", listing->recorded_left_out.text, listing->recorded_left_out.size);
	else
		left_out_write(out, listing->left_out, listing->left_out_count);
}

static void finish_row(const struct row_listing *listing, uint64_t sensitive, union field *row)
{
	row_scale_means(listing->question.table, row, 1 / listing->seconds);
	for (; sensitive && listing->sensitive_seconds > 0; sensitive &= sensitive - 1)
		row[__builtin_ctzll(sensitive)].number *= listing->seconds / listing->sensitive_seconds;
}

static void finish_means(struct row_listing *listing)
{
	uint64_t sensitive = table_sensitive_columns(listing->question.table);

	if (listing->sensitive_seconds == 0)
		listing->unknown_sums |= sensitive;
	if (listing->seconds == 0 || listing->seconds == 1)
		return;
	finish_row(listing, sensitive, listing->rest.sums);
	for (size_t i = 0; i < listing->count; i++)
		finish_row(listing, sensitive, entry_at(listing, i)->row);
}

int rows_write(struct row_listing *listing)
{
	struct rows_question *question = &listing->question;
	size_t shown;

	if (question->when != ROWS_LATEST || question->table->second_owner.uid)
		merge_entries(listing);
	finish_means(listing);
	if (!question->sort)
		rank_entries(listing);
	if (listing->incomplete)
		return request_fail(question->request, ERROR_INTERNAL,
		                    "there is no memory for the reply; try again later");
	if (listing->merged_count > MERGED_MAX)
		return request_fail(question->request, ERROR_LIMIT,
		                    "the window has more than %d different rows; ask for a shorter one",
		                    MERGED_MAX);
	if (listing->count > 1)
		qsort_r(listing->entries, listing->count, entry_size(listing), compare_for_listing, question);
	shown = (size_t)MIN(question->limit, (double)MIN(listing->count, ROWS_MAX));
	write_window(listing);
	json_integer(question->request->out, "count",
	             (double)listing->count + (question->filtered ? 0 : listing->unlisted));
	write_entries(listing, shown);
	write_others(listing, shown);
	write_left_out(listing);
	return 0;
}
