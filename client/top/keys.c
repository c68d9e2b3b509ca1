#include "top/keys.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "top/finding_list.h"
#include "top/screen.h"
#include "top/task_list.h"

#define CONTROL_U 21
#define LONG_STRIDE 10

/* Each is a whole number of buckets in some tier of the ring. */
static const double steps[] = { 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 300, 600 };

static void to_top(struct choices *choices)
{
	choices->cursor = choices->scroll = 0;
}

static void edit_filter(struct choices *choices, int key)
{
	size_t length = strlen(choices->filter);

	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		choices->prompt = PROMPT_NONE;
	if (key == PRESS_ESCAPE || key == CONTROL_U) {
		length = 0;
	} else if (key == PRESS_BACKSPACE) {
		while (length > 0 && ((unsigned char)choices->filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(choices->filter)) {
		choices->filter[length++] = (char)key;
	}
	choices->filter[length] = '\0';
	to_top(choices);
}

static void zoom(struct choices *choices, const struct model *model, int direction)
{
	double finest = fmin(model->interval, 1), step = choices->step;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		double candidate = steps[direction > 0 ? ARRAY_SIZE(steps) - 1 - i : i];

		if (candidate >= finest && (candidate - step) * direction > 0)
			choices->step = candidate;
	}
}

static void travel(struct choices *choices, const struct model *model, int columns)
{
	const struct series_cache *cache = model->cache;
	double from = choices->motion == MOTION_PAST ? choices->time : cache->now;

	if (from <= 0 || (choices->motion == MOTION_LIVE && columns > 0))
		return;
	choices->motion = MOTION_PAST;
	choices->time = (cache_column_before(cache, from) + 1 + columns) * cache->step;
}

static void visit(struct choices *choices, struct json_object *finding)
{
	if (!(finding_moment(finding) > 0))
		return;
	choices->motion = MOTION_PAST;
	choices->time = finding_moment(finding);
	snprintf(choices->notice, sizeof(choices->notice), "%s", field_string(finding, "summary", ""));
}

static void visit_nearest(struct choices *choices, const struct model *model, int direction)
{
	double from = choices->motion == MOTION_PAST ? choices->time : model->cache->now;

	snprintf(choices->notice, sizeof(choices->notice), "No %s finding in these minutes; - looks further.",
	         direction < 0 ? "earlier" : "later");
	visit(choices, finding_nearest(model, from, direction));
}

/* Enter, in the views that give it a meaning of their own. */
static bool press_enter(struct choices *choices, const struct model *model)
{
	struct json_object *finding = field_at(finding_list_of(model), choices->cursor);

	if (choices->help || (choices->view != VIEW_FINDINGS && choices->view != VIEW_WORKLOADS))
		return false;
	if (choices->view == VIEW_FINDINGS && finding) {
		visit(choices, finding);
		choices->view = VIEW_OVERVIEW;
		to_top(choices);
	} else if (choices->view == VIEW_WORKLOADS && *choices->workload) {
		choices->waiter = choices->waiter == choices->selected.pid ? 0 : choices->selected.pid;
	} else if (choices->view == VIEW_WORKLOADS) {
		memcpy(choices->workload, choices->selected_workload, sizeof(choices->workload));
		*choices->filter = '\0';
		to_top(choices);
	}
	return true;
}

static bool press_time_key(struct choices *choices, const struct model *model, int key)
{
	if (key == ' ' || key == 'Z')
		choices->motion = choices->motion == MOTION_LIVE ? MOTION_FROZEN : MOTION_LIVE;
	else if (key == PRESS_LEFT || key == PRESS_RIGHT)
		travel(choices, model, key == PRESS_LEFT ? -1 : 1);
	else if (key == PRESS_SHIFT_LEFT || key == '[')
		travel(choices, model, -LONG_STRIDE);
	else if (key == PRESS_SHIFT_RIGHT || key == ']')
		travel(choices, model, LONG_STRIDE);
	else if (key == 'p' || key == 'n')
		visit_nearest(choices, model, key == 'p' ? -1 : 1);
	else if (key == '+' || key == '=' || key == '-')
		zoom(choices, model, key == '-' ? 1 : -1);
	else
		return false;
	return true;
}

static bool press_cursor_key(struct choices *choices, int key)
{
	int page = MAX(choices->page, 1);
	const int moves[][2] = { { PRESS_UP, -1 },
		                 { PRESS_DOWN, 1 },
		                 { PRESS_PAGE_UP, -page },
		                 { PRESS_PAGE_DOWN, page },
		                 { PRESS_HOME, -TASK_ROWS_MAX },
		                 { PRESS_END, TASK_ROWS_MAX } };

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		if (moves[i][0] == key) {
			choices->cursor = MAX(0, MIN(choices->cursor + moves[i][1], TASK_ROWS_MAX));
			return true;
		}
	return false;
}

static void toggle_rows(struct choices *choices, enum rows rows)
{
	choices->rows = choices->rows == rows ? ROWS_PROCESSES : rows;
	choices->pid = 0;
}

static void open_selected(struct choices *choices)
{
	if (choices->rows == ROWS_CGROUPS) {
		memcpy(choices->filter, choices->selected.name, sizeof(choices->filter));
		choices->rows = ROWS_PROCESSES;
	} else if (choices->selected.pid) {
		choices->pid = choices->selected.pid;
		choices->rows = ROWS_THREADS;
		*choices->filter = '\0';
	}
}

static bool press_list_key(struct choices *choices, int key)
{
	static const int sort_keys[SORT_COUNT] = {
		[SORT_CPU] = 'P', [SORT_WAIT] = 'W', [SORT_RSS] = 'M', [SORT_GPU] = 'G', [SORT_PID] = 'N',
	};

	for (enum sort sort = 0; key != 0 && sort < SORT_COUNT; sort++)
		if (sort_keys[sort] == key) {
			choices->sort = sort;
			choices->reverse = false;
			return true;
		}
	if (key == PRESS_F0 + 6 || key == '>' || key == '.')
		choices->sort = (choices->sort + 1) % SORT_COUNT;
	else if (key == '<' || key == ',')
		choices->sort = (choices->sort + SORT_COUNT - 1) % SORT_COUNT;
	else if (key == 'I')
		choices->reverse = !choices->reverse;
	else if (key == 'C')
		choices->commands = !choices->commands;
	else if (key == 'a')
		choices->everyone = !choices->everyone;
	else if (key == 'u')
		choices->own_only = !choices->own_only;
	else if (key == 'H' || key == 'c' || key == 't' || key == PRESS_F0 + 5)
		toggle_rows(choices, key == 'H' ? ROWS_THREADS : key == 'c' ? ROWS_CGROUPS : ROWS_TREE);
	else if (key == PRESS_ENTER)
		open_selected(choices);
	else
		return false;
	return true;
}

static void ask_for_signal(struct choices *choices, const struct model *model)
{
	if (model->replay || choices->motion == MOTION_PAST) {
		snprintf(choices->notice, sizeof(choices->notice), "A process of the past takes no signal.");
	} else if (choices->selected.pid) {
		choices->target = choices->selected;
		choices->prompt = PROMPT_SIGNAL;
	}
}

static void back_out(struct choices *choices)
{
	if (*choices->filter)
		*choices->filter = '\0';
	else if (choices->view == VIEW_WORKLOADS && choices->waiter)
		choices->waiter = 0;
	else if (choices->view == VIEW_WORKLOADS && *choices->workload)
		*choices->workload = '\0';
	else if (choices->pid)
		toggle_rows(choices, ROWS_PROCESSES);
	else
		choices->motion = MOTION_LIVE;
}

static bool press_view_key(struct choices *choices, int key)
{
	bool asks_help = key == PRESS_F0 + 1 || key == 'h' || key == '?';

	if (key >= '1' && key < '1' + VIEW_COUNT)
		choices->view = key - '1';
	else if (key == PRESS_TAB || key == PRESS_BACK_TAB)
		choices->view = (choices->view + (key == PRESS_TAB ? 1 : VIEW_COUNT - 1)) % VIEW_COUNT;
	else if (!asks_help && !choices->help)
		return false;
	choices->help = asks_help && !choices->help;
	return true;
}

int keys_press(struct choices *choices, const struct model *model, int key)
{
	if (key == PRESS_OTHER)
		return 0;
	*choices->notice = '\0';
	if (choices->prompt == PROMPT_SIGNAL) {
		choices->prompt = PROMPT_NONE;
		return key == 't' ? SIGTERM : key == 'K' ? SIGKILL : 0;
	}
	if (press_cursor_key(choices, key) ||
	    (key == PRESS_ENTER && choices->prompt == PROMPT_NONE && press_enter(choices, model)))
		return 0;
	if (choices->prompt == PROMPT_FILTER)
		edit_filter(choices, key);
	else if (press_view_key(choices, key) || press_list_key(choices, key))
		to_top(choices);
	else if (key == 'q' || key == PRESS_F0 + 10)
		choices->quit = true;
	else if (key == '/' || key == '\\' || key == PRESS_F0 + 3 || key == PRESS_F0 + 4)
		choices->prompt = PROMPT_FILTER;
	else if (key == 'k' || key == PRESS_F0 + 9)
		ask_for_signal(choices, model);
	else if (key == PRESS_ESCAPE)
		back_out(choices);
	else if (key == 'm' || key == 'g')
		++*(key == 'm' ? &choices->heat : &choices->gpu);
	else
		press_time_key(choices, model, key);
	return 0;
}
