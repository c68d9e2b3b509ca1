/* Where the hosts' recordings do not cover the same job at the same time. */
#include <string.h>

#include "base/units.h"
#include "stat/hosts.h"
#include "stat/summary.h"

#define MPI_SKEW_SECONDS 1 /* ranks leave MPI_Init together */
#define SKEW_SECONDS 3     /* a launcher takes some time, and a recording has whole samples */

/* Hosts that disagree in one way, and the one that is furthest off. */
struct dissent {
	double count, offset;
	const char *host;
};

static void dissent_add(struct dissent *dissent, struct json_object *host, double offset)
{
	if (dissent->count++ == 0 || fabs(offset) > fabs(dissent->offset))
		*dissent = (struct dissent){ dissent->count, offset, field_string(host, "host", "") };
}

/* The sentence is `lead`, the host, `verb`, the offset, its direction and `rest`. */
struct wording {
	const char *lead, *verb, *more, *less, *rest;
};

enum {
	CLOCK,
	APART,
	SHIFTED,
	STARTED,
	ENDED,
	DISSENT_COUNT
};

static const struct wording wordings[DISSENT_COUNT] = {
	[CLOCK] = { "Clocks disagree: that of", "is", "ahead of", "behind",
	            "the others, judging by when its ranks left MPI_Init. Durations are not affected." },
	[APART] = { "Windows do not overlap: the recording of", "lies", "after", "before",
	            "the others. Its clock is wrong, or it is of another run." },
	[SHIFTED] = { "Clocks or windows disagree: the recording of", "starts and ends", "later than",
	              "earlier than", "the others, as when its clock is off." },
	[STARTED] = { "Windows disagree: the recording of", "starts", "later than", "earlier than",
	              "the others." },
	[ENDED] = { "Windows disagree: the recording of", "ends", "later than", "earlier than",
	            "the others." },
};

static void say(struct json_object *merged, const struct dissent *dissent, const struct wording *wording)
{
	char others[64] = "";

	if (dissent->count > 1)
		snprintf(others, sizeof(others), " It is the furthest off of %.0f such hosts.",
		         dissent->count);
	if (dissent->count > 0)
		figure_say(merged, "notes", "%s %s %s %s %s %s%s", wording->lead, dissent->host,
		           wording->verb, units_format(fabs(dissent->offset), UNITS_SECONDS).text,
		           dissent->offset > 0 ? wording->more : wording->less, wording->rest, others);
}

static void compare_commands(struct json_object *merged, struct json_object *hosts)
{
	struct json_object *first = NULL;

	for (size_t i = 0; i < field_count(hosts); i++) {
		struct json_object *host = field_at(hosts, i), *command = field_array(host, "command");

		if (command && first && !json_object_equal(command, field_array(first, "command"))) {
			figure_say(merged, "notes",
			           "The commands differ, first between %s and %s; are these recordings of "
			           "one job?",
			           field_string(first, "host", ""), field_string(host, "host", ""));
			return;
		}
		first = first ?: command ? host : NULL;
	}
}

void hosts_compare_times(struct json_object *merged)
{
	struct json_object *hosts = field_array(merged, "hosts");
	struct window usual = { hosts_median(hosts, "start", NULL), hosts_median(hosts, "end", NULL) };
	double mpi_start = hosts_median(hosts, "mpi_start", NULL), longest = 0;
	struct dissent dissents[DISSENT_COUNT] = { 0 };

	for (size_t i = 0; i < field_count(hosts); i++) {
		struct json_object *host = field_at(hosts, i);
		struct window own = summary_window(host);
		double clock = field_number(host, "mpi_start") - mpi_start;
		double start = own.since - usual.since, end = own.until - usual.until;

		longest = fmax(longest, own.until - own.since);
		figure_set(host, "clock_offset_seconds", round(clock * 1000) / 1000);
		if (fabs(clock) > MPI_SKEW_SECONDS)
			dissent_add(&dissents[CLOCK], host, clock);
		else if (fabs(start) > SKEW_SECONDS && (own.since >= usual.until || own.until <= usual.since))
			dissent_add(&dissents[APART], host, start);
		else if (fabs(start) > SKEW_SECONDS)
			dissent_add(&dissents[fabs(end - start) <= SKEW_SECONDS ? SHIFTED : STARTED], host,
			            start);
		else if (fabs(end) > SKEW_SECONDS)
			dissent_add(&dissents[ENDED], host, end);
	}
	/* One wrong clock must not stretch the whole. */
	summary_begin(merged, (struct window){ usual.since, usual.since + longest });
	for (size_t i = 0; i < DISSENT_COUNT; i++)
		say(merged, &dissents[i], &wordings[i]);
	compare_commands(merged, hosts);
}
