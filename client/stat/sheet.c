#include "stat/sheet.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/report.h"
#include "base/when.h"
#include "job/figures.h"

static struct short_text figure(struct json_object *object, const char *key)
{
	return units_format(field_number(object, key), units_of(key));
}

static struct short_text whole_number(struct json_object *object, const char *key)
{
	return field_get(object, key) ? units_exact(field_number(object, key)) : (struct short_text){ "-" };
}

static PRINTF_LIKE(2, 3) void cell(struct sheet *sheet, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	sheet->cells = sheet->cells ?: must(json_object_new_array());
	json_object_array_add(sheet->cells, must(json_object_new_string(text)));
}

/* `keys` is a list such as "seconds cpu_seconds". */
static void figure_cells(struct sheet *sheet, struct json_object *row, const char *keys)
{
	char key[64];

	for (int length; sscanf(keys, "%63s%n", key, &length) == 1; keys += length)
		cell(sheet, "%s", figure(row, key).text);
}

void sheet_release(struct sheet *sheet)
{
	json_object_put(sheet->cells);
	json_object_put(sheet->shown);
}

/* All of a short list in its order. Of a long one, both ends by `key`, since the spread is what matters. */
static void show_extremes(struct sheet *sheet, struct json_object *list, size_t rows_max, const char *key,
                          const char *what)
{
	size_t count = field_count(list), length = strlen(sheet->title), low = rows_max / 4;

	sheet->shown = must(json_object_new_array());
	for (size_t i = 0; i < count; i++)
		json_object_array_add(sheet->shown, json_object_get(field_at(list, i)));
	if (count <= rows_max)
		return;
	figures_sort(sheet->shown, key, false);
	json_object_array_del_idx(sheet->shown, rows_max - low, count - rows_max);
	snprintf(sheet->title + length, sizeof(sheet->title) - length,
	         " (of %zu, the %zu with the most %s and the %zu with the least)", count, rows_max - low,
	         what, low);
}

static size_t show_first(struct sheet *sheet, struct json_object *list, size_t rows_max)
{
	size_t count = field_count(list), length = strlen(sheet->title);

	if (count > rows_max)
		snprintf(sheet->title + length, sizeof(sheet->title) - length, " (the first %zu of %zu)",
		         rows_max, count);
	return count > rows_max ? rows_max : count;
}

static bool is_estimate(struct json_object *job, const char *key)
{
	struct json_object *estimates = field_array(job, "estimates");

	for (size_t i = 0; i < field_count(estimates); i++)
		if (strcmp(json_object_get_string(field_at(estimates, i)) ?: "", key) == 0)
			return true;
	return false;
}

/* Starts a row if the job has that figure. The caller adds the remark. */
static bool job_row(struct sheet *sheet, struct json_object *job, const char *title, const char *key)
{
	if (!field_get(job, key))
		return false;
	cell(sheet, "%s", title);
	cell(sheet, "%s%s", is_estimate(job, key) ? "~" : "", figure(job, key).text);
	return true;
}

static void add_pair(struct sheet *sheet, struct json_object *job, const char *title,
                     const char *const parts[static 4])
{
	double sum = field_number(job, parts[0]) + field_number(job, parts[2]);

	if (isnan(sum))
		return;
	cell(sheet, "%s", title);
	cell(sheet, "%s", units_format(sum, units_of(parts[0])).text);
	cell(sheet, "%s %s, %s %s", figure(job, parts[0]).text, parts[1], figure(job, parts[2]).text,
	     parts[3]);
}

static void add_times(struct sheet *sheet, struct json_object *job, double seconds)
{
	double coverage = field_number(job, "wait_coverage");

	if (job_row(sheet, job, "CPU time", "cpu_seconds")) {
		if (field_get(job, "user_seconds"))
			cell(sheet, "%.2f CPUs; user %s, system %s",
			     field_number(job, "cpu_seconds") / seconds, figure(job, "user_seconds").text,
			     figure(job, "system_seconds").text);
		else
			cell(sheet, "%.2f CPUs", field_number(job, "cpu_seconds") / seconds);
	}
	cell(sheet, "Run-queue wait");
	cell(sheet, "%s%s", is_estimate(job, "wait_seconds") ? "~" : "", figure(job, "wait_seconds").text);
	if (!field_get(job, "wait_seconds"))
		cell(sheet, "its processes were not sampled");
	else if (coverage < 0.95)
		cell(sheet, "or more; seen for %.0f%% of its work", floor(100 * coverage));
	else
		cell(sheet, "%.2f threads on average", field_number(job, "wait_seconds") / seconds);
	if (field_number(job, "throttled_seconds") > 0 &&
	    job_row(sheet, job, "Throttled", "throttled_seconds"))
		cell(sheet, "by its CPU quota");
}

static void add_memory(struct sheet *sheet, struct json_object *job)
{
	if (job_row(sheet, job, "Peak memory", "peak_memory_bytes")) {
		if (field_get(job, "memory_limit_bytes"))
			cell(sheet, "with its page cache; the limit is %s",
			     figure(job, "memory_limit_bytes").text);
		else
			cell(sheet, "%s",
			     field_get(job, "kind") ? "with its page cache" : "all processes together");
	}
	if (job_row(sheet, job, "Largest process", "max_rss_bytes"))
		cell(sheet, "%s", "");
	if (job_row(sheet, job, "Remote memory", "remote_memory_bytes"))
		cell(sheet, "%s of it lay on another NUMA node", figure(job, "remote_memory_ratio").text);
	if (field_number(job, "oom_kills") > 0 && job_row(sheet, job, "OOM kills", "oom_kills"))
		cell(sheet, "%s", "");
}

struct sheet sheet_job(struct json_object *summary, size_t rows_max)
{
	static const char *const shares[][3] = {
		{ "Instructions", "instructions", "instructions_share_ratio" },
		{ "DRAM traffic", "dram_bytes", "dram_share_ratio" },
		{ "CPU energy", "cpu_energy_joules", "cpu_energy_share_ratio" },
		{ "GPU time", "gpu_seconds", "gpu_share_ratio" },
		{ "GPU queueing", "gpu_wait_seconds", "" },
		{ "GPU energy", "gpu_energy_joules", "gpu_energy_share_ratio" },
	};
	struct json_object *job = field_object(summary, "job");
	struct sheet sheet = { "The job, with its children", "lrl" };

	if (!job)
		return sheet;
	if (field_get(summary, "hosts") || field_get(summary, "workload"))
		snprintf(sheet.title, sizeof(sheet.title), "%s",
		         field_get(summary, "hosts") ? "The job, summed over its hosts" : "The workload");
	add_times(&sheet, job, field_number(summary, "seconds"));
	add_pair(&sheet, job, "Switches",
	         (const char *const[]){ "voluntary_switches", "voluntary", "preempted_switches",
	                                "preempted" });
	add_memory(&sheet, job);
	add_pair(&sheet, job, "Disk traffic",
	         (const char *const[]){ "disk_read_bytes", "read", "disk_write_bytes", "written" });
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		bool shared = field_get(job, shares[i][2]);

		if (job_row(&sheet, job, shares[i][0], shares[i][1]))
			cell(&sheet, "%s%s", shared ? figure(job, shares[i][2]).text : "",
			     shared ? " of the machine's" : "");
	}
	if (field_number(job, "cycles") > 0 && field_get(job, "instructions")) {
		cell(&sheet, "IPC");
		cell(&sheet, "%s%.2f", is_estimate(job, "cycles") ? "~" : "",
		     field_number(job, "instructions") / field_number(job, "cycles"));
		cell(&sheet, "instructions per cycle");
	}
	return sheet;
}

struct sheet sheet_hosts(struct json_object *summary, size_t rows_max)
{
	struct sheet sheet = { "Hosts", "lrrrrrrrl",
		               "HOST|RAN FOR|COMPUTED|CPU TIME|WAIT|MEMORY|CPUS BUSY|GPU BUSY|" };
	struct json_object *straggler = field_object(summary, "straggler");
	const char *key = field_string(straggler, "figure", "seconds");

	show_extremes(&sheet, field_array(summary, "hosts"), rows_max, key,
	              straggler ? "of the straggler's figure" : "time");
	for (size_t i = 0; i < field_count(sheet.shown); i++) {
		struct json_object *host = field_at(sheet.shown, i);

		cell(&sheet, "%s", field_string(host, "host", ""));
		figure_cells(&sheet, host,
		             "seconds compute_seconds cpu_seconds wait_seconds peak_memory_bytes "
		             "cpu_busy_ratio gpu_busy_ratio");
		if (field_number(host, "exit_status") > 0)
			cell(&sheet, "%sexit status %.0f",
			     field_is_true(host, "straggler") ? "straggler, " : "",
			     field_number(host, "exit_status"));
		else
			cell(&sheet, "%s", field_is_true(host, "straggler") ? "straggler" : "");
	}
	return sheet;
}

struct sheet sheet_mpi(struct json_object *summary, size_t rows_max)
{
	struct json_object *mpi = field_object(summary, "mpi");
	struct sheet sheet = { "", "lrl" };
	double count = field_number(mpi, "reported_ranks");

	snprintf(sheet.title, sizeof(sheet.title), "MPI, %.0f rank%s%s", count, plural(count, "s"),
	         field_is_true(mpi, "partial") ? " (partial; see the notes)" : "");
	if (job_row(&sheet, mpi, "Time in MPI", "time_ratio"))
		cell(&sheet, "of the %s from MPI_Init to MPI_Finalize", figure(mpi, "seconds").text);
	if (job_row(&sheet, mpi, "Load balance", "load_balance_ratio"))
		cell(&sheet, "the mean time outside MPI, against the longest");
	if (job_row(&sheet, mpi, "Communication efficiency", "communication_efficiency_ratio"))
		cell(&sheet, "the longest time outside MPI, against the whole");
	return sheet;
}

static const char *longest_call(struct json_object *rank)
{
	struct member longest = { "" };

	for (struct member call = { 0 }; field_next(field_object(rank, "calls"), &call);)
		if (!(field_as_number(call.value) <= field_as_number(longest.value)))
			longest = call;
	return longest.key;
}

struct sheet sheet_ranks(struct json_object *summary, size_t rows_max)
{
	struct sheet sheet = { "Ranks", "rllrrrrrll",
		               "RANK|HOST|CPUS|TIME|COMPUTED|IN MPI|CPU TIME|WAIT|MOSTLY IN|" };
	double slowest = field_number(field_object(summary, "mpi"), "slowest_rank");

	show_extremes(&sheet, field_array(summary, "ranks"), rows_max, "compute_seconds", "time outside MPI");
	for (size_t i = 0; i < field_count(sheet.shown); i++) {
		struct json_object *rank = field_at(sheet.shown, i);

		cell(&sheet, "%s", whole_number(rank, "rank").text);
		cell(&sheet, "%s", field_string(rank, "host", ""));
		cell(&sheet, "%s", field_string(rank, "cpus", "-"));
		figure_cells(&sheet, rank, "seconds compute_seconds mpi_seconds cpu_seconds wait_seconds");
		cell(&sheet, "%s", longest_call(rank));
		cell(&sheet, "%s",
		     !field_is_true(rank, "finished")        ? "did not finish"
		     : field_number(rank, "rank") == slowest ? "slowest"
		                                             : "");
	}
	return sheet;
}

struct sheet sheet_calls(struct json_object *summary, size_t rows_max)
{
	struct sheet sheet = { "MPI calls", "lrrr", "CALL|COUNT|ALL RANKS|MOST IN ONE" };
	struct json_object *calls = field_array(field_object(summary, "mpi"), "calls");

	for (size_t i = 0, count = show_first(&sheet, calls, rows_max); i < count; i++) {
		cell(&sheet, "%s", field_string(field_at(calls, i), "name", ""));
		figure_cells(&sheet, field_at(calls, i), "count seconds most_seconds");
	}
	return sheet;
}

struct sheet sheet_processes(struct json_object *summary, size_t rows_max)
{
	struct json_object *processes = field_array(summary, "processes");
	bool gpu = field_get(field_object(summary, "job"), "gpu_seconds");
	struct sheet sheet = { "Processes", gpu ? "rlrrrrrr" : "rlrrrrr",
		               gpu ? "PID|NAME|CPU TIME|WAIT|MEMORY|READ|WRITTEN|GPU TIME"
		                   : "PID|NAME|CPU TIME|WAIT|MEMORY|READ|WRITTEN" };

	for (size_t i = 0, count = show_first(&sheet, processes, rows_max); i < count; i++) {
		struct json_object *process = field_at(processes, i);

		cell(&sheet, "%s", whole_number(process, "pid").text);
		if (field_number(process, "count") > 1)
			cell(&sheet, "%s (%.0f of them)", field_string(process, "name", ""),
			     field_number(process, "count"));
		else
			cell(&sheet, "%s", field_string(process, "name", ""));
		figure_cells(&sheet, process,
		             "cpu_seconds wait_seconds max_rss_bytes disk_read_bytes disk_write_bytes");
		figure_cells(&sheet, process, gpu ? "gpu_seconds" : "");
	}
	return sheet;
}

static void add_value(struct sheet *sheet, struct json_object *row, const char *key, const char *share_key)
{
	enum units units = units_of(field_string(row, "unit", ""));
	double value = field_number(row, key), share = field_number(row, share_key);
	char suffix[24] = "";

	if (!isnan(share) && units != UNITS_RATIO && field_get(row, "near_limit_ratio"))
		snprintf(suffix, sizeof(suffix), " (%.0f%%)", fmin(100 * share, 999));
	cell(sheet, "%s%s%s", !isnan(value) && field_is_true(row, "estimate") ? "~" : "",
	     units_format(value, units).text, suffix);
}

static void add_shared(struct sheet *sheet, struct json_object *row)
{
	double coverage = field_number(row, "coverage"), near = field_number(row, "near_limit_ratio");

	cell(sheet, "%s %s", field_string(row, "title", ""), field_string(row, "subject", ""));
	add_value(sheet, row, "mean", "mean_ratio");
	add_value(sheet, row, "peak", "peak_ratio");
	if (!isnan(near))
		cell(sheet, "%.0f%%", 100 * near);
	else
		cell(sheet, "%s", "");
	if (coverage == 0) {
		cell(sheet, "%s", field_string(row, "reason", ""));
	} else {
		char energy[64] = "", part[32] = "";

		if (field_get(row, "energy_joules"))
			snprintf(energy, sizeof(energy), "energy %s", figure(row, "energy_joules").text);
		if (coverage < 0.95)
			snprintf(part, sizeof(part), "%s(%.0f%% measured)", *energy ? " " : "",
			         100 * coverage);
		cell(sheet, "%s%s", energy, part);
	}
}

struct sheet sheet_shared(struct json_object *summary, size_t rows_max)
{
	struct sheet sheet = { "", "lrrrl", "|MEAN|PEAK|TIME NEAR LIMIT|" };
	struct json_object *rows = field_array(summary, "shared");

	snprintf(sheet.title, sizeof(sheet.title),
	         "The machine%s%.64s, shared with all else that ran (steps of %s)",
	         field_get(summary, "hosts") ? " " : "",
	         field_get(summary, "hosts") ? field_string(summary, "host", "") : "",
	         units_format(field_number(summary, "step"), UNITS_SECONDS).text);
	for (size_t i = 0; i < field_count(rows); i++)
		add_shared(&sheet, field_at(rows, i));
	return sheet;
}

struct sheet sheet_incidents(struct json_object *summary, size_t rows_max)
{
	struct sheet sheet = { "Incidents", "lllrl", "TIME|KIND|WHERE|COUNT|DETAIL" };
	struct json_object *rows = field_array(summary, "incidents");

	for (size_t i = 0, count = show_first(&sheet, rows, rows_max); i < count; i++) {
		struct json_object *row = field_at(rows, i);

		cell(&sheet, "%s", when_format_clock(field_number(row, "time"), false).text);
		cell(&sheet, "%s", field_string(row, "kind", ""));
		cell(&sheet, "%s%s%s", field_string(row, "host", ""), field_get(row, "host") ? ": " : "",
		     field_string(row, "device", field_string(row, "workload", "-")));
		figure_cells(&sheet, row, "count");
		cell(&sheet, "%s", field_string(row, "detail", ""));
	}
	return sheet;
}

/* Marks the cut, if the text does not fit. */
static PRINTF_LIKE(3, 4) void append(char *buffer, size_t size, const char *format, ...)
{
	size_t length = strlen(buffer);
	va_list arguments;

	va_start(arguments, format);
	if ((size_t)vsnprintf(buffer + length, size - length, format, arguments) >= size - length)
		memcpy(buffer + size - sizeof("..."), "...", sizeof("..."));
	va_end(arguments);
}

#define APPEND(buffer, ...) append(buffer, sizeof(buffer), __VA_ARGS__)

struct headline headline_of(struct json_object *summary)
{
	struct json_object *job = field_object(summary, "job");
	struct json_object *words = field_array(job, "command") ?: field_array(summary, "command");
	size_t hosts = field_count(field_array(summary, "hosts"));
	struct headline headline = { "", "" };

	for (size_t i = 0; i < field_count(words); i++)
		APPEND(headline.subject, "%s %s",
		       i ? "" : "Command:", json_object_get_string(field_at(words, i)) ?: "");
	if (field_get(summary, "workload"))
		APPEND(headline.subject, "Workload: %s (%s)", field_string(summary, "workload", ""),
		       field_string(job, "kind", "cgroup"));
	if (field_get(job, "exit_status"))
		APPEND(headline.run, "Exit status %.0f after ", field_number(job, "exit_status"));
	APPEND(headline.run, "%s from %s", figure(summary, "seconds").text,
	       when_format(field_number(summary, "start"), false).text);
	if (hosts > 1)
		APPEND(headline.run, " on %zu hosts", hosts);
	else if (field_get(summary, "host"))
		APPEND(headline.run, " on %.128s, %.32s tier", field_string(summary, "host", ""),
		       field_string(summary, "tier", "unknown"));
	if (field_is_true(summary, "simulated"))
		APPEND(headline.run, " (simulated data)");
	return headline;
}
