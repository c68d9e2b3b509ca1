#include "top/canvas.h"

#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/report.h"
#include "hwmond/utf8.h"

#define TEXT_MAX 1024

void canvas_resize(struct canvas *canvas, int width, int height)
{
	free(canvas->cells);
	canvas->width = MAX(1, MIN(width, CANVAS_SIDE_MAX));
	canvas->height = MAX(1, MIN(height, CANVAS_SIDE_MAX));
	canvas->cells = must(calloc((size_t)canvas->width * canvas->height, sizeof(*canvas->cells)));
}

void canvas_release(struct canvas *canvas)
{
	free(TAKE(canvas->cells));
}

struct area canvas_clear(struct canvas *canvas)
{
	for (int i = 0; i < canvas->width * canvas->height; i++)
		canvas->cells[i] = (struct cell){ ' ', INK_TEXT };
	return (struct area){ canvas, 0, 0, canvas->width, canvas->height };
}

struct area area_part(struct area area, int x, int y, int width, int height)
{
	x = MAX(0, MIN(x, area.width));
	y = MAX(0, MIN(y, area.height));
	return (struct area){ area.canvas, area.x + x, area.y + y, MAX(0, MIN(width, area.width - x)),
		              MAX(0, MIN(height, area.height - y)) };
}

struct area area_take_top(struct area *area, int height)
{
	struct area strip = area_part(*area, 0, 0, area->width, height);

	*area = area_part(*area, 0, strip.height, area->width, area->height);
	return strip;
}

struct area area_take_bottom(struct area *area, int height)
{
	struct area strip = area_part(*area, 0, area->height - height, area->width, height);

	area->height -= strip.height;
	return strip;
}

struct area area_take_left(struct area *area, int width)
{
	struct area strip = area_part(*area, 0, 0, width, area->height);

	*area = area_part(*area, strip.width, 0, area->width, area->height);
	return strip;
}

struct area area_take_right(struct area *area, int width)
{
	struct area strip = area_part(*area, area->width - width, 0, width, area->height);

	area->width -= strip.width;
	return strip;
}

static uint32_t ascii_stand_in(uint32_t code)
{
	static const wchar_t drawn[] = L"─│╭╮╰╯├┤┬┴└━■┄┊▁▂▃▄▅▆▇█░▒▓·…µ▲▼◀▶●";
	static const char plain[] = "-|+++++++++=|.:__..::##.+*.~u^v<>*";
	const wchar_t *found = wcschr(drawn, (wchar_t)code);

	_Static_assert(ARRAY_SIZE(drawn) == ARRAY_SIZE(plain), "one stand-in each");
	return found ? (unsigned char)plain[found - drawn] : '?';
}

static struct cell *cell_at(struct area area, int x, int y)
{
	if (x < 0 || y < 0 || x >= area.width || y >= area.height)
		return NULL;
	return &area.canvas->cells[(area.y + y) * area.canvas->width + area.x + x];
}

void area_put(struct area area, int x, int y, enum ink ink, uint32_t code)
{
	struct cell *cell = cell_at(area, x, y);

	if (!cell)
		return;
	/* Half of a wide character cannot stay. */
	if (cell->code == 0 && area.x + x > 0)
		cell[-1].code = ' ';
	if (area.x + x + 1 < area.canvas->width && cell[1].code == 0)
		cell[1].code = ' ';
	*cell = (struct cell){ code >= 0x80 && area.canvas->ascii ? ascii_stand_in(code) : code, ink };
}

void area_fill(struct area area, enum ink ink, uint32_t code)
{
	for (int y = 0; y < area.height; y++)
		for (int x = 0; x < area.width; x++)
			area_put(area, x, y, ink, code);
}

void area_recolour(struct area area, enum ink ink)
{
	for (int y = 0; y < area.height; y++)
		for (int x = 0; x < area.width; x++)
			cell_at(area, x, y)->ink = ink;
}

/* Consumes one character, and returns its width: 0, 1 or 2. */
static int next_character(const struct canvas *canvas, const char **text, uint32_t *ret)
{
	uint32_t code = (unsigned char)**text;
	size_t length = code < 0x80 ? 1 : utf8_decode(*text, strnlen(*text, 4), &code);
	int width = 1;

	*text += MAX(length, 1);
	if (length == 0 || utf8_is_control(code))
		width = -1;
	else if (code >= 0x80 && !canvas->ascii)
		width = wcwidth((wchar_t)code);
	*ret = width < 0 ? '?' : code;
	return abs(width);
}

int canvas_text_width(const struct canvas *canvas, const char *text)
{
	uint32_t code;
	int width = 0;

	while (*text)
		width += next_character(canvas, &text, &code);
	return width;
}

int area_text(struct area area, int x, int y, enum ink ink, const char *text)
{
	int start = x;

	while (*text) {
		uint32_t code;
		int width = next_character(area.canvas, &text, &code);

		if (width == 0)
			continue;
		if (x + width > area.width) {
			if (start < area.width)
				area_put(area, area.width - 1, y, ink, L'…');
			return MAX(x, area.width);
		}
		if (width == 2)
			area_put(area, x + 1, y, ink, ' ');
		area_put(area, x, y, ink, code);
		if (width == 2 && cell_at(area, x, y))
			cell_at(area, x + 1, y)->code = 0;
		x += width;
	}
	return x;
}

int area_printf(struct area area, int x, int y, enum ink ink, const char *format, ...)
{
	char text[TEXT_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return area_text(area, x, y, ink, text);
}

int area_text_right(struct area area, int end, int y, enum ink ink, const char *text)
{
	int x = MAX(0, end - canvas_text_width(area.canvas, text));

	area_text(area_part(area, 0, 0, end, area.height), x, y, ink, text);
	return x;
}

void area_take_word(struct area *line, enum ink ink, const char *text)
{
	if (canvas_text_width(line->canvas, text) < line->width)
		line->width = area_text_right(*line, line->width, 0, ink, text) - 1;
}

void area_path(struct area area, int x, int y, enum ink ink, const char *path)
{
	int excess = canvas_text_width(area.canvas, path) - (area.width - x);
	uint32_t code;

	if (excess > 0) {
		area_put(area, x++, y, ink, L'…');
		while (excess >= 0 && *path)
			excess -= next_character(area.canvas, &path, &code);
	}
	area_text(area, x, y, ink, path);
}

int area_paragraph(struct area area, int x, int y, enum ink ink, const char *text)
{
	int at = x;

	while (*(text += strspn(text, " "))) {
		char word[TEXT_MAX];
		size_t length = strcspn(text, " ");

		snprintf(word, sizeof(word), "%.*s", (int)MIN(length, sizeof(word) - 1), text);
		if (at > x && at + canvas_text_width(area.canvas, word) > area.width) {
			at = x;
			y++;
		}
		at = area_text(area, at, y, ink, word) + 1;
		text += length;
	}
	return y + 1;
}
