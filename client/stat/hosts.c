#include "stat/hosts.h"

#include <string.h>

#include "base/report.h"
#include "job/ranks.h"
#include "stat/summary.h"

#define INCIDENTS_MAX 200
#define NOTES_MAX 24

static const char *const summed[] = {
	"cpu_seconds",        "user_seconds",
	"system_seconds",     "wait_seconds",
	"throttled_seconds",  "voluntary_switches",
	"preempted_switches", "peak_memory_bytes",
	"disk_read_bytes",    "disk_write_bytes",
	"gpu_seconds",        "gpu_wait_seconds",
	"instructions",       "cycles",
	"dram_bytes",         "cpu_energy_joules",
	"gpu_energy_joules",  "oom_kills",
};

/* A figure of a host's row, from the busiest of the rows of `shared` that have that name. */
static const struct {
	const char *key, *name, *member;
} loads[] = {
	{ "cpu_busy_ratio", "cpu_logical", "mean" },
	{ "waiting_threads", "waiting", "mean" },
	{ "steal_ratio", "steal", "mean" },
	{ "io_stall_ratio", "io_stall", "mean" },
	{ "frequency_hertz", "cpu_effective_frequency", "mean" },
	{ "dram_utilization_ratio", "dram", "mean_ratio" },
	{ "fabric_utilization_ratio", "fabric", "mean_ratio" },
	{ "gpu_busy_ratio", "gpu", "mean" },
};

static void copy(struct json_object *to, struct json_object *from, const char *key)
{
	field_set(to, key, json_object_get(field_get(from, key)));
}

static void add_ranks(struct json_object *host, struct json_object *ranks)
{
	double start = NAN;

	field_set_number(host, "ranks", (double)field_count(ranks));
	field_set(host, "compute_seconds", NULL);
	for (size_t i = 0; i < field_count(ranks); i++) {
		struct json_object *rank = field_at(ranks, i);

		if (field_is_true(rank, "finished"))
			figure_raise(host, "compute_seconds", field_number(rank, "compute_seconds"));
		start = fmin(start, field_number(rank, "start"));
	}
	field_set_number(host, "mpi_start", start);
}

static struct json_object *row_of(struct json_object *summary, const char *file)
{
	static const char *const of_job[] = { "exit_status", "cpu_seconds", "wait_seconds", "wait_coverage",
		                              "peak_memory_bytes" };
	struct json_object *job = field_object(summary, "job"), *shared = field_array(summary, "shared");
	const char *name = field_string(summary, "host", "");
	struct json_object *host = field_set_string(NULL, "host", *name ? name : file);

	field_set_string(host, "file", file);
	copy(host, summary, "start");
	copy(host, summary, "end");
	copy(host, summary, "seconds");
	/* Without a command, the length of a recording says nothing about the job. */
	field_set_number(host, "run_seconds",
	                 job || field_get(summary, "command") ? field_number(summary, "seconds") : NAN);
	field_set(host, "command",
	          json_object_get(field_array(job, "command") ?: field_array(summary, "command")));
	for (size_t i = 0; i < ARRAY_SIZE(of_job); i++)
		field_set_number(host, of_job[i], field_number(job, of_job[i]));
	add_ranks(host, field_array(summary, "ranks"));
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		field_set(host, loads[i].key, NULL);
		for (size_t k = 0; k < field_count(shared); k++)
			if (strcmp(field_string(field_at(shared, k), "name", ""), loads[i].name) == 0)
				figure_raise(host, loads[i].key,
				             field_number(field_at(shared, k), loads[i].member));
	}
	field_set_number(host, "read_ratio", fmin(field_number(summary, "read_ratio"), 1));
	field_set(host, "cpu_timeline",
	          json_object_get(figures_find(field_array(summary, "timelines"), "cpu_logical")));
	return host;
}

static void add_job(struct json_object *merged, struct json_object *job)
{
	struct json_object *sum = field_object(merged, "job");
	double coverage = field_number(job, "wait_coverage");

	if (!sum) {
		field_set(merged, "job", sum = must(json_object_new_object()));
		copy(sum, job, "command");
		copy(sum, job, "kind");
	}
	for (size_t i = 0; i < ARRAY_SIZE(summed); i++)
		figure_add(sum, summed[i], field_number(job, summed[i]));
	figure_raise(sum, "exit_status", field_number(job, "exit_status"));
	figure_raise(sum, "max_rss_bytes", field_number(job, "max_rss_bytes"));
	field_set_number(sum, "wait_coverage", fmin(field_number(sum, "wait_coverage"), coverage));
	if (field_count(field_array(job, "estimates")) > field_count(field_array(sum, "estimates")))
		copy(sum, job, "estimates");
}

/* Hosts mostly have the same trouble, so each kind is kept once: where it cost the most. */
static void add_causes(struct json_object *merged, struct json_object *causes, const char *host)
{
	AUTO_JSON struct json_object *counted = NULL;

	for (size_t i = 0; i < field_count(causes); i++) {
		struct json_object *cause = field_at(causes, i),
				   *gathered = field_object(merged, "gathered_causes");
		const char *kind = field_string(cause, "kind", "");
		struct json_object *worst = field_object(gathered, kind);
		double hosts = fmax(field_number(worst, "hosts"), 0) + !field_get(counted, kind);

		counted = field_set_bool(counted, kind, true);
		if (!worst ||
		    field_number(cause, "lost_seconds") > fmax(field_number(worst, "lost_seconds"), 0))
			field_set(gathered, kind,
			          worst = field_set_string(json_object_get(cause), "host", host));
		field_set_number(worst, "hosts", hosts);
	}
}

static void add_notes(struct json_object *merged, struct json_object *notes, const char *host)
{
	struct json_object *gathered = field_object(merged, "gathered_notes");

	for (size_t i = 0; i < field_count(notes); i++) {
		const char *text = json_object_get_string(field_at(notes, i));

		if (!field_get(gathered, text))
			field_set(gathered, text, field_set_string(NULL, "host", host));
		figure_add(field_object(gathered, text), "hosts", 1);
	}
}

static void add_incidents(struct json_object *merged, struct json_object *incidents, const char *host)
{
	for (size_t i = 0; i < field_count(incidents); i++)
		if (field_count(field_array(merged, "incidents")) < INCIDENTS_MAX)
			field_append(merged, "incidents",
			             field_set_string(json_object_get(field_at(incidents, i)), "host", host));
		else
			figure_add(merged, "incidents_left_out", 1);
}

/* Returns true if an earlier row is the same recording. */
static bool note_repeats(struct json_object *merged, struct json_object *host)
{
	struct json_object *hosts = field_array(merged, "hosts");

	for (size_t i = 0; i < field_count(hosts); i++) {
		struct json_object *other = field_at(hosts, i);

		if (strcmp(field_string(other, "host", ""), field_string(host, "host", "")) != 0)
			continue;
		if (field_number(other, "start") == field_number(host, "start") &&
		    field_number(other, "end") == field_number(host, "end")) {
			figure_add(merged, "repeated_recordings", 1);
			return true;
		}
		field_set_bool(host, "again", true);
	}
	return false;
}

void hosts_add(struct json_object *merged, struct json_object *summary, const char *file)
{
	AUTO_JSON struct json_object *host = row_of(summary, file);
	const char *name = field_string(host, "host", "");

	if (!field_get(merged, "hosts")) {
		field_set(merged, "gathered_causes", must(json_object_new_object()));
		field_set(merged, "gathered_notes", must(json_object_new_object()));
	}
	if (note_repeats(merged, host))
		return;
	if (field_is_true(host, "again"))
		figure_say(summary, "notes", "More than one recording is of this host, and each has a row.");
	json_object_object_del(host, "again");
	field_append(merged, "hosts", json_object_get(host));
	if (field_object(summary, "job"))
		add_job(merged, field_object(summary, "job"));
	if (field_get(summary, "workload"))
		copy(merged, summary, "workload");
	if (field_is_true(summary, "simulated"))
		field_set_bool(merged, "simulated", true);
	ranks_merge(merged, summary);
	add_causes(merged, field_array(summary, "causes"), name);
	add_notes(merged, field_array(summary, "notes"), name);
	add_incidents(merged, field_array(summary, "incidents"), name);
}

static void say_where(char *text, size_t size, struct json_object *about, size_t all)
{
	double others = field_number(about, "hosts") - 1;

	if (others + 1 == (double)all && !field_get(about, "summary"))
		*text = '\0';
	else if (others > 0)
		snprintf(text, size, "On %s and %.0f more host%s: ", field_string(about, "host", ""), others,
		         plural(others, "s"));
	else
		snprintf(text, size, "On %s: ", field_string(about, "host", ""));
}

static void finish_notes(struct json_object *merged)
{
	struct json_object *hosts = field_array(merged, "hosts");
	double read = 1, repeated = field_number(merged, "repeated_recordings");
	size_t count = 0;
	char where[256];

	for (struct member note = { 0 };
	     field_next(field_object(merged, "gathered_notes"), &note) && count++ < NOTES_MAX;) {
		say_where(where, sizeof(where), note.value, field_count(hosts));
		figure_say(merged, "notes", "%s%s", where, note.key);
	}
	if (count > NOTES_MAX)
		figure_say(merged, "notes",
		           "More notes are left out; 'hwmonctl stat --replay FILE' has all of a host's.");
	for (size_t i = 0; i < field_count(hosts); i++)
		read = fmin(read, field_number(field_at(hosts, i), "read_ratio"));
	if (read < 1)
		figure_say(merged, "notes",
		           "To be quick, only about 1 in %.0f samples was read, so the machines' figures are "
		           "estimates and short trouble "
		           "can be missed. The job's and the ranks' own figures are whole. --all-samples "
		           "reads all.",
		           fmax(1 / read, 2));
	if (repeated > 0)
		figure_say(merged, "notes",
		           "%.0f file%s the same host and time as another, and count%s once.", repeated,
		           repeated > 1 ? "s have" : " has", repeated > 1 ? "" : "s");
	if (field_get(merged, "incidents_left_out"))
		figure_say(merged, "notes", "%.0f more incidents are left out.",
		           field_number(merged, "incidents_left_out"));
}

void hosts_finish(struct json_object *merged)
{
	static const char *const scratch[] = { "gathered_causes", "gathered_notes", "repeated_recordings",
		                               "incidents_left_out" };

	for (struct member cause = { 0 }; field_next(field_object(merged, "gathered_causes"), &cause);) {
		char text[4096];

		say_where(text, sizeof(text), cause.value, 0);
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s",
		         field_string(cause.value, "summary", ""));
		field_append(merged, "causes",
		             json_object_get(field_set_string(cause.value, "summary", text)));
	}
	figures_sort(field_array(merged, "causes"), "lost_seconds", false);
	finish_notes(merged);
	for (size_t i = 0; i < ARRAY_SIZE(scratch); i++)
		json_object_object_del(merged, scratch[i]);
}

double hosts_median(struct json_object *hosts, const char *key, struct json_object *except)
{
	AUTO_JSON struct json_object *known = must(json_object_new_array());

	for (size_t i = 0; i < field_count(hosts); i++)
		if (field_at(hosts, i) != except && field_get(field_at(hosts, i), key))
			json_object_array_add(known, json_object_get(field_at(hosts, i)));
	figures_sort(known, key, true);
	return field_number(field_at(known, (field_count(known) - 1) / 2), key);
}
