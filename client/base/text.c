#include "base/text.h"

#include <hwmond/utf8.h>
#include <string.h>
#include <wchar.h>

struct glyph {
	const char *bytes;
	size_t size, columns;
};

static size_t decode(const char *text, uint32_t *ret)
{
	return utf8_decode(text, strnlen(text, 4), ret);
}

static struct glyph take_glyph(const char **text)
{
	uint32_t code = 0;
	struct glyph glyph = { *text, decode(*text, &code), 1 };
	int columns = glyph.size == 0 || utf8_is_control(code) ? -1 : wcwidth((wchar_t)code);

	*text += glyph.size ? glyph.size : 1;
	if (columns < 0)
		return (struct glyph){ "?", 1, 1 };
	glyph.columns = (size_t)columns;
	return glyph;
}

size_t text_fit(char *buffer, size_t size, const char *text, size_t columns)
{
	size_t used = 0, filled = 0;

	while (*text) {
		struct glyph glyph = take_glyph(&text);

		if (used + glyph.size >= size || filled + glyph.columns > columns)
			break;
		memcpy(buffer + used, glyph.bytes, glyph.size);
		used += glyph.size;
		filled += glyph.columns;
	}
	if (size > 0)
		buffer[used] = '\0';
	return filled;
}

size_t text_columns(const char *text)
{
	size_t columns = 0;

	while (*text)
		columns += take_glyph(&text).columns;
	return columns;
}

void text_print(FILE *out, const char *text)
{
	while (*text) {
		struct glyph glyph = take_glyph(&text);

		fwrite(glyph.bytes, 1, glyph.size, out);
	}
}
