#include "sources/gpu/fdinfo.h"

#include "base/pci.h"

#include <ctype.h>
#include <errno.h>
#include <hwmond/cleanup.h>
#include <math.h>
#include <string.h>

#define LINE_LENGTH_MAX 160
#define SUBJECTS_MAX 16

/* What a line says about an engine or a memory region. Those of a region are in order of preference. */
enum fact {
	FACT_CAPACITY,
	FACT_TIME,
	FACT_CYCLES,
	FACT_TOTAL_CYCLES,
	FACT_RESIDENT,
	FACT_RESIDENT_LEGACY,
	FACT_ALLOCATED,
	FACT_COUNT,
};

/* A key comes before any that is a prefix of it. */
static const struct {
	const char *prefix;
	enum fact fact;
} keys[] = {
	{ "drm-engine-capacity-", FACT_CAPACITY },
	{ "drm-engine-", FACT_TIME },
	{ "drm-cycles-", FACT_CYCLES },
	{ "drm-total-cycles-", FACT_TOTAL_CYCLES },
	{ "drm-resident-", FACT_RESIDENT },
	{ "drm-memory-", FACT_RESIDENT_LEGACY },
	{ "drm-total-", FACT_ALLOCATED },
};

struct subject {
	char name[FDINFO_NAME_MAX];
	uint64_t values[FACT_COUNT];
	bool known[FACT_COUNT];
};

struct subjects {
	struct subject items[SUBJECTS_MAX];
	size_t count;
};

struct parser {
	struct subjects engines, regions;
	uint64_t client_id, address;
	bool has_client;
};

_Static_assert(SUBJECTS_MAX <= FDINFO_ENGINES_MAX, "every engine must fit the result");

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_name(const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < length; i++)
		if (name[i] <= ' ' || name[i] > '~')
			return false;
	return length > 0 && length < FDINFO_NAME_MAX;
}

static struct subject *find_subject(struct subjects *subjects, const char *name)
{
	struct subject *added = &subjects->items[subjects->count];

	for (size_t i = 0; i < subjects->count; i++)
		if (strcmp(subjects->items[i].name, name) == 0)
			return &subjects->items[i];
	if (subjects->count == SUBJECTS_MAX || !is_name(name))
		return NULL;
	*added = (struct subject){ 0 };
	memcpy(added->name, name, strlen(name));
	subjects->count++;
	return added;
}

static bool parse_number(const char *text, uint64_t *ret, const char **ret_unit)
{
	char *end;

	text += strspn(text, " \t");
	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*ret = strtoull(text, &end, 10);
	*ret_unit = end + strspn(end, " \t");
	return errno == 0;
}

static bool apply_unit(enum fact fact, const char *unit, uint64_t *value)
{
	if (fact == FACT_TIME)
		return strcmp(unit, "ns") == 0;
	if (fact >= FACT_RESIDENT && strcmp(unit, "KiB") == 0)
		return !__builtin_mul_overflow(*value, UINT64_C(1) << 10, value);
	if (fact >= FACT_RESIDENT && strcmp(unit, "MiB") == 0)
		return !__builtin_mul_overflow(*value, UINT64_C(1) << 20, value);
	return *unit == '\0';
}

static void parse_line(struct parser *parser, char *line)
{
	char *colon = strchr(line, ':');
	const char *unit;
	uint64_t value;

	if (starts_with(line, "drm-pdev:")) {
		pci_address_parse(line + strlen("drm-pdev:"), &parser->address);
		return;
	}
	if (!colon || !parse_number(colon + 1, &value, &unit))
		return;
	*colon = '\0';
	if (strcmp(line, "drm-client-id") == 0 && *unit == '\0') {
		parser->client_id = value;
		parser->has_client = true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		enum fact fact = keys[i].fact;
		struct subject *subject;

		if (!starts_with(line, keys[i].prefix))
			continue;
		if (!apply_unit(fact, unit, &value))
			return;
		subject = find_subject(fact < FACT_RESIDENT ? &parser->engines : &parser->regions,
		                       line + strlen(keys[i].prefix));
		if (subject) {
			subject->values[fact] = value;
			subject->known[fact] = true;
		}
		return;
	}
}

static void take_engine(const struct subject *subject, struct fdinfo *info)
{
	bool timed = subject->known[FACT_TIME];
	uint64_t capacity = subject->values[FACT_CAPACITY];
	struct fdinfo_engine *engine;

	if (!timed && !(subject->known[FACT_CYCLES] && subject->known[FACT_TOTAL_CYCLES]))
		return;
	engine = &info->engines[info->engine_count++];
	*engine = (struct fdinfo_engine){
		.busy = subject->values[timed ? FACT_TIME : FACT_CYCLES],
		.total = subject->values[FACT_TOTAL_CYCLES],
		.has_total = !timed,
		.capacity = capacity > 0 && capacity <= UINT32_MAX ? (uint32_t)capacity : 1,
	};
	memcpy(engine->name, subject->name, sizeof(engine->name));
}

static void add_known(double *sum, double value)
{
	*sum = isnan(*sum) ? value : *sum + value;
}

static void take_region(const struct subject *subject, struct fdinfo *info)
{
	enum fact fact = subject->known[FACT_RESIDENT]          ? FACT_RESIDENT
	                 : subject->known[FACT_RESIDENT_LEGACY] ? FACT_RESIDENT_LEGACY
	                                                        : FACT_ALLOCATED;

	add_known(&info->memory_bytes, (double)subject->values[fact]);
	if (starts_with(subject->name, "vram") || starts_with(subject->name, "local"))
		add_known(&info->local_memory_bytes, (double)subject->values[fact]);
}

int fdinfo_parse(const char *text, struct fdinfo *ret)
{
	struct parser parser = { .address = FDINFO_NO_ADDRESS };

	/* A last line without its newline was cut off, perhaps in the middle of a number. */
	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		char line[LINE_LENGTH_MAX];
		size_t length = (size_t)(end - text);

		if (length >= sizeof(line) || !starts_with(text, "drm-"))
			continue;
		memcpy(line, text, length);
		line[length] = '\0';
		parse_line(&parser, line);
	}
	if (!parser.has_client)
		return -ENODATA;

	ret->client_id = parser.client_id;
	ret->address = parser.address;
	ret->engine_count = 0;
	ret->memory_bytes = ret->local_memory_bytes = NAN;
	for (size_t i = 0; i < parser.engines.count; i++)
		take_engine(&parser.engines.items[i], ret);
	for (size_t i = 0; i < parser.regions.count; i++)
		take_region(&parser.regions.items[i], ret);
	return 0;
}

enum engine_class fdinfo_engine_class(const char *name)
{
	/* The names of i915, xe, amdgpu and v3d. The first prefix that matches decides. */
	static const struct {
		const char *prefix;
		enum engine_class class;
	} classes[] = {
		{ "video-enhance", ENGINE_VIDEO_ENHANCE },
		{ "vecs", ENGINE_VIDEO_ENHANCE },
		{ "vpe", ENGINE_VIDEO_ENHANCE },
		{ "video", ENGINE_VIDEO },
		{ "vcs", ENGINE_VIDEO },
		{ "dec", ENGINE_VIDEO },
		{ "enc", ENGINE_VIDEO },
		{ "jpeg", ENGINE_VIDEO },
		{ "copy", ENGINE_COPY },
		{ "bcs", ENGINE_COPY },
		{ "dma", ENGINE_COPY },
		{ "tfu", ENGINE_COPY },
		{ "compute", ENGINE_COMPUTE },
		{ "ccs", ENGINE_COMPUTE },
		{ "csd", ENGINE_COMPUTE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		if (starts_with(name, classes[i].prefix))
			return classes[i].class;
	return ENGINE_RENDER;
}
