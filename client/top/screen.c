#include "top/screen.h"

#include <langinfo.h>
#include <signal.h>
#include <string.h>
#include <termios.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>

#define ESCAPE_DELAY_MS 25
#define CONTROL_L 12

struct screen {
	SCREEN *terminal;
	struct canvas canvas;
	struct canvas shown; /* what curses holds, so that only changed cells are handed to it */
	attr_t attributes[INK_COUNT];
	bool solid; /* each ink has a second pair, with its colour behind as well */
};

struct paint {
	short rich, rich_background; /* of 256 colours */
	short basic, basic_background;
	attr_t always;
	attr_t plain; /* without colour */
};

static const struct paint paints[INK_HEAT] = {
	[INK_TEXT] = { -1, -1, -1, -1 },
	[INK_STRONG] = { -1, -1, -1, -1, A_BOLD },
	[INK_DIM] = { 245, -1, -1, -1 },
	[INK_FRAME] = { 239, -1, COLOR_BLUE, -1 },
	[INK_KEY] = { 75, -1, COLOR_CYAN, -1, A_BOLD },
	[INK_GOOD] = { 78, -1, COLOR_GREEN, -1 },
	[INK_WARN] = { 214, -1, COLOR_YELLOW, -1, A_BOLD },
	[INK_BAD] = { 203, -1, COLOR_RED, -1, A_BOLD },
	[INK_BADGE] = { 16, 75, COLOR_BLACK, COLOR_CYAN, 0, A_REVERSE },
	[INK_ALERT] = { 16, 214, COLOR_BLACK, COLOR_YELLOW, 0, A_REVERSE },
	[INK_SELECTED] = { 231, 24, COLOR_BLACK, COLOR_CYAN, 0, A_REVERSE },
};

static struct paint paint_of(enum ink ink)
{
	static const short heat[HEAT_STEPS] = { 238, 29, 35, 77, 149, 221, 209, 203 };
	static const short basic_heat[HEAT_STEPS] = { COLOR_BLUE,   COLOR_GREEN,  COLOR_GREEN, COLOR_GREEN,
		                                      COLOR_YELLOW, COLOR_YELLOW, COLOR_RED,   COLOR_RED };
	static const short hues[][SHADES + 1] = {
		{ 23, 29, 35, 78, 114, COLOR_GREEN },     { 24, 25, 32, 75, 117, COLOR_CYAN },
		{ 60, 61, 98, 141, 183, COLOR_MAGENTA },  { 23, 30, 37, 44, 87, COLOR_CYAN },
		{ 53, 89, 132, 175, 218, COLOR_MAGENTA }, { 94, 130, 172, 215, 222, COLOR_YELLOW },
		{ 58, 100, 142, 185, 229, COLOR_YELLOW },
	};
	const short *hue;

	if (ink < INK_HEAT)
		return paints[ink];
	if (ink < HUE_CPU)
		return (struct paint){ heat[ink - INK_HEAT], -1, basic_heat[ink - INK_HEAT], -1 };
	hue = hues[(ink - HUE_CPU) / SHADES];
	return (struct paint){ hue[(ink - HUE_CPU) % SHADES], -1, hue[SHADES], -1 };
}

static void mix_paints(struct screen *screen, bool colour)
{
	colour = colour && has_colors() && start_color() == OK && use_default_colors() == OK &&
	         COLOR_PAIRS > INK_COUNT;
	screen->canvas.colour = colour;
	screen->solid = colour && COLORS >= 256 && COLOR_PAIRS > 2 * INK_COUNT;
	for (int ink = 0; ink < INK_COUNT; ink++) {
		struct paint paint = paint_of(ink);

		screen->attributes[ink] = paint.always | (colour ? 0 : paint.plain);
		if (screen->solid)
			init_pair(INK_COUNT + ink + 1, paint.rich, paint.rich);
		if (colour && COLORS >= 256)
			init_pair(ink + 1, paint.rich, paint.rich_background);
		else if (colour)
			init_pair(ink + 1, paint.basic, paint.basic_background);
	}
}

/* A signal handler takes no argument, so what it needs is the one global here. */
static struct {
	struct termios modes;
	char leave[128];
	size_t length;
} rescue;

static void restore_and_die(int number)
{
	ssize_t ignored = write(STDOUT_FILENO, rescue.leave, rescue.length);

	(void)ignored;
	tcsetattr(STDIN_FILENO, TCSANOW, &rescue.modes);
	raise(number);
}

/* endwin() is not safe in a handler, so the bytes that leave the screen are looked up beforehand. */
static void prepare_rescue(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	static const int fatal[] = { SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGABRT, SIGQUIT, SIGUSR1,
		                     SIGUSR2, SIGALRM, SIGXCPU, SIGTERM, SIGINT,  SIGHUP };
	struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *bytes = tigetstr(capabilities[i]);
		size_t length = bytes ? strcspn(bytes, "$") : 0; /* '$' starts a delay */

		if (length > 0 && length <= sizeof(rescue.leave) - rescue.length) {
			memcpy(rescue.leave + rescue.length, bytes, length);
			rescue.length += length;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		sigaction(fatal[i], &action, NULL);
}

int screen_open(bool ascii, bool colour, struct screen **ret)
{
	AUTO(screen_close) struct screen *screen = calloc(1, sizeof(*screen));

	if (!screen)
		return -ENOMEM;
	if (tcgetattr(STDIN_FILENO, &rescue.modes) < 0)
		return -errno;
	screen->terminal = newterm(NULL, stdout, stdin);
	if (!screen->terminal || !tigetstr("cup"))
		return -ENOENT;
	prepare_rescue();
	screen->canvas.ascii = ascii || strcmp(nl_langinfo(CODESET), "UTF-8") != 0;
	mix_paints(screen, colour);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	leaveok(stdscr, true);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	*ret = TAKE(screen);
	return 0;
}

void screen_close(struct screen *screen)
{
	if (!screen)
		return;
	if (screen->terminal) {
		endwin();
		delscreen(screen->terminal);
	}
	rescue.length = 0;
	canvas_release(&screen->canvas);
	canvas_release(&screen->shown);
	free(screen);
}

struct canvas *screen_canvas(struct screen *screen)
{
	if (screen->canvas.width != COLS || screen->canvas.height != LINES) {
		canvas_resize(&screen->canvas, COLS, LINES);
		canvas_resize(&screen->shown, COLS, LINES);
		erase();
	}
	return &screen->canvas;
}

static short pair_of(const struct screen *screen, const struct cell *cell)
{
	if (!screen->canvas.colour || cell->ink == INK_TEXT)
		return 0;
	/* In many fonts a full block falls short of its cell, which would rule lines through the graphs. */
	return (short)(cell->ink + 1 + (screen->solid && cell->code == L'█' ? INK_COUNT : 0));
}

static void show_row(struct screen *screen, int y, const struct cell *cells)
{
	cchar_t row[CANVAS_SIDE_MAX];
	int count = 0;

	for (int x = 0; x < screen->canvas.width; x++) {
		const struct cell *cell = &cells[x];

		if (x > 0 && cell->code != 0 && memcmp(cell, cell - 1, sizeof(*cell)) == 0)
			row[count] = row[count - 1];
		else if (cell->code != 0)
			setcchar(&row[count], (wchar_t[]){ (wchar_t)cell->code, 0 },
			         screen->attributes[cell->ink], pair_of(screen, cell), NULL);
		count += cell->code != 0;
	}
	mvadd_wchnstr(y, 0, row, count);
}

void screen_show(struct screen *screen)
{
	size_t width = screen->canvas.width;

	for (int y = 0; y < screen->canvas.height; y++) {
		const struct cell *cells = screen->canvas.cells + y * width;
		struct cell *shown = screen->shown.cells + y * width;

		if (memcmp(cells, shown, width * sizeof(*cells)) == 0)
			continue;
		show_row(screen, y, cells);
		memcpy(shown, cells, width * sizeof(*cells));
	}
	refresh();
}

int screen_read_key(struct screen *screen)
{
	static const int keys[][2] = {
		{ ERR, PRESS_NONE },
		{ KEY_UP, PRESS_UP },
		{ KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },
		{ KEY_RIGHT, PRESS_RIGHT },
		{ KEY_SLEFT, PRESS_SHIFT_LEFT },
		{ KEY_SRIGHT, PRESS_SHIFT_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },
		{ KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },
		{ KEY_END, PRESS_END },
		{ KEY_BTAB, PRESS_BACK_TAB },
		{ KEY_ENTER, PRESS_ENTER },
		{ KEY_BACKSPACE, PRESS_BACKSPACE },
		{ '\b', PRESS_BACKSPACE },
	};
	int key = getch();

	if (key == CONTROL_L)
		clearok(curscr, true);
	/* curses may have cut rows while the window was smaller, even if it ends at the same size. */
	if (key == KEY_RESIZE)
		screen->canvas.width = 0;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i][0] == key)
			return keys[i][1];
	if (key >= KEY_F(1) && key <= KEY_F(12))
		return PRESS_F0 + key - KEY_F0;
	return key < 256 ? key : PRESS_OTHER;
}
