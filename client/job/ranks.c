#include "job/ranks.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "base/report.h"
#include "base/units.h"
#include "job/figures.h"
#include "mpi/rank_file.h"

/* Below this, the slowest rank is worth naming. */
#define BALANCED 0.95

static const char *const call_names[CALL_COUNT] = {
#define CALL(name, ...) "MPI_" #name,
#define DATA CALL
#include "mpi/calls.h"
};

static struct json_object *begin(struct json_object *summary)
{
	if (!field_object(summary, "mpi")) {
		field_set(summary, "ranks", must(json_object_new_array()));
		field_set(summary, "mpi", field_set(NULL, "calls", must(json_object_new_array())));
	}
	return field_object(summary, "mpi");
}

static void add_call(struct json_object *mpi, const char *name, double count, double seconds, double most)
{
	struct json_object *call = figures_find(field_array(mpi, "calls"), name);

	/* A recording may name any number of calls. */
	if (!call && field_count(field_array(mpi, "calls")) >= 2 * (size_t)CALL_COUNT)
		return;
	if (!call)
		field_append(mpi, "calls", call = field_set_string(NULL, "name", name));
	figure_add(call, "count", count);
	figure_add(call, "seconds", seconds);
	figure_raise(call, "most_seconds", most);
}

static struct json_object *rank_of(const struct rank_file *file, struct json_object *mpi)
{
	struct json_object *rank = field_set_number(NULL, "rank", file->rank < 0 ? NAN : file->rank);
	struct json_object *calls = must(json_object_new_object());
	double seconds = (double)file->elapsed_ns / 1e9, inside = 0;

	for (size_t i = 0; i < CALL_COUNT; i++) {
		if (file->calls[i].count == 0)
			continue;
		figure_set(calls, call_names[i],
		           seconds * (double)file->calls[i].ticks / (double)file->elapsed_ticks);
		inside += field_number(calls, call_names[i]);
		add_call(mpi, call_names[i], (double)file->calls[i].count, field_number(calls, call_names[i]),
		         field_number(calls, call_names[i]));
	}
	field_set_string(rank, "host", file->host);
	field_set_number(rank, "pid", file->pid);
	field_set_number(rank, "start", round((double)file->start_ns / 1e6) / 1e3);
	figure_set(rank, "seconds", seconds);
	figure_set(rank, "mpi_seconds", fmin(inside, seconds));
	figure_set(rank, "cpu_seconds", (double)file->cpu_ns / 1e9);
	figure_set(rank, "wait_seconds", file->wait_ns < 0 ? NAN : (double)file->wait_ns / 1e9);
	figure_set_cpus(rank, "cpus", &file->cpus);
	field_set_bool(rank, "finished", file->flags & RANK_FINISHED);
	return field_set(rank, "calls", calls);
}

static void read_rank(int folder_fd, const char *name, struct json_object *summary)
{
	AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct json_object *mpi = field_object(summary, "mpi");
	struct rank_file file;

	if (fd < 0 || read(fd, &file, sizeof(file)) != sizeof(file) || file.magic != RANK_FILE_MAGIC) {
		figure_add(mpi, "unwritten_ranks", 1);
		return;
	}
	file.host[sizeof(file.host) - 1] = '\0';
	figure_raise(mpi, "size", file.size > 0 ? file.size : NAN);
	if (file.flags & RANK_OTHER_THREADS)
		figure_add(mpi, "threaded_ranks", 1);
	field_append(summary, "ranks", rank_of(&file, mpi));
}

void ranks_collect(const char *folder, struct json_object *summary)
{
	AUTO(closedir) DIR *files = folder ? opendir(folder) : NULL;

	begin(summary);
	for (const struct dirent *file; files && (file = readdir(files));)
		if (strcmp(file->d_name, ".") != 0 && strcmp(file->d_name, "..") != 0)
			read_rank(dirfd(files), file->d_name, summary);
}

void ranks_merge(struct json_object *summary, struct json_object *other)
{
	struct json_object *theirs = field_object(other, "mpi"), *ranks = field_array(other, "ranks");
	struct json_object *mpi = theirs ? begin(summary) : NULL, *calls = field_array(theirs, "calls");

	if (!mpi)
		return;
	for (size_t i = 0; i < field_count(ranks); i++)
		if (json_object_is_type(field_at(ranks, i), json_type_object))
			field_append(summary, "ranks", json_object_get(field_at(ranks, i)));
	for (size_t i = 0; i < field_count(calls); i++) {
		struct json_object *call = field_at(calls, i);

		add_call(mpi, field_string(call, "name", ""), field_number(call, "count"),
		         field_number(call, "seconds"), field_number(call, "most_seconds"));
	}
	figure_raise(mpi, "size", field_number(theirs, "size"));
	figure_add(mpi, "unwritten_ranks", field_number(theirs, "unwritten_ranks"));
	figure_add(mpi, "threaded_ranks", field_number(theirs, "threaded_ranks"));
}

/* A script can start several MPI programs, each with a rank 0. */
static void add_run(struct json_object *rank, struct json_object *run)
{
	static const char *const sums[] = { "seconds", "mpi_seconds", "cpu_seconds", "wait_seconds" };

	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		figure_add(rank, sums[i], field_number(run, sums[i]));
	for (struct member call = { 0 };
	     field_object(rank, "calls") && field_next(field_object(run, "calls"), &call);)
		figure_add(field_object(rank, "calls"), call.key, field_as_number(call.value));
	field_set_bool(rank, "finished", field_is_true(rank, "finished") && field_is_true(run, "finished"));
	field_set_number(rank, "runs",
	                 fmax(field_number(rank, "runs"), 1) + fmax(field_number(run, "runs"), 1));
}

static void join_runs(struct json_object *summary)
{
	AUTO_JSON struct json_object *runs = json_object_get(field_array(summary, "ranks"));
	struct json_object *last = NULL;

	figures_sort(runs, "start", true);
	figures_sort(runs, "rank", true);
	field_set(summary, "ranks", must(json_object_new_array()));
	for (size_t i = 0; i < field_count(runs); i++) {
		struct json_object *run = field_at(runs, i);

		if (field_number(run, "rank") == field_number(last, "rank"))
			add_run(last, run);
		else if (json_object_is_type(run, json_type_object))
			field_append(summary, "ranks", last = json_object_get(run));
	}
	/* A program that is started without a launcher is the only rank. */
	if (field_count(runs) == 1 && last && !field_get(last, "rank"))
		field_set_number(last, "rank", 0);
}

/* The two ratios are those of the POP Centre of Excellence. */
void ranks_sum_up(struct json_object *summary)
{
	struct json_object *mpi = field_object(summary, "mpi"), *ranks, *slowest = NULL;
	double longest = NAN, seconds = 0, inside = 0, most = NAN, unfinished = 0, balance, count;

	if (!mpi)
		return;
	join_runs(summary);
	ranks = field_array(summary, "ranks");
	count = (double)field_count(ranks);
	for (size_t i = 0; i < field_count(ranks); i++) {
		struct json_object *rank = field_at(ranks, i);
		double outside = field_number(rank, "seconds") - field_number(rank, "mpi_seconds");

		figure_set(rank, "compute_seconds", outside);
		unfinished += !field_is_true(rank, "finished");
		longest = fmax(longest, field_number(rank, "seconds"));
		seconds += field_number(rank, "seconds");
		inside += field_number(rank, "mpi_seconds");
		if (!(outside <= most)) {
			most = outside;
			slowest = rank;
		}
	}
	balance = (seconds - inside) / count / most;
	field_set_number(mpi, "reported_ranks", count);
	field_set_number(mpi, "unfinished_ranks", unfinished);
	figure_set(mpi, "seconds", longest);
	figure_set(mpi, "time_ratio", inside / seconds);
	figure_set(mpi, "load_balance_ratio", balance);
	figure_set(mpi, "communication_efficiency_ratio", most / longest);
	figure_set(mpi, "parallel_efficiency_ratio", balance * most / longest);
	/* A rank that was cut short only looks as if it had less to do. */
	if (!(balance < BALANCED) || unfinished > 0)
		slowest = NULL;
	field_set_number(mpi, "slowest_rank", field_number(slowest, "rank"));
	field_set(mpi, "slowest_host", json_object_get(field_get(slowest, "host")));
	figures_sort(field_array(mpi, "calls"), "seconds", false);
}

static bool explain_unfinished(struct json_object *summary)
{
	struct json_object *ranks = field_array(summary, "ranks"), *first = NULL;
	double count = 0, runs = 1;

	for (size_t i = 0; i < field_count(ranks); i++) {
		runs = fmax(runs, field_number(field_at(ranks, i), "runs"));
		if (!field_is_true(field_at(ranks, i), "finished") && count++ == 0)
			first = field_at(ranks, i);
	}
	if (runs > 1)
		figure_say(summary, "notes",
		           "The job ran %.0f MPI programs; their figures are added up by rank.", runs);
	if (count > 0)
		figure_say(summary, "notes",
		           "The MPI figures are partial: %.0f rank%s (%s%s) did not reach MPI_Finalize, as "
		           "when one is killed. "
		           "Such a rank counts up to its last saved call.",
		           count, plural(count, "s"), count > 1 ? "the first is " : "number ",
		           units_exact(field_number(first, "rank")).text);
	return count > 0;
}

void ranks_explain(struct json_object *summary, const char *advice)
{
	struct json_object *mpi = field_object(summary, "mpi");
	double count = field_number(mpi, "reported_ranks"), size = field_number(mpi, "size");
	double unwritten = fmax(field_number(mpi, "unwritten_ranks"), 0),
	       threaded = field_number(mpi, "threaded_ranks");

	if (!mpi)
		return;
	field_set_bool(mpi, "partial",
	               explain_unfinished(summary) || unwritten > 0 || count == 0 || count < size);
	if (unwritten > 0)
		figure_say(summary, "notes",
		           "The MPI figures are partial: %.0f rank%s could not write to the disk, which may "
		           "be full or "
		           "limited by ulimit -f; name another folder with --mpi-dir.",
		           unwritten, plural(unwritten, "s"));
	if (count + unwritten == 0)
		figure_say(summary, "notes",
		           "No MPI rank reported: the program does not use MPI, is linked statically, ran on "
		           "other "
		           "hosts, or found the disk full.");
	else if (count + unwritten < size)
		figure_say(summary, "notes",
		           "The MPI figures are partial: only %.0f of %.0f ranks reported. %s", count, size,
		           advice);
	if (threaded > 0)
		figure_say(summary, "notes",
		           "In %.0f rank%s, several threads made MPI calls; only the thread that initialised "
		           "MPI is timed.",
		           threaded, plural(threaded, "s"));
}
