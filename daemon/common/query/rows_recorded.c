#include "common/query/rows_recorded.h"

#include "common/query/rows_steps.h"

#include <math.h>
#include <search.h>
#include <sys/param.h>

#define TIME_MAX_S 1e11
#define TEXTS_MAX (64u << 20) /* bytes */

struct replay {
	struct row_listing *listing;
	recorded_rows_finder *find;
	void *user;
	struct span *nested; /* one for each row, if the answer is of one step */
	void *texts;         /* a tree, since every step of a window repeats the same names */
	size_t text_bytes;
};

static void replay_free(struct replay *replay)
{
	tdestroy(replay->texts, free);
	free(replay->nested);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static const char *read_text(struct replay *replay, struct span value)
{
	char text[3 * FIELD_TEXT_MAX]; /* the daemon wrote three bytes for each one that was not UTF-8 */
	size_t length;
	const char **node;

	if (*value.text != '"')
		return NULL;
	length = scan_copy(value, text, sizeof(text));
	node = tfind(text, &replay->texts, compare_texts);
	if (!node && (replay->text_bytes += length + 64) <= TEXTS_MAX) {
		char *copy = strdup(text);

		node = copy ? tsearch(copy, &replay->texts, compare_texts) : NULL;
		if (!node)
			free(copy);
	}
	replay->listing->incomplete |= !node;
	return node ? *node : NULL;
}

/* Reads the members that are among `wanted`, and returns those that were there. */
static uint64_t read_members(struct replay *replay, struct span object, const char *group, uint64_t wanted,
                             union field *row)
{
	const struct table *table = replay->listing->question.table;
	struct span key, value;
	uint64_t found = 0;

	for (struct scan scan = scan_object(object); scan_member(&scan, &key, &value);)
		for (uint64_t rest = wanted & ~found; rest; rest &= rest - 1) {
			int i = __builtin_ctzll(rest);
			const struct column *column = &table->columns[i];

			if (column->group && !group && span_is(key, column->group)) {
				found |= COLUMN_BIT(i) |
				         read_members(replay, value, column->group, COLUMN_BIT(i), row);
			} else if (span_is(key, column->name)) {
				if (column->type == COLUMN_TEXT)
					row[i].text = read_text(replay, value);
				else
					row[i].number = column->type == COLUMN_FLAG ? span_is(value, "true")
					                                            : scan_number(value);
				found |= COLUMN_BIT(i);
				break;
			}
		}
	return found;
}

static void write_nested(struct json_out *out, const struct table *nested, const void *handle)
{
	const struct span *list = handle;

	json_raw(out, nested->name, list->text, list->size);
}

static const struct span *keep_nested(struct replay *replay, size_t index, struct span list)
{
	replay->nested = replay->nested ?: calloc(ROWS_MAX, sizeof(list));
	replay->listing->incomplete |= !replay->nested;
	return replay->nested ? memcpy(&replay->nested[index], &list, sizeof(list)) : NULL;
}

static void read_row(struct replay *replay, size_t index, struct span object)
{
	const struct table *table = replay->listing->question.listed,
			   *nested = replay->listing->question.table->nested;
	bool whole = replay->listing->question.when != ROWS_OVER_WINDOW;
	struct span list = whole && nested ? scan_find(object, nested->name) : (struct span){ 0 };
	union field row[COLUMNS_MAX];
	uint64_t columns;

	for (size_t i = 0; i < table->column_count; i++)
		row[i] = field_unknown(&table->columns[i]);
	columns = read_members(replay, object, NULL,
	                       whole ? table_all_columns(table) : table_kept_columns(table), row);
	rows_add(replay->listing, row, columns, list.size > 0 ? keep_nested(replay, index, list) : NULL);
}

static int64_t read_ms(struct span result, const char *key, double fallback)
{
	double seconds = scan_number(scan_find(result, key));

	return llround((seconds > 0 && seconds < TIME_MAX_S ? seconds : fallback) * 1000);
}

/* A window lacks as much as the step in it that lacks the most. */
static void note_left_out(struct row_listing *listing, const char *what, const char *setting, double count)
{
	struct left_out *entry = listing->left_out;

	while (what && entry < listing->left_out + listing->left_out_count && strcmp(entry->what, what) != 0)
		entry++;
	if (!what || !(count >= 1 && count <= 0x1p53) || entry == listing->left_out + QUERY_CAPS_MAX)
		return;
	if (entry == listing->left_out + listing->left_out_count)
		listing->left_out[listing->left_out_count++] = (struct left_out){ what, setting };
	entry->count = MAX(entry->count, (uint64_t)count);
}

/* `unlisted` rows were beyond the limit with which the step was recorded. */
static void read_left_out(struct replay *replay, struct span list, double unlisted)
{
	struct row_listing *listing = replay->listing;
	struct span entry;

	if (listing->question.when != ROWS_OVER_WINDOW) {
		listing->unlisted = unlisted;
		listing->recorded_left_out = list;
		return;
	}
	for (struct scan scan = scan_array(list); scan_element(&scan, &entry);)
		note_left_out(listing, read_text(replay, scan_find(entry, "what")),
		              read_text(replay, scan_find(entry, "setting")),
		              scan_number(scan_find(entry, "count")));
	note_left_out(listing, listing->question.listed->noun, "--tasks of hwmonctl record", unlisted);
}

static int read_step(struct replay *replay, struct span result)
{
	struct row_listing *listing = replay->listing;
	const struct table *table = listing->question.table;
	struct query_window window = { read_ms(result, "time", 0), MAX(read_ms(result, "interval", 1), 1) };
	struct span others = scan_find(result, "others"), object;
	struct row_rest rest = { scan_number(scan_find(others, table->noun)) };
	size_t count = 0;

	rows_begin_step(listing, window, (double)window.length_ms / 1000);
	for (struct scan scan = scan_array(scan_find(result, table->name)); scan_element(&scan, &object);) {
		if (++count > ROWS_MAX)
			return request_fail(
				listing->question.request, ERROR_LIMIT,
				"the recording has more than %d %s in one step, which no daemon sends",
				ROWS_MAX, table->name);
		read_row(replay, count - 1, object);
	}
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].summed)
			rest.sums[i].number = scan_number(scan_find(others, table->columns[i].name));
	if (listing->question.when != ROWS_OVER_WINDOW)
		listing->sensitive_step = (struct query_window){ read_ms(result, "sensitive_time", 0),
			                                         read_ms(result, "sensitive_interval", 0) };
	rows_end_step(listing, &rest);
	listing->others_withheld |= others.size == 0 || *others.text != '{';
	read_left_out(replay, scan_find(result, "left_out"),
	              fmax(scan_number(scan_find(result, "count")) - (double)count, 0));
	return 0;
}

/* The steps that overlap the window, from the newest back, each once. */
static int read_window(void *user, struct row_listing *listing)
{
	const struct rows_question *question = &listing->question;
	struct replay *replay = user;
	int64_t at_ms = question->until_ms, before_ms = INT64_MAX;
	struct span result;
	int r = 0;

	replay->listing = listing;
	while (r == 0 && !listing->incomplete &&
	       replay->find(replay->user, question->listed, at_ms, &result)) {
		int64_t end_ms = read_ms(result, "time", 0),
			start_ms = end_ms - read_ms(result, "interval", 1);

		if (end_ms >= before_ms || end_ms <= question->since_ms || start_ms >= question->until_ms)
			break;
		r = read_step(replay, result);
		at_ms = end_ms - replay->listing->step.length_ms;
		before_ms = at_ms + 1;
	}
	if (r == 0 && replay->listing->seconds == 0 && question->table->lifetime != ROWS_LOGGED)
		return request_fail(question->request, ERROR_UNAVAILABLE,
		                    "no %s were recorded at that time; history shows where there is data",
		                    question->listed->name);
	return r;
}

int rows_answer_recorded(struct request *request, const struct table *table, recorded_rows_finder *find,
                         void *user)
{
	AUTO_LISTING struct row_listing listing = { .write_nested = write_nested };
	__attribute__((cleanup(replay_free))) struct replay replay = { &listing, find, user };
	const struct rows_question *question = &listing.question;
	struct span result;
	int r;

	r = rows_question_parse(request, table, &listing.question);
	if (r < 0)
		return r;
	if (table->lifetime == ROWS_LOGGED && !find(user, table, question->until_ms, &result))
		return request_fail(
			request, ERROR_UNAVAILABLE,
			"the recording was made without %s, so it cannot say whether there were any",
			table->name);
	if (question->step_ms)
		return rows_write_steps(&listing, read_window, &replay);
	if (question->when == ROWS_OVER_WINDOW)
		r = read_window(&replay, &listing);
	else if (find(user, question->listed, question->until_ms, &result))
		r = read_step(&replay, result);
	else if (question->listed == table)
		r = request_fail(request, ERROR_UNAVAILABLE, "the recording holds no %s", table->name);
	else
		r = request_fail(request, ERROR_UNAVAILABLE, "the recording holds no %s; record with --%s",
		                 question->listed->name, question->listed->name);
	return r < 0 ? r : rows_write(&listing);
}
