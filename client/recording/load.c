/* Reads a file's lines into a recording, and decides how much of a damaged file can be used. */
#include <json.h>
#include <string.h>

#include "base/report.h"
#include "common/json/check.h"
#include "recording/recording.h"
#include "recording/zstd_lines.h"

static struct notes *notes_for(struct recording *recording, struct span type, struct span line)
{
	if (span_is(type, "tasks"))
		return span_is(scan_find(line, "threads"), "true") ? &recording->threads : &recording->tasks;
	return span_is(type, "hello")      ? &recording->hello
	       : span_is(type, "describe") ? &recording->describe
	       : span_is(type, "topology") ? &recording->topology
	       : span_is(type, "status")   ? &recording->status
	       : span_is(type, "events")   ? &recording->events
	                                   : NULL;
}

static int add_line(struct recording *recording, struct span type, struct span line)
{
	struct notes *notes = notes_for(recording, type, line);
	struct span result = scan_find(line, "result");

	/* Later releases may add types without changing the version. */
	if (!notes && !span_is(type, "sample"))
		return 0;
	if (*result.text != '{')
		return -EBADMSG;
	return notes ? recording_add_note(recording, notes, result) : recording_add_sample(recording, result);
}

static int read_body(struct recording *recording, struct lines_reader *reader, size_t *line_number)
{
	struct span line, type = { 0 };
	bool ended = false;
	int r;

	for (*line_number = 2; (r = lines_read(reader, &line)) > 0; ++*line_number) {
		if (recording->memory > RECORDING_MEMORY_MAX)
			return -ENOBUFS;
		if (!json_is_valid(&line))
			return -EILSEQ;
		type = scan_inside(scan_find(line, "type"));
		ended = span_is(type, "end");
		r = add_line(recording, type, line);
		if (r < 0)
			return r == -EBADMSG ? -EILSEQ : r;
	}
	return r == 0 && !ended ? -ENODATA : r;
}

/* The checksum of a frame of many lines comes after them all, and may yet condemn those that were read. */
static int check_rest(struct lines_reader *reader, int error)
{
	struct span line;
	int r = 1;

	while (r > 0)
		r = lines_read(reader, &line);
	return r == -ENOTRECOVERABLE || r == -EFBIG || r == -EMSGSIZE ? r : error;
}

static int explain(int error, size_t line_number, struct parse_error *message)
{
	const char *what = error == -ENODATA           ? "is cut short"
	                   : error == -EBADMSG         ? "is damaged"
	                   : error == -EILSEQ          ? "is malformed"
	                   : error == -ENOTRECOVERABLE ? "is damaged, somewhere up to or"
	                   : error == -EMSGSIZE        ? "passes the limit of 16 MiB for a line"
	                   : error == -EFBIG           ? "expands to more than 500 times its size"
	                   : error == -ENOBUFS         ? "passes the limit of 1 GiB or 100,000 series"
	                                               : NULL;

	if (what)
		snprintf(message->text, sizeof(message->text), "%s at line %zu", what, line_number);
	else
		snprintf(message->text, sizeof(message->text), "cannot be read: %s", strerror(-error));
	return error;
}

static int read_header(struct recording *recording, struct lines_reader *reader, struct parse_error *error)
{
	struct span line = { 0 };
	int r = lines_read(reader, &line);
	double version;

	if (r < 0 && r != -EBADMSG && r != -ENODATA)
		return explain(r, 1, error);
	if (r <= 0 || !json_is_valid(&line) ||
	    !span_is(scan_inside(scan_find(line, "format")), RECORDING_FORMAT)) {
		snprintf(error->text, sizeof(error->text), "is not a recording, or is damaged at its start");
		return -EBADMSG;
	}
	version = recording_number(scan_find(line, "version"));
	if (version != RECORDING_VERSION) {
		snprintf(error->text, sizeof(error->text),
		         "has format version %s, and this hwmonctl reads version %d; use a newer release",
		         units_exact(version).text, RECORDING_VERSION);
		return -EPROTONOSUPPORT;
	}
	recording->simulated = span_is(scan_find(line, "simulated"), "true");
	return 0;
}

static enum merging merging_of(struct span kind)
{
	return span_is(kind, "rate")       ? MERGING_RATE
	       : span_is(kind, "peak")     ? MERGING_PEAK
	       : span_is(kind, "quantile") ? MERGING_QUANTILE
	                                   : MERGING_MEAN;
}

static void apply_kinds(struct recording *recording)
{
	const char *describe = recording_note_at(&recording->describe, INT64_MAX);
	struct scan scan = scan_object(scan_find(span_of(describe ? describe : "{}"), "metrics"));
	struct span key, description;

	while (scan_member(&scan, &key, &description)) {
		AUTO_FREE char *name = must(strndup(key.text, key.size));
		void *found;

		if (lh_table_lookup_ex(recording->metric_index, name, &found))
			((struct recorded_metric *)found)->merging =
				merging_of(scan_inside(scan_find(description, "kind")));
	}
}

int recording_load(int fd, struct recording **ret, struct parse_error *error)
{
	AUTO(lines_reader_free) struct lines_reader *reader = lines_reader_new(fd);
	AUTO(recording_free) struct recording *recording = recording_new();
	size_t line_number;
	bool partial;
	int r;

	r = read_header(recording, reader, error);
	if (r < 0)
		return r;
	r = read_body(recording, reader, &line_number);
	if (r == -EILSEQ)
		r = check_rest(reader, r);
	partial = r == -ENODATA || r == -EBADMSG || r == -EILSEQ || r == -ENOBUFS;
	if (r < 0 && (!partial || recording->frame_count == 0))
		return explain(r, line_number, error);
	if (recording->frame_count == 0) {
		snprintf(error->text, sizeof(error->text), "holds no samples");
		return -ENODATA;
	}
	if (partial)
		explain(r, line_number, &recording->warning);
	apply_kinds(recording);
	*ret = TAKE(recording);
	return 0;
}
