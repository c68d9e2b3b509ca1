/* Reads a file's lines into a recording, and decides how much of a damaged or hostile file can be used. */
#include "recording/load.h"

#include "base/report.h"
#include "base/units.h"
#include "common/json/check.h"
#include "recording/descriptions.h"
#include "recording/pcie_load.h"
#include "recording/samples.h"
#include "recording/thinning.h"
#include "recording/timed.h"
#include "recording/zstd_lines.h"

#define INDEX_BYTES_MAX (160u << 20)
/* What is kept of an honest file is about as large as that file at zstd's best. */
#define BULK_FACTOR 20

/*
 * Verbs build json-c trees of results, at about 1 KiB for an object and 150 bytes for a value. The limits are
 * above what a daemon can send: 65,536 series, 20,000 tasks, 8,192 CPUs or events.
 */
static const struct json_limits line_limits = { JSON_DEPTH_MAX, 110000, 800000 };
static const struct json_limits machine_limits = { JSON_DEPTH_MAX, 32768, 300000 };
static const struct json_limits small_limits = { JSON_DEPTH_MAX, 4096, 32768 };

static const struct note_type {
	const char *name;
	const struct json_limits *limits;
	size_t bytes_max;
} note_types[NOTE_KIND_COUNT] = {
	[NOTE_HELLO] = { "hello", &small_limits, 1 << 20 },
	[NOTE_DESCRIBE] = { "describe", &small_limits, 1 << 20 },
	[NOTE_TOPOLOGY] = { "topology", &machine_limits, LINE_BYTES_MAX },
	[NOTE_STATUS] = { "status", &small_limits, 1 << 20 },
	[NOTE_EVENTS] = { "events", &machine_limits, LINE_BYTES_MAX },
	[NOTE_JOB] = { "job", &machine_limits, LINE_BYTES_MAX },
};

/* What a file does, by the error that it causes. */
static const struct fault {
	int error;
	bool keeps_start; /* The lines before it are used. */
	const char *text;
} faults[] = {
	{ -ENODATA, true, "is cut short" },
	{ -EBADMSG, true, "is damaged" },
	{ -EILSEQ, true, "is malformed" },
	{ -ENOBUFS, true, "passes the limit of 100,000 series in a sample, 4,096 metrics or 16 labels" },
	{ -ENOMEM, true, "has more series and samples than fit the limit of 160 MiB for their index" },
	{ -EOVERFLOW, true, "is damaged, or needs a zstd window above the limit of 128 MiB," },
	{ -ENOTRECOVERABLE, false, "is damaged, somewhere up to or" },
	{ -EMSGSIZE, false, "passes the limit of 16 MiB for a line" },
	{ -E2BIG, false,
	  "has a result with more in it than any daemon sends, which passes the limit for a line," },
	{ -EFBIG, false, "expands to more than 500 times its size" },
	{ -EDQUOT, false, "would take more than 20 times its size to hold" },
};

static const struct fault *fault_of(int error)
{
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		if (faults[i].error == error)
			return &faults[i];
	return NULL;
}

static int explain(int error, size_t line_number, struct parse_error *message)
{
	if (fault_of(error))
		snprintf(message->text, sizeof(message->text), "%s at line %zu", fault_of(error)->text,
		         line_number);
	else
		snprintf(message->text, sizeof(message->text), "cannot be read: %s", strerror(-error));
	return error;
}

static int check(struct span *json, const struct json_limits *limits)
{
	const char *problem;
	int r = json_check(json, limits, &problem);

	return r == 0 || r == -E2BIG ? r : -EILSEQ;
}

static int add_note(struct recording *recording, enum note_kind kind, struct span result)
{
	const struct note_type *type = &note_types[kind];
	int64_t time_ms = recording->tick_count ? recording_last_tick(recording)->end_ms : 0;

	if (result.size > type->bytes_max || check(&result, type->limits) < 0)
		return -E2BIG;
	notes_add(&recording->notes[kind], &recording->storage, time_ms, 0, result);
	return 0;
}

static int add_rows(struct recording *recording, struct recorded_table *recorded, struct span line,
                    struct span result)
{
	const struct table *details = recorded->table->details;
	bool detailed = details && span_is(scan_find(line, details->name), "true");
	uint32_t interval_ms = 0;
	int64_t time_ms;

	if (!timed_read(scan_find(result, "time"), &time_ms))
		return -EILSEQ;
	timed_read_interval(scan_find(result, "interval"), &interval_ms);
	notes_add(detailed ? &recorded->details : &recorded->rows, &recording->storage, time_ms, interval_ms,
	          result);
	return 0;
}

/* Returns 1 for the line that ends a recording. */
static int add_line(struct recording *recording, struct span line)
{
	struct span type, result;
	int r = check(&line, &line_limits);

	if (r < 0)
		return r;
	type = scan_inside(scan_find(line, "type"));
	result = scan_find(line, "result");
	if (span_is(type, "sample"))
		return samples_add(recording, result);
	for (struct recorded_table *recorded = recording->tables; recorded->table; recorded++)
		if (span_is(type, recorded->table->name))
			return add_rows(recording, recorded, line, result);
	for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++)
		if (span_is(type, note_types[kind].name))
			return *result.text == '{' ? add_note(recording, kind, result) : -EILSEQ;
	/* Later releases may add types without changing the version. */
	return span_is(type, "end");
}

/* Returns 0 also if the storage has failed. */
static int read_body(struct recording *recording, struct lines_reader *reader, struct thinning *thinning,
                     size_t *line_number)
{
	const struct storage *storage = &recording->storage;
	bool ended = false;
	struct span line;
	int r;

	for (*line_number = 2; (r = thinning_read(thinning, reader, &line, line_number)) > 0;
	     ++*line_number) {
		if (storage->error < 0)
			return 0;
		if (storage->index_bytes > INDEX_BYTES_MAX)
			return -ENOMEM;
		if (storage->file_size > BULK_FACTOR * lines_read_bytes(reader))
			return -EDQUOT;
		r = add_line(recording, line);
		if (r < 0)
			return r;
		ended = r > 0;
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
	return fault_of(r) && !fault_of(r)->keeps_start ? r : error;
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
	version = scan_number(scan_find(line, "version"));
	if (version != RECORDING_VERSION) {
		snprintf(error->text, sizeof(error->text),
		         "has format version %s, and this hwmonctl reads version %d; use a newer release",
		         units_exact(version).text, RECORDING_VERSION);
		return -EPROTONOSUPPORT;
	}
	recording->simulated = span_is(scan_find(line, "simulated"), "true");
	add_note(recording, NOTE_JOB, line);
	return 0;
}

static int read_file(struct recording *recording, int fd, uint64_t text_bytes, struct parse_error *error)
{
	AUTO(lines_reader_free) struct lines_reader *reader = lines_reader_new(fd);
	struct thinning thinning = thinning_start(fd, text_bytes);
	size_t line_number;
	int r = read_header(recording, reader, error);

	if (r < 0)
		return r;
	r = read_body(recording, reader, &thinning, &line_number);
	if (thinning.last_sample && recording->storage.error == 0)
		add_line(recording, span_of(thinning.last_sample));
	free(thinning.last_sample);
	recording->read_ratio = thinning_read_ratio(&thinning);
	if (r == -EILSEQ || r == -ENOBUFS || r == -ENOMEM || recording->storage.error < 0)
		r = check_rest(reader, r);
	if (r < 0 && (!fault_of(r) || !fault_of(r)->keeps_start || recording->tick_count == 0))
		return explain(r, line_number, error);
	if (recording->tick_count == 0) {
		snprintf(error->text, sizeof(error->text), "holds no samples");
		return -ENODATA;
	}
	if (r < 0)
		explain(r, line_number, &recording->warning);
	else if (recording->storage.error < 0)
		snprintf(recording->warning.text, sizeof(recording->warning.text),
		         "needs a temporary file from line %zu on, and none can be written in %.100s (%s); "
		         "name another directory in TMPDIR",
		         line_number, storage_directory(), strerror(-recording->storage.error));
	return 0;
}

static void finish(struct recording *recording)
{
	for (size_t i = 0; i < recording->metric_count; i++)
		for (size_t k = 0; k < recording->metrics[i]->about.series_count; k++)
			points_finish(&recording->metrics[i]->series[k]->points, &recording->storage);
	for (size_t i = 0; i < recording->cap_count; i++)
		points_finish(&recording->caps[i].counts, &recording->storage);
	recording->tier = recording_copy_string(
		recording, scan_find(recording_note_at(recording, NOTE_HELLO, 0), "tier"));
	descriptions_apply(recording, recording_note_at(recording, NOTE_DESCRIBE, INT64_MAX));
	pcie_load_derive(recording);
}

int recording_load_thinned(int fd, uint64_t text_bytes, struct recording **ret, struct parse_error *error)
{
	AUTO(recording_free) struct recording *recording = recording_new();
	int r = read_file(recording, fd, text_bytes, error);

	if (r < 0)
		return r;
	finish(recording);
	*ret = TAKE(recording);
	return 0;
}

int recording_load(int fd, struct recording **ret, struct parse_error *error)
{
	return recording_load_thinned(fd, 0, ret, error);
}
