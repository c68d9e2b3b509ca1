#include "sources/oa/definitions.h"
#include "base/array.h"
#include "base/file.h"

#include <ctype.h>
#include <expat.h>
#include <hwmond/utf8.h>
#include <stdarg.h>
#include <string.h>

#define CHUNK_BYTES 65536
#define FILE_BYTES_MAX (256 << 20)
#define DEPTH_MAX 16

/* How deep each element is: <metrics><set><register_config><register>. */
enum {
	DEPTH_ROOT = 1,
	DEPTH_SET,
	DEPTH_MEMBER,
	DEPTH_REGISTER
};

struct reader {
	XML_Parser parser;
	const char *name;
	oa_set_visitor *visit;
	void *userdata;
	char *problem;
	int error;
	unsigned depth, set_count;
	struct oa_set *set;
	bool for_media;
	struct oa_block *block;
};

DEFINE_CLEANUP(XML_Parser, XML_ParserFree)

PRINTF_LIKE(2, 3) static int refuse(struct reader *reader, const char *format, ...)
{
	int length = snprintf(reader->problem, OA_PROBLEM_MAX, "%.100s, line %lu: ", reader->name,
	                      (unsigned long)XML_GetCurrentLineNumber(reader->parser));
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reader->problem + length, OA_PROBLEM_MAX - (size_t)length, format, arguments);
	va_end(arguments);
	utf8_make_printable(reader->problem, strlen(reader->problem));
	return -EBADMSG;
}

static const char *attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (strcmp(attributes[0], name) == 0)
			return attributes[1];
	return NULL;
}

static int copy_attribute(struct reader *reader, const char **attributes, const char *name, char *ret,
                          size_t size)
{
	const char *value = attribute(attributes, name);

	if (!value || !*value)
		return refuse(reader, "the attribute %s is missing", name);
	if (strlen(value) >= size)
		return refuse(reader, "%s is longer than %zu bytes", name, size - 1);
	for (const char *at = value; *at; at++)
		if (*at < ' ' || *at > '~')
			return refuse(reader, "%s is not printable ASCII", name);
	memcpy(ret, value, strlen(value) + 1);
	return 0;
}

/* It becomes part of a path in sysfs. */
static bool is_guid(const char *text)
{
	for (size_t i = 0; i < OA_GUID_LENGTH; i++) {
		bool dash = i == 8 || i == 13 || i == 18 || i == 23;

		if (dash ? text[i] != '-' : !isxdigit((unsigned char)text[i]))
			return false;
	}
	return true;
}

static int lookup_counter(const void *userdata, const char *name, int32_t *ret_degree)
{
	const struct oa_set *set = userdata;
	int position = oa_set_find(set, name);

	/* The last is the one being compiled. */
	if (position < 0 || (size_t)position == set->counter_count - 1)
		return -1;
	*ret_degree = set->counters[position].equation.degree;
	return position;
}

static int compile(struct reader *reader, const char *what, const char *text, oa_counter_lookup *lookup,
                   struct oa_equation *ret)
{
	char problem[OA_PROBLEM_MAX];
	int r = oa_equation_compile(text, lookup, reader->set, ret, problem);

	return r == -EINVAL ? refuse(reader, "bad %s: %s", what, problem) : r;
}

static int read_availability(struct reader *reader, const char **attributes, struct oa_equation *ret)
{
	const char *text = attribute(attributes, "availability");

	return text && *text ? compile(reader, "availability", text, NULL, ret) : 0;
}

static int begin_set(struct reader *reader, const char **attributes)
{
	const char *format = attribute(attributes, "oa_format");
	struct oa_set *set;
	int r;

	if (++reader->set_count > OA_SETS_MAX)
		return refuse(reader, "there are more than %d sets", OA_SETS_MAX);
	set = reader->set = calloc(1, sizeof(*set));
	if (!set)
		return -ENOMEM;
	reader->for_media = format && strstr(format, "MPEC");

	r = copy_attribute(reader, attributes, "symbol_name", set->name, sizeof(set->name));
	if (r == 0)
		r = copy_attribute(reader, attributes, "hw_config_guid", set->guid, sizeof(set->guid));
	if (r == 0 && !is_guid(set->guid))
		return refuse(reader, "hw_config_guid is not a UUID");
	return r;
}

static int add_counter(struct reader *reader, const char **attributes)
{
	const char *equation = attribute(attributes, "equation"), *type = attribute(attributes, "data_type");
	struct oa_set *set = reader->set;
	struct oa_counter *counter;
	int r;

	if (set->counter_count == OA_COUNTERS_MAX)
		return refuse(reader, "%s has more than %d counters", set->name, OA_COUNTERS_MAX);
	if (!equation || !type)
		return refuse(reader, "the attribute %s is missing", equation ? "data_type" : "equation");
	if (ARRAY_RESERVE(set->counters, set->counter_capacity, set->counter_count + 1) < 0)
		return -ENOMEM;
	counter = &set->counters[set->counter_count++];
	*counter = (struct oa_counter){ .real = strcmp(type, "float") == 0 || strcmp(type, "double") == 0 };
	if (!counter->real && strcmp(type, "uint64") != 0 && strcmp(type, "uint32") != 0 &&
	    strcmp(type, "bool32") != 0)
		return refuse(reader, "unknown data_type \"%.40s\"", type);

	r = copy_attribute(reader, attributes, "symbol_name", counter->name, sizeof(counter->name));
	if (r == 0 && &set->counters[oa_set_find(set, counter->name)] != counter)
		return refuse(reader, "%s has two counters named %s", set->name, counter->name);
	if (r == 0)
		r = copy_attribute(reader, attributes, "units", counter->units, sizeof(counter->units));
	if (r == 0)
		r = compile(reader, "equation", equation, lookup_counter, &counter->equation);
	return r < 0 ? r : read_availability(reader, attributes, &counter->availability);
}

static int begin_block(struct reader *reader, const char **attributes)
{
	static const char *const types[OA_BLOCK_TYPE_COUNT] = { "NOA", "OA", "FLEX" };
	const char *name = attribute(attributes, "type");
	struct oa_set *set = reader->set;
	enum oa_block_type type = 0;

	while (type < OA_BLOCK_TYPE_COUNT && (!name || strcmp(name, types[type]) != 0))
		type++;
	if (type == OA_BLOCK_TYPE_COUNT)
		return refuse(reader, "the type of a register_config is NOA, OA or FLEX");
	if (set->block_count == OA_BLOCKS_MAX)
		return refuse(reader, "%s has more than %d blocks of registers", set->name, OA_BLOCKS_MAX);
	if (ARRAY_RESERVE(set->blocks, set->block_capacity, set->block_count + 1) < 0)
		return -ENOMEM;
	reader->block = &set->blocks[set->block_count++];
	*reader->block = (struct oa_block){ .type = type };
	return read_availability(reader, attributes, &reader->block->availability);
}

static int read_word(struct reader *reader, const char **attributes, const char *name, uint32_t *ret)
{
	const char *text = attribute(attributes, name);
	uint64_t number;

	if (!text || parse_u64(text, &number) < 0 || number > UINT32_MAX)
		return refuse(reader, "a register's %s must be a number of 32 bits", name);
	*ret = (uint32_t)number;
	return 0;
}

static int add_register(struct reader *reader, const char **attributes)
{
	struct oa_block *block = reader->block;
	struct oa_register entry = { 0 };
	int r;

	if (block->count == OA_REGISTERS_MAX)
		return refuse(reader, "a block has more than %d registers", OA_REGISTERS_MAX);
	r = read_word(reader, attributes, "address", &entry.address);
	if (r == 0)
		r = read_word(reader, attributes, "value", &entry.value);
	if (r == 0)
		r = ARRAY_RESERVE(block->registers, block->capacity, block->count + 1);
	if (r == 0)
		block->registers[block->count++] = entry;
	return r;
}

/* Elements that it does not know are skipped, so that a later release of the files still loads. */
static int begin_element(struct reader *reader, const char *element, const char **attributes)
{
	bool in_set = reader->set && reader->depth == DEPTH_MEMBER;

	if (reader->depth > DEPTH_MAX)
		return refuse(reader, "elements are nested too deeply");
	if (reader->depth == DEPTH_ROOT)
		return strcmp(element, "metrics") == 0 ? 0
		                                       : refuse(reader, "the root element is not <metrics>");

	if (strcmp(element, "register") == 0) {
		if (reader->block && reader->depth == DEPTH_REGISTER)
			return add_register(reader, attributes);
	} else if (strcmp(element, "counter") == 0) {
		if (in_set)
			return add_counter(reader, attributes);
	} else if (strcmp(element, "register_config") == 0) {
		if (in_set)
			return begin_block(reader, attributes);
	} else if (strcmp(element, "set") == 0) {
		if (reader->depth == DEPTH_SET)
			return begin_set(reader, attributes);
	} else {
		return 0;
	}
	return refuse(reader, "<%s> does not belong here", element);
}

static void stop_on_error(struct reader *reader, int r)
{
	if (r >= 0)
		return;
	if (r != -EBADMSG)
		refuse(reader, "%s", strerror(-r));
	reader->error = r;
	XML_StopParser(reader->parser, XML_FALSE);
}

static void on_start(void *userdata, const char *element, const char **attributes)
{
	struct reader *reader = userdata;

	reader->depth++;
	if (!reader->error)
		stop_on_error(reader, begin_element(reader, element, attributes));
}

static void on_end(void *userdata, const char *element)
{
	struct reader *reader = userdata;
	unsigned depth = reader->depth--;

	if (depth == DEPTH_MEMBER)
		reader->block = NULL;
	if (depth == DEPTH_SET && reader->set && !reader->error) {
		AUTO(oa_set_free) struct oa_set *set = TAKE(reader->set);

		if (!reader->for_media)
			stop_on_error(reader, reader->visit(reader->userdata, &set));
	}
}

static void on_doctype(void *userdata, const char *name, const char *system, const char *public, int subset)
{
	stop_on_error(userdata, refuse(userdata, "a document type is not allowed"));
}

static int parse(struct reader *reader, int fd)
{
	for (off_t offset = 0; offset < FILE_BYTES_MAX;) {
		void *buffer = XML_GetBuffer(reader->parser, CHUNK_BYTES);
		ssize_t length = buffer ? pread(fd, buffer, CHUNK_BYTES, offset) : -1;

		if (length < 0)
			return refuse(reader, "cannot read it: %s", strerror(buffer ? errno : ENOMEM));
		if (XML_ParseBuffer(reader->parser, (int)length, length == 0) != XML_STATUS_OK)
			return reader->error
			               ?: refuse(reader, "%s",
			                         XML_ErrorString(XML_GetErrorCode(reader->parser)));
		if (length == 0)
			return reader->set_count > 0 ? 0 : refuse(reader, "there is no <set>");
		offset += length;
	}
	return refuse(reader, "it is larger than %d MiB", FILE_BYTES_MAX >> 20);
}

int oa_definitions_read(int fd, const char *name, oa_set_visitor *visit, void *userdata,
                        char problem[static OA_PROBLEM_MAX])
{
	AUTO(XML_ParserFree) XML_Parser parser = XML_ParserCreate(NULL);
	struct reader reader = { parser, name, visit, userdata, problem };
	int r;

	if (!parser) {
		snprintf(problem, OA_PROBLEM_MAX, "%.100s: %s", name, strerror(ENOMEM));
		return -ENOMEM;
	}
	XML_SetUserData(parser, &reader);
	XML_SetElementHandler(parser, on_start, on_end);
	XML_SetStartDoctypeDeclHandler(parser, on_doctype);
	r = parse(&reader, fd);
	oa_set_free(reader.set);
	return r;
}
