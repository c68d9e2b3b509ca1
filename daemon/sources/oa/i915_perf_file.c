#include "sources/oa/i915_perf_file.h"
#include "sources/oa/i915_uapi.h"
#include "sources/output.h"

#include <inttypes.h>
#include <string.h>

/* The recorder's own records; see IGT's lib/i915/perf_data.h. */
enum {
	RECORD_VERSION = 0x10000,
	RECORD_DEVICE,
	RECORD_TOPOLOGY
};
#define FORMAT_VERSION 1

struct device_record {
	uint64_t timestamp_hz;
	uint32_t device_id, revision;
	uint32_t min_hz, max_hz;
	uint32_t engine_class, engine_instance;
	uint32_t format;
	char set[256];
	char guid[40];
	uint32_t pad;
};

struct perf_file {
	const char *definitions;
	int data_fd;
	FILE *output;
	char *problem;
	uint64_t offset; /* of the record in hand */
	struct oa_device device;
	struct oa_catalog catalog;
	struct oa_decoder decoder;
	struct drm_i915_perf_record_header header;
	uint8_t record[UINT16_MAX];
};

#define refuse(file, ...) (snprintf((file)->problem, OA_PROBLEM_MAX, __VA_ARGS__), -EBADMSG)

static int refuse_record(struct perf_file *file, const char *what)
{
	return refuse(file, "the record at byte %" PRIu64 " %s", file->offset, what);
}

static int load_set(struct perf_file *file, const char *name)
{
	const struct oa_chip *chip = file->device.chip;
	AUTO_CLOSE int fd = oa_definitions_open(file->definitions, chip);
	struct oa_catalog *catalog = &file->catalog;

	oa_catalog_load(catalog, chip, fd, file->data_fd, name);
	if (catalog->kept[OA_KEPT_WANTED])
		return 0;
	if (catalog->problem[0])
		return refuse(file, "%s", catalog->problem);
	if (!chip->chipset)
		return refuse(file, "Intel publishes no definitions for %s", chip->name);
	if (!catalog->has_intel_sets)
		return refuse(file,
		              "it needs oa-%s.xml, which is not in %.150s; run hwmond-install-oa, or use "
		              "--set oa.definitions=DIRECTORY",
		              chip->chipset, file->definitions);
	return refuse(file, "oa-%s.xml has no set named %s", chip->chipset, catalog->wanted);
}

static int read_device(struct perf_file *file, const uint8_t *payload, size_t size)
{
	struct device_record record;
	const struct oa_chip *chip;

	if (file->device.chip)
		return refuse_record(file, "describes a second device");
	if (size < sizeof(record))
		return refuse_record(file, "is too short for a device");
	memcpy(&record, payload, sizeof(record));
	record.set[sizeof(record.set) - 1] = '\0';

	chip = oa_chip_find(record.device_id);
	if (!chip)
		return refuse(file, "hwmond knows no GPU with the device id %04" PRIx32, record.device_id);
	if (record.format == 0 || record.format != i915_format_id(oa_chip_format(chip)))
		return refuse(file, "hwmond does not read report format %" PRIu32 " on %s", record.format,
		              chip->name);
	if (record.timestamp_hz == 0)
		return refuse_record(file, "gives no timestamp frequency");

	file->device = (struct oa_device){
		.chip = chip,
		.revision = record.revision,
		.timestamp_hz = record.timestamp_hz,
		.min_hz = record.min_hz,
		.max_hz = record.max_hz,
	};
	oa_decoder_init(&file->decoder, &file->device, false);
	return load_set(file, record.set);
}

static int print_pair(struct perf_file *file)
{
	const struct oa_set *set = file->catalog.kept[OA_KEPT_WANTED];
	AUTO(json_object_put) struct json_object *counters = json_object_new_object();
	struct oa_value values[OA_COUNTERS_MAX];

	if (!counters)
		return refuse(file, "%s", strerror(ENOMEM));
	oa_set_evaluate(set, &file->device, &file->decoder.sums, values);
	for (size_t i = 0; i < set->counter_count; i++) {
		bool whole = values[i].type == OA_INTEGER && values[i].integer >> 64 == 0;

		if (values[i].type != OA_UNKNOWN)
			json_object_object_add(counters, set->counters[i].name,
			                       whole ? json_object_new_uint64((uint64_t)values[i].integer)
			                             : json_object_new_double(oa_value_double(values[i])));
	}
	if (fprintf(file->output, "{\"counters\":%s}\n",
	            json_object_to_json_string_ext(counters, JSON_C_TO_STRING_PLAIN)) < 0)
		return refuse(file, "cannot write the output: %s", strerror(errno));
	return 0;
}

static int read_kernel_record(struct perf_file *file)
{
	struct oa_decoder *decoder = &file->decoder;

	if (file->device.eu_count == 0)
		return file->header.type == DRM_I915_PERF_RECORD_SAMPLE
		               ? refuse_record(file, "is a report, before the device and its topology")
		               : 0;
	decoder->sums = (struct oa_sums){ 0 };
	if (oa_decoder_feed_i915(decoder, file->record, file->header.size) < 0)
		return refuse_record(file, "is a report of the wrong size");
	return decoder->sums.pairs ? print_pair(file) : 0;
}

static int handle_record(struct perf_file *file)
{
	const uint8_t *payload = file->record + sizeof(file->header);
	size_t size = file->header.size - sizeof(file->header);
	uint32_t version = 0;

	switch (file->header.type) {
	case RECORD_VERSION:
		memcpy(&version, payload, size < sizeof(version) ? 0 : sizeof(version));
		if (version != FORMAT_VERSION)
			return refuse(file, "it has version %" PRIu32 " of the format, not %d", version,
			              FORMAT_VERSION);
		return 0;
	case RECORD_DEVICE:
		return read_device(file, payload, size);
	case RECORD_TOPOLOGY:
		if (!file->device.chip)
			return refuse_record(file, "is a topology, before the device");
		if (oa_device_parse_i915_topology(&file->device, payload, size) < 0)
			return refuse_record(file, "is not a valid topology");
		return 0;
	default:
		return read_kernel_record(file);
	}
}

/* Returns 1, or 0 at the end of the file. */
static int read_record(struct perf_file *file, FILE *input)
{
	struct drm_i915_perf_record_header *header = &file->header;
	size_t length = fread(file->record, 1, sizeof(*header), input);

	if (ferror(input))
		return refuse(file, "%s", strerror(errno));
	memcpy(header, file->record, sizeof(*header));
	if (file->offset == 0 && (length < sizeof(*header) || header->type != RECORD_VERSION))
		return refuse(file, "it is not a recording of i915-perf-recorder");
	if (length == 0)
		return 0;
	if (length < sizeof(*header))
		return refuse_record(file, "is cut short");
	if (header->size < sizeof(*header))
		return refuse_record(file, "is smaller than its own header");
	length += fread(file->record + length, 1, header->size - length, input);
	return length == header->size ? 1 : refuse_record(file, "is cut short");
}

int i915_perf_file_decode(FILE *input, FILE *output, const char *definitions, int data_fd,
                          char problem[static OA_PROBLEM_MAX])
{
	AUTO_FREE struct perf_file *file = calloc(1, sizeof(*file));
	int r;

	if (!file) {
		snprintf(problem, OA_PROBLEM_MAX, "%s", strerror(ENOMEM));
		return -ENOMEM;
	}
	file->definitions = definitions;
	file->data_fd = data_fd;
	file->output = output;
	file->problem = problem;

	while ((r = read_record(file, input)) > 0 && (r = handle_record(file)) == 0)
		file->offset += file->header.size;
	if (r == 0 && file->device.eu_count == 0)
		r = refuse(file, "it does not describe a device and its topology");
	oa_catalog_clear(&file->catalog);
	return r;
}
