#include "server/methods/history_status.h"

#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

static int64_t keeps_ms(const struct store *store, enum level level)
{
	return store->ring.rows[level] * level_step_ms(level);
}

static int64_t wanted_ms(const struct store *store, enum level level)
{
	return store->ring.limits.rows[level] * level_step_ms(level);
}

static bool is_shortened(const struct store *store)
{
	return ring_bytes(&store->ring) < ring_wanted_bytes(&store->ring);
}

/* Whether the settings ask the level to reach further back towards this age than it does. */
static bool find_cut(const struct store *store, enum level level, int64_t age_ms, struct left_out *ret)
{
	static const char *const steps[LEVEL_COUNT] = { "100 ms steps of history", "seconds of history",
		                                        "10-second steps of history", "minutes of history" };
	int64_t lost = (MIN(age_ms, wanted_ms(store, level)) - keeps_ms(store, level)) / level_step_ms(level);

	if (lost > 0)
		*ret = (struct left_out){ steps[level], "history.memory", "*", lost };
	return lost > 0;
}

bool history_status_is_cut(const struct store *store, int64_t since_ms, struct left_out *ret)
{
	int64_t age_ms = store->levels[LEVEL_FINE].last.end_ms - since_ms;
	enum level level = LEVEL_SECONDS;

	/* The level that would have answered. */
	while (level < LEVEL_MINUTES && wanted_ms(store, level) + level_step_ms(level) < age_ms)
		level++;
	return find_cut(store, level, age_ms - 1, ret);
}

PRINTF_LIKE(3, 4) static void add_clause(char *text, size_t size, const char *format, ...)
{
	size_t used = strlen(text);
	va_list args;

	if (used > 0 && used + 2 < size)
		used = stpcpy(text + used, "; ") - text;
	va_start(args, format);
	vsnprintf(text + used, size - used, format, args);
	va_end(args);
}

#define ADD_CLAUSE(text, ...) add_clause(text, sizeof(text), __VA_ARGS__)

static void describe_files(const struct archive_status *archive, struct source_status *ret)
{
	int error = archive->directory.error ?: *archive->save_error;
	const char *path = archive->directory.path;

	ret->state = !*path ? STATE_DISABLED : error ? STATE_FAILED : STATE_RUNNING;
	if (!*path) {
		ADD_CLAUSE(ret->detail, "history is kept in memory only");
		ADD_CLAUSE(ret->remedy, "set history.directory, then restart hwmond");
	} else if (error) {
		ADD_CLAUSE(ret->detail, "history cannot be saved in %.300s: %s", path,
		           error == EWOULDBLOCK ? "another hwmond uses it" : strerror(error));
		if (archive->was_read)
			ADD_CLAUSE(ret->detail, "what it holds is served");
		ADD_CLAUSE(ret->remedy, "%s",
		           error == ENOSPC || error == EDQUOT
		                   ? "free some space there"
		                   : "check history.directory, then restart hwmond");
	} else {
		ADD_CLAUSE(ret->detail, "history is kept in %.300s", path);
	}
	if (archive->files_set_aside > 0) {
		ADD_CLAUSE(ret->detail, "%u damaged or newer files were set aside", archive->files_set_aside);
		ADD_CLAUSE(ret->remedy,
		           "remove the files named *.damaged-* and *.newer-* once they are not needed");
	}
}

/* Such as "14.1 of 24 hours". */
static const char *format_reach(const struct store *store, enum level level, char ret[static 64])
{
	bool hours = wanted_ms(store, level) >= 2 * 3600000;
	double unit_ms = hours ? 3600000 : 60000;

	snprintf(ret, 64, "%.3g of %.4g %s", (double)keeps_ms(store, level) / unit_ms,
	         (double)wanted_ms(store, level) / unit_ms, hours ? "hours" : "minutes");
	return ret;
}

static void describe_memory(const struct store *store, struct source_status *ret)
{
	char reach[3][64];

	if (!is_shortened(store))
		return;
	ADD_CLAUSE(ret->detail,
	           "history.memory is too small for %zu series, so it keeps %s at 1 s, %s at 10 s and %s at "
	           "1 minute",
	           store->series_count, format_reach(store, LEVEL_SECONDS, reach[0]),
	           format_reach(store, LEVEL_TENS, reach[1]), format_reach(store, LEVEL_MINUTES, reach[2]));
	ADD_CLAUSE(ret->remedy, "raise history.memory to %lluMiB, then systemctl reload hwmond",
	           (unsigned long long)howmany(ring_wanted_bytes(&store->ring), 1 << 20));
	for (int level = LEVEL_MINUTES; level >= LEVEL_FINE && ret->left_out_count == 0; level--)
		ret->left_out_count = find_cut(store, level, INT64_MAX, ret->left_out);
}

void history_status_describe(const struct service *service, struct source_status *ret)
{
	*ret = (struct source_status){ 0 };
	describe_files(&service->archive, ret);
	describe_memory(service->store, ret);
	if (service->store->behind_ms > 2000)
		ADD_CLAUSE(ret->detail, "the clock was set back, so recording waits for it to catch up");
}

static void write_time(struct json_out *out, const char *key, int64_t time_ms)
{
	if (time_ms < 0)
		json_null(out, key);
	else
		json_seconds(out, key, time_ms);
}

void history_status_write_reach(struct json_out *out, const struct service *service, enum tier tier)
{
	enum level floor = policy_lens(service->policy, tier, VISIBILITY_NORMAL).floor;
	const struct store *store = service->store;
	int64_t oldest_ms = -1;

	json_open(out, "levels", '[');
	for (enum level level = MAX(floor, LEVEL_SECONDS); level < LEVEL_COUNT; level++) {
		int64_t own_ms = store_oldest_ms(store, level);

		/* A bucket that was only partly recorded starts before the finer ones within it. */
		if (own_ms >= 0 && (oldest_ms < 0 || own_ms + level_step_ms(level) <= oldest_ms))
			oldest_ms = own_ms;
		json_open(out, NULL, '{');
		json_seconds(out, "step", level_step_ms(level));
		write_time(out, "oldest", own_ms);
		json_seconds(out, "keeps_seconds", keeps_ms(store, level));
		json_seconds(out, "wanted_seconds", wanted_ms(store, level));
		json_close(out, '}');
	}
	json_close(out, ']');
	write_time(out, "oldest", oldest_ms);
	json_boolean(out, "shortened", is_shortened(store));
	json_integer(out, "memory_bytes", (double)store->ring.limits.bytes);
	json_integer(out, "wanted_memory_bytes", (double)ring_wanted_bytes(&store->ring));
}
