/* The terminal: shows a canvas and reads keys. The only part of top that knows curses. */
#pragma once

#include "top/canvas.h"

/* Bytes are themselves. */
enum key {
	PRESS_NONE = -1,
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 27,
	PRESS_BACKSPACE = 127,
	PRESS_UP = 256,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_SHIFT_LEFT,
	PRESS_SHIFT_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_OTHER, /* a resize, or a key without a meaning: only redraw */
	PRESS_F0,
};

struct screen;

/* Returns -ENOENT if TERM names no terminal that can place its cursor. */
int screen_open(bool ascii, bool colour, struct screen **ret);
/* Puts the terminal back as it was. */
void screen_close(struct screen *screen);
DEFINE_CLEANUP(struct screen *, screen_close)

/* The canvas, at the terminal's present size. */
struct canvas *screen_canvas(struct screen *screen);
void screen_show(struct screen *screen);
/* Never waits. */
int screen_read_key(struct screen *screen);
