#include "sources/oa/recording.h"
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

struct recording {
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

#define refuse(recording, ...) (snprintf((recording)->problem, OA_PROBLEM_MAX, __VA_ARGS__), -EBADMSG)

static int refuse_record(struct recording *recording, const char *what)
{
	return refuse(recording, "the record at byte %" PRIu64 " %s", recording->offset, what);
}

static int load_set(struct recording *recording, const char *name)
{
	const struct oa_chip *chip = recording->device.chip;
	AUTO_CLOSE int fd = oa_definitions_open(recording->definitions, chip);
	struct oa_catalog *catalog = &recording->catalog;

	oa_catalog_load(catalog, chip, fd, recording->data_fd, name);
	if (catalog->kept[OA_KEPT_WANTED])
		return 0;
	if (catalog->problem[0])
		return refuse(recording, "%s", catalog->problem);
	if (!chip->chipset)
		return refuse(recording, "Intel publishes no definitions for %s", chip->name);
	if (!catalog->has_intel_sets)
		return refuse(recording,
		              "it needs oa-%s.xml, which is not in %.150s; run hwmond-install-oa, or use "
		              "--set oa.definitions=DIRECTORY",
		              chip->chipset, recording->definitions);
	return refuse(recording, "oa-%s.xml has no set named %s", chip->chipset, catalog->wanted);
}

static int read_device(struct recording *recording, const uint8_t *payload, size_t size)
{
	struct device_record record;
	const struct oa_chip *chip;

	if (recording->device.chip)
		return refuse_record(recording, "describes a second device");
	if (size < sizeof(record))
		return refuse_record(recording, "is too short for a device");
	memcpy(&record, payload, sizeof(record));
	record.set[sizeof(record.set) - 1] = '\0';

	chip = oa_chip_find(record.device_id);
	if (!chip)
		return refuse(recording, "hwmond knows no GPU with the device id %04" PRIx32,
		              record.device_id);
	if (record.format == 0 || record.format != i915_format_id(oa_chip_format(chip)))
		return refuse(recording, "hwmond does not read report format %" PRIu32 " on %s",
		              record.format, chip->name);
	if (record.timestamp_hz == 0)
		return refuse_record(recording, "gives no timestamp frequency");

	recording->device = (struct oa_device){
		.chip = chip,
		.revision = record.revision,
		.timestamp_hz = record.timestamp_hz,
		.min_hz = record.min_hz,
		.max_hz = record.max_hz,
	};
	oa_decoder_init(&recording->decoder, &recording->device, false);
	return load_set(recording, record.set);
}

static int print_pair(struct recording *recording)
{
	const struct oa_set *set = recording->catalog.kept[OA_KEPT_WANTED];
	AUTO(json_object_put) struct json_object *counters = json_object_new_object();
	struct oa_value values[OA_COUNTERS_MAX];

	if (!counters)
		return refuse(recording, "%s", strerror(ENOMEM));
	oa_set_evaluate(set, &recording->device, &recording->decoder.sums, values);
	for (size_t i = 0; i < set->counter_count; i++) {
		bool whole = values[i].type == OA_INTEGER && values[i].integer >> 64 == 0;

		if (values[i].type != OA_UNKNOWN)
			json_object_object_add(counters, set->counters[i].name,
			                       whole ? json_object_new_uint64((uint64_t)values[i].integer)
			                             : json_object_new_double(oa_value_double(values[i])));
	}
	if (fprintf(recording->output, "{\"counters\":%s}\n",
	            json_object_to_json_string_ext(counters, JSON_C_TO_STRING_PLAIN)) < 0)
		return refuse(recording, "cannot write the output: %s", strerror(errno));
	return 0;
}

static int read_kernel_record(struct recording *recording)
{
	struct oa_decoder *decoder = &recording->decoder;

	if (recording->device.eu_count == 0)
		return recording->header.type == DRM_I915_PERF_RECORD_SAMPLE
		               ? refuse_record(recording, "is a report, before the device and its topology")
		               : 0;
	decoder->sums = (struct oa_sums){ 0 };
	if (oa_decoder_feed_i915(decoder, recording->record, recording->header.size) < 0)
		return refuse_record(recording, "is a report of the wrong size");
	return decoder->sums.pairs ? print_pair(recording) : 0;
}

static int handle_record(struct recording *recording)
{
	const uint8_t *payload = recording->record + sizeof(recording->header);
	size_t size = recording->header.size - sizeof(recording->header);
	uint32_t version = 0;

	switch (recording->header.type) {
	case RECORD_VERSION:
		memcpy(&version, payload, size < sizeof(version) ? 0 : sizeof(version));
		if (version != FORMAT_VERSION)
			return refuse(recording, "it has version %" PRIu32 " of the format, not %d", version,
			              FORMAT_VERSION);
		return 0;
	case RECORD_DEVICE:
		return read_device(recording, payload, size);
	case RECORD_TOPOLOGY:
		if (!recording->device.chip)
			return refuse_record(recording, "is a topology, before the device");
		if (oa_device_parse_i915_topology(&recording->device, payload, size) < 0)
			return refuse_record(recording, "is not a valid topology");
		return 0;
	default:
		return read_kernel_record(recording);
	}
}

/* Returns 1, or 0 at the end of the file. */
static int read_record(struct recording *recording, FILE *input)
{
	struct drm_i915_perf_record_header *header = &recording->header;
	size_t length = fread(recording->record, 1, sizeof(*header), input);

	if (ferror(input))
		return refuse(recording, "%s", strerror(errno));
	memcpy(header, recording->record, sizeof(*header));
	if (recording->offset == 0 && (length < sizeof(*header) || header->type != RECORD_VERSION))
		return refuse(recording, "it is not a recording of i915-perf-recorder");
	if (length == 0)
		return 0;
	if (length < sizeof(*header))
		return refuse_record(recording, "is cut short");
	if (header->size < sizeof(*header))
		return refuse_record(recording, "is smaller than its own header");
	length += fread(recording->record + length, 1, header->size - length, input);
	return length == header->size ? 1 : refuse_record(recording, "is cut short");
}

int oa_recording_decode(FILE *input, FILE *output, const char *definitions, int data_fd,
                        char problem[static OA_PROBLEM_MAX])
{
	AUTO_FREE struct recording *recording = calloc(1, sizeof(*recording));
	int r;

	if (!recording) {
		snprintf(problem, OA_PROBLEM_MAX, "%s", strerror(ENOMEM));
		return -ENOMEM;
	}
	recording->definitions = definitions;
	recording->data_fd = data_fd;
	recording->output = output;
	recording->problem = problem;

	while ((r = read_record(recording, input)) > 0 && (r = handle_record(recording)) == 0)
		recording->offset += recording->header.size;
	if (r == 0 && recording->device.eu_count == 0)
		r = refuse(recording, "it does not describe a device and its topology");
	oa_catalog_clear(&recording->catalog);
	return r;
}
