#include "top/layout.h"

#include "base/when.h"
#include "top/bottleneck_line.h"

static const struct {
	const char *name, *tab, *short_tab;
	void (*draw)(const struct frame *frame, struct area area);
} views[VIEW_COUNT] = {
	[VIEW_OVERVIEW] = { "overview", "Overview", "All", view_overview },
	[VIEW_CPUS] = { "cpus", "CPUs", "CPUs", view_cpus },
	[VIEW_PLATFORM] = { "platform", "Platform", "Plat", view_platform },
	[VIEW_GPU] = { "gpu", "GPU", "GPU", view_gpu },
	[VIEW_SCHED] = { "scheduler", "Scheduler", "Sched", view_sched },
	[VIEW_TASKS] = { "processes", "Processes", "Procs", view_tasks },
	[VIEW_WORKLOADS] = { "workloads", "Workloads", "Work", view_workloads },
	[VIEW_FINDINGS] = { "findings", "Findings", "Why", view_findings },
};

const char *view_name(enum view view)
{
	return views[view].name;
}

/* Draws from the right, and takes the room off the line. */
static void draw_tabs(const struct frame *frame, struct area line)
{
	int x = 0, needed = 0, needed_short = (int)strlen(views[frame->choices->view].tab);

	for (enum view view = 0; view < VIEW_COUNT; view++) {
		needed += (int)strlen(views[view].tab) + 3;
		needed_short += 3 + (view == frame->choices->view ? 0 : (int)strlen(views[view].short_tab));
	}
	if (line.width >= needed + 12)
		x = area_printf(area_part(line, 0, 0, line.width - needed - 1, 1), 1, 0, INK_STRONG, "%.24s",
		                field_string(frame->model->hello, "host", "hwmond")) +
		    1;
	for (enum view view = 0; view < VIEW_COUNT; view++) {
		if (view == frame->choices->view && !frame->choices->help) {
			x = area_printf(line, x, 0, INK_BADGE, " %d %s ", view + 1, views[view].tab);
		} else if (line.width >= needed + 1) {
			x = area_printf(line, x, 0, INK_KEY, " %d", view + 1);
			x = area_printf(line, x, 0, INK_DIM, " %s", views[view].tab);
		} else if (line.width > needed_short + 1) {
			x = area_printf(line, x, 0, INK_KEY, " %d", view + 1);
			x = area_printf(line, x, 0, INK_DIM, " %s", views[view].short_tab);
		} else if (line.width >= 28) {
			x = area_printf(line, x, 0, INK_KEY, " %d", view + 1);
		}
		x += view + 1 == frame->choices->view && line.width >= 29;
	}
}

static void draw_header(const struct frame *frame, struct area line)
{
	const struct model *model = frame->model;
	const struct choices *choices = frame->choices;
	double time = choices->motion == MOTION_PAST ? choices->time : frame->cache->now;
	bool fraction = model->interval < 1 && choices->step < 1;

	line.width--;
	area_take_word(
		&line, choices->motion == MOTION_LIVE ? INK_TEXT : INK_WARN,
		(line.width >= 150 ? when_format : when_format_clock)(time > 0 ? time : NAN, fraction).text);
	if (model->simulated)
		area_take_word(&line, INK_ALERT, " SIMULATED ");
	else if (model->replay)
		area_take_word(&line, INK_BADGE, model->from_daemon ? " PAST " : " REPLAY ");
	draw_tabs(frame, line);
}

static void draw_state(const struct frame *frame, struct area line)
{
	const struct model *model = frame->model;
	const struct choices *choices = frame->choices;
	char text[64];

	line.width--;
	if (!model->connected)
		area_take_word(&line, INK_ALERT, " RECONNECTING ");
	else if (choices->motion != MOTION_LIVE)
		area_take_word(&line, INK_ALERT, choices->motion == MOTION_PAST ? " HISTORY " : " FROZEN ");
	else if (model->ended)
		area_take_word(&line, INK_ALERT, " END ");
	snprintf(text, sizeof(text), "%s steps", units_format(frame->cache->step, UNITS_SECONDS).text);
	if (line.width >= 100 || frame->cache->step != model->interval)
		area_take_word(&line, INK_DIM, text);
	if (*model->problem)
		area_text(line, 1, 0, INK_BAD, model->problem);
	else
		bottleneck_line_draw(frame, line);
}

static void draw_tier(const struct frame *frame, struct area *line)
{
	const char *tier = field_string(frame->model->hello, "tier", "no");
	char text[128];

	if (strcmp(tier, "public") != 0 || frame->model->replay ||
	    field_is_true(frame->model->hello, "container"))
		snprintf(text, sizeof(text), "%.16s tier", tier);
	else if (line->width >= 120)
		snprintf(text, sizeof(text), "public tier: join group %.32s for more",
		         field_string(frame->model->hello, "monitor_group", "hwmond-monitor"));
	else
		snprintf(text, sizeof(text), "public tier%s", line->width >= 60 ? ": F1 for more" : "");
	line->width--;
	area_take_word(line, INK_DIM, text);
}

static void draw_hints(const struct frame *frame, struct area line)
{
	enum {
		ALL = ~0u,
		LISTS = 1 << VIEW_OVERVIEW | 1 << VIEW_TASKS
	};
	static const struct {
		const char *key, *action;
		unsigned views;
	} hints[] = {
		{ "F1", "help", ALL },
		{ "q", "quit", ALL },
		{ "m", "metric", 1 << VIEW_CPUS },
		{ "g", "next GPU", 1 << VIEW_GPU },
		{ "Enter", "open", 1 << VIEW_WORKLOADS },
		{ "Esc", "back", 1 << VIEW_WORKLOADS },
		{ "Enter", "go there", 1 << VIEW_FINDINGS },
		{ "Space", "freeze", ALL },
		{ "◀▶", "history", ALL },
		{ "+-", "zoom", ALL },
		{ "▲▼", "scroll", 1 << VIEW_CPUS | 1 << VIEW_PLATFORM | 1 << VIEW_GPU },
		{ "/", "filter", LISTS | 1 << VIEW_SCHED | 1 << VIEW_WORKLOADS },
		{ "F6", "sort", LISTS | 1 << VIEW_WORKLOADS },
		{ "H", "threads", LISTS },
		{ "c", "cgroups", LISTS },
		{ "t", "tree", LISTS },
		{ "k", "signal", LISTS },
	};
	int x = 1;

	for (size_t i = 0; i < ARRAY_SIZE(hints); i++) {
		bool resume = frame->choices->motion != MOTION_LIVE && strcmp(hints[i].key, "Space") == 0;

		if (!(hints[i].views & 1u << frame->choices->view))
			continue;
		if (x + canvas_text_width(line.canvas, hints[i].key) + (int)strlen(hints[i].action) >=
		    line.width)
			break;
		x = area_text(line, x, 0, INK_KEY, hints[i].key);
		x = area_text(line, x + 1, 0, INK_DIM, resume ? "resume" : hints[i].action) + 2;
	}
}

static void draw_footer(const struct frame *frame, struct area line)
{
	const struct choices *choices = frame->choices;
	int x;

	if (choices->prompt == PROMPT_FILTER) {
		x = area_text(line, area_text(line, 1, 0, INK_KEY, "Filter: "), 0, INK_TEXT, choices->filter);
		area_put(line, x, 0, INK_BADGE, ' ');
		area_text(line, x + 3, 0, INK_DIM, "Enter keeps it, Esc clears it");
	} else if (choices->prompt == PROMPT_SIGNAL) {
		x = area_printf(line, 1, 0, INK_WARN, "Signal %d? ", choices->target.pid);
		x = area_text(line, x, 0, INK_KEY, "t TERM, K KILL, Esc none ");
		area_text(line, x, 0, INK_TEXT, choices->target.name);
	} else if (*choices->notice) {
		area_text(line, 1, 0, INK_WARN, choices->notice);
	} else {
		draw_tier(frame, &line);
		draw_hints(frame, line);
	}
}

void layout_draw(struct canvas *canvas, const struct model *model, struct choices *choices)
{
	const struct series_cache *cache = model->cache;
	struct frame frame = { model, cache, choices, COLUMN_NOW, cache->newest };
	struct area area = canvas_clear(canvas);

	if (choices->motion == MOTION_PAST)
		frame.column = frame.last = cache_column_before(cache, choices->time);
	else if (cache->now > 0)
		frame.last = cache_column_before(cache, cache->now);
	choices->selected = (struct target){ 0 };
	*choices->selected_workload = '\0';
	draw_header(&frame, area_take_top(&area, 1));
	draw_footer(&frame, area_take_bottom(&area, 1));
	draw_state(&frame, area_take_top(&area, 1));
	(choices->help ? view_help : views[choices->view].draw)(&frame, area);
}
