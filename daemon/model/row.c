#include "model/row.h"

#include "base/map.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* Sums of values stay finite below this. */
#define MAGNITUDE_MAX 1e30

/* 0 is unknown. Any other n is 1 + 2n, or -2n if it is negative. Seven bits a byte, the lowest first. */
static unsigned char *pack_integer(unsigned char *at, double number)
{
	uint64_t code = 0;

	if (fabs(number) < 0x1p62)
		code = 2 * (uint64_t)llround(fabs(number)) + (number > -0.5);
	for (; code >= 0x80; code >>= 7)
		*at++ = code | 0x80;
	*at++ = code;
	return at;
}

static size_t unpack_integer(const unsigned char *bytes, size_t size, double *ret)
{
	uint64_t code = 0;

	for (size_t i = 0; i < size && i < 9; i++) {
		code |= (uint64_t)(bytes[i] & 0x7f) << 7 * i;
		if (bytes[i] < 0x80) {
			*ret = code == 0 ? NAN : (double)(code >> 1) * (code & 1 ? 1 : -1);
			return i + 1;
		}
	}
	return 0;
}

static double finite_or_unknown(double number)
{
	return fabs(number) < MAGNITUDE_MAX ? number : NAN;
}

static unsigned char *pack_field(unsigned char *at, enum column_type type, union field field)
{
	switch (type) {
	case COLUMN_REAL:
		return mempcpy(at, &(float){ (float)finite_or_unknown(field.number) }, sizeof(float));
	case COLUMN_EXACT:
		return mempcpy(at, &field.number, sizeof(field.number));
	case COLUMN_TEXT:
		at = mempcpy(at, field.text ?: "", strnlen(field.text ?: "", FIELD_TEXT_MAX - 1));
		*at = '\0';
		return at + 1;
	default:
		return pack_integer(at, field.number);
	}
}

/* Returns the field's size, or 0 if the bytes hold none. */
static size_t unpack_field(const unsigned char *bytes, size_t size, enum column_type type, union field *ret)
{
	size_t length;
	float real;

	switch (type) {
	case COLUMN_REAL:
		if (size < sizeof(real))
			return 0;
		memcpy(&real, bytes, sizeof(real));
		ret->number = finite_or_unknown(real);
		return sizeof(real);
	case COLUMN_EXACT:
		if (size < sizeof(ret->number))
			return 0;
		memcpy(&ret->number, bytes, sizeof(ret->number));
		ret->number = finite_or_unknown(ret->number);
		return sizeof(ret->number);
	case COLUMN_TEXT:
		ret->text = (const char *)bytes;
		length = strnlen(ret->text, size);
		return length < size && length < FIELD_TEXT_MAX ? length + 1 : 0;
	default:
		return unpack_integer(bytes, size, &ret->number);
	}
}

size_t row_pack(const struct table *table, uint64_t columns, const union field *row,
                unsigned char ret[static ROW_PACKED_MAX])
{
	unsigned char *at = ret;

	for (size_t i = 0; i < table->column_count; i++)
		if (columns & COLUMN_BIT(i))
			at = pack_field(at, table->columns[i].type, row[i]);
	return at - ret;
}

ssize_t row_unpack(const struct table *table, uint64_t columns, const unsigned char *bytes, size_t size,
                   union field *ret)
{
	size_t used = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		size_t length = 0;

		if (!(columns & COLUMN_BIT(i)))
			ret[i] = field_unknown(&table->columns[i]);
		else if (!(length = unpack_field(bytes + used, size - used, table->columns[i].type, &ret[i])))
			return -EBADMSG;
		used += length;
	}
	return (ssize_t)used;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* Eight bytes at a time, since a key can hold several paths. */
static uint64_t mix_text(uint64_t hash, const char *text)
{
	size_t length = strnlen(text, FIELD_TEXT_MAX - 1), at = 0;
	uint64_t word;

	for (; at + sizeof(word) <= length; at += sizeof(word)) {
		memcpy(&word, text + at, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; at < length; at++)
		word = word << 8 | (unsigned char)text[at];
	return mix(mix(hash, word), length);
}

uint64_t row_key(const struct table *table, const union field *row, size_t count)
{
	uint64_t hash = count;

	for (size_t i = 0; i < count; i++)
		if (table->columns[i].type == COLUMN_TEXT)
			hash = mix_text(hash, row[i].text ?: "");
		else
			hash = mix(hash, fabs(row[i].number) < 0x1p62 ? (uint64_t)llround(row[i].number)
			                                              : UINT64_C(1) << 63);
	return hash;
}

bool row_keys_are_equal(const struct table *table, const union field *a, const union field *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (field_compare(&table->columns[i], a[i], b[i]) != 0)
			return false;
	return true;
}

uint64_t table_id(const struct table *table)
{
	return map_hash(table->name, strlen(table->name));
}
