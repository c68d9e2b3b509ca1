#include "top/task_table.h"

#include "analysis/party.h"
#include "top/task_list.h"

#define NAME_WIDTH 16
#define COLUMNS_MAX 24

enum shape {
	SHAPE_NUMBER,
	SHAPE_ID,
	SHAPE_PERCENT,
	SHAPE_METER,
	SHAPE_TEXT,
	SHAPE_PATH,
	SHAPE_USER,
	SHAPE_NAME,
	SHAPE_ENGINES,
	SHAPE_HOLDER,
};

enum {
	PID,
	TID,
	PROCESSES,
	USER,
	NAME,
	KIND,
	STATE,
	NICE,
	THREADS,
	CPU,
	CPU_METER,
	WAIT,
	THROTTLED,
	WAITED,
	LONGEST,
	WAITS,
	SWITCHES,
	PREEMPTED,
	RSS,
	MEMORY,
	MEMORY_LIMIT,
	MEMORY_STALL,
	KILLS,
	DISK_READ,
	DISK_WRITE,
	IO_STALL,
	DRAM,
	TIME,
	GPU,
	GPU_SUM,
	GPU_METER,
	GPU_MEMORY,
	ENGINES,
	AFFINITY,
	CPUS,
	WORKLOAD,
	CGROUP,
	HOLDER,
	END
};

/* In the order in which they are drawn. */
static const struct column {
	const char *title, *field;
	int width;
	enum shape shape;
} columns[END] = {
	[PID] = { "PID", "pid", 7, SHAPE_ID },
	[TID] = { "TID", "tid", 7, SHAPE_ID },
	[PROCESSES] = { "PROCS", "processes", 5, SHAPE_ID },
	[USER] = { "USER", "uid", 8, SHAPE_USER },
	[NAME] = { "NAME", "name", NAME_WIDTH, SHAPE_NAME },
	[KIND] = { "KIND", "kind", 9, SHAPE_TEXT },
	[STATE] = { "S", "state", 1, SHAPE_TEXT },
	[NICE] = { "NI", "nice", 3, SHAPE_ID },
	[THREADS] = { "THR", "threads", 4, SHAPE_ID },
	[CPU] = { "CPU%", "cpu_seconds_per_second", 6, SHAPE_PERCENT },
	[CPU_METER] = { "", "cpu_seconds_per_second", 10, SHAPE_METER },
	[WAIT] = { "WAIT%", "wait_seconds_per_second", 6, SHAPE_PERCENT },
	[THROTTLED] = { "QUOTA%", "throttled_seconds_per_second", 7, SHAPE_PERCENT },
	[WAITED] = { "WAITED", "wait_seconds", 8, SHAPE_NUMBER },
	[LONGEST] = { "LONGEST", "longest_seconds", 8, SHAPE_NUMBER },
	[WAITS] = { "TIMES", "count", 6, SHAPE_NUMBER },
	[SWITCHES] = { "SWITCH", "switches_per_second", 8, SHAPE_NUMBER },
	[PREEMPTED] = { "PREEMPT", "preempted_per_second", 8, SHAPE_NUMBER },
	[RSS] = { "RSS", "rss_bytes", 9, SHAPE_NUMBER },
	[MEMORY] = { "MEMORY", "memory_bytes", 9, SHAPE_NUMBER },
	[MEMORY_LIMIT] = { "LIMIT", "memory_limit_bytes", 9, SHAPE_NUMBER },
	[MEMORY_STALL] = { "MEMSTALL%", "memory_stall_ratio", 9, SHAPE_PERCENT },
	[KILLS] = { "OOM", "oom_kills", 3, SHAPE_NUMBER },
	[DISK_READ] = { "READ", "disk_read_bytes_per_second", 9, SHAPE_NUMBER },
	[DISK_WRITE] = { "WRITE", "disk_write_bytes_per_second", 9, SHAPE_NUMBER },
	[IO_STALL] = { "IOSTALL%", "io_stall_ratio", 8, SHAPE_PERCENT },
	[DRAM] = { "DRAM", "dram_bytes_per_second", 10, SHAPE_NUMBER },
	[TIME] = { "TIME", "cpu_seconds", 8, SHAPE_NUMBER },
	[GPU] = { "GPU%", "gpu_busy_ratio", 5, SHAPE_PERCENT },
	[GPU_SUM] = { "GPU%", "gpu_seconds_per_second", 5, SHAPE_PERCENT },
	[GPU_METER] = { "", "gpu_busy_ratio", 10, SHAPE_METER },
	[GPU_MEMORY] = { "GPU MEM", "gpu_memory_bytes", 9, SHAPE_NUMBER },
	[ENGINES] = { "ENGINES", "gpus", 24, SHAPE_ENGINES },
	[AFFINITY] = { "AFFINITY", "affinity", 13, SHAPE_TEXT },
	[CPUS] = { "RAN ON", "cpus", 12, SHAPE_TEXT },
	[WORKLOAD] = { "WORKLOAD", "workload", 20, SHAPE_TEXT },
	[CGROUP] = { "CGROUP", "cgroup", 24, SHAPE_PATH },
	[HOLDER] = { "BEHIND", "cause", 14, SHAPE_HOLDER },
};

/* The columns of each layout, the most needed first. */
static const struct layout {
	const char *title;
	enum ink hue;
	int wanted[COLUMNS_MAX + 1];
} layouts[] = {
	[TASKS_GENERAL] = { NULL, HUE_CPU, { CPU,       TID,  PID,       PROCESSES,  RSS,      WAIT,
	                                     USER,      GPU,  SWITCHES,  STATE,      THREADS,  PREEMPTED,
	                                     CPU_METER, TIME, CGROUP,    NICE,       WORKLOAD, GPU_MEMORY,
	                                     AFFINITY,  CPUS, DISK_READ, DISK_WRITE, END } },
	[TASKS_WORKLOADS] = { NULL,
	                      HUE_CPU,
	                      { CPU, WAIT, MEMORY, THROTTLED, KIND, IO_STALL, GPU_SUM, DISK_WRITE, DISK_READ,
	                        MEMORY_STALL, MEMORY_LIMIT, PROCESSES, USER, KILLS, DRAM, GPU_MEMORY,
	                        CPU_METER, END } },
	[TASKS_WAITS] = { "Waits for a CPU", HUE_SCHED, { WAITED, HOLDER, PID, LONGEST, WAITS, END } },
	[TASKS_WAITING] = { "Who waits",
	                    HUE_SCHED,
	                    { WAIT, TID, CPU, AFFINITY, CPUS, PID, USER, SWITCHES, END } },
	[TASKS_PREEMPTED] = { "Who is preempted",
	                      HUE_SCHED,
	                      { PREEMPTED, TID, CPU, AFFINITY, CPUS, PID, USER, SWITCHES, END } },
	[TASKS_GPU] = { "Processes",
	                HUE_GPU,
	                { GPU, PID, GPU_MEMORY, CPU, USER, ENGINES, GPU_METER, RSS, END } },
};

struct table {
	const struct frame *frame;
	const struct task_list *list;
	struct task_query query;
	int widths[END]; /* 0 for a column that is not shown */
	double most_cpu;
};

static bool any_row_has(const struct task_list *list, const char *field)
{
	for (int i = 0; i < list->count; i++)
		if (field_get(list->rows[i].task, field))
			return true;
	return false;
}

static void offer(struct table *table, int index, int *room)
{
	if (!table->widths[index] && columns[index].width < *room &&
	    any_row_has(table->list, columns[index].field)) {
		table->widths[index] = columns[index].width;
		*room -= columns[index].width + 1;
	}
}

static void choose_columns(struct table *table, const struct layout *layout, int room)
{
	bool long_names = table->query.commands || table->query.rows == ROWS_CGROUPS ||
	                  table->query.rows == ROWS_TREE || table->query.rows == ROWS_WORKLOADS;

	table->widths[NAME] = long_names
	                              ? MAX(room / (table->query.rows == ROWS_WORKLOADS ? 6 : 3), NAME_WIDTH)
	                              : MIN(room / 3, NAME_WIDTH);
	room -= table->widths[NAME];
	for (int index = 0; index < END; index++)
		if (columns[index].shape != SHAPE_METER &&
		    strcmp(columns[index].field, task_query_sort_field(&table->query)) == 0)
			offer(table, index, &room);
	for (const int *index = layout->wanted; *index != END; index++)
		offer(table, *index, &room);
	/* What is left goes to text that can be long. */
	for (int index = END - 1; index >= ENGINES && !long_names; index--)
		if (table->widths[index]) {
			table->widths[index] += room;
			return;
		}
	table->widths[NAME] += room;
}

static void draw_engines(const struct table *table, struct area cell, struct json_object *gpus)
{
	int x = 0;

	for (size_t i = 0; i < field_count(gpus); i++) {
		struct json_object *use = field_at(gpus, i);

		if (!table->query.gpu || strcmp(field_string(use, "gpu", ""), table->query.gpu) != 0)
			continue;
		for (struct member engine = { 0 }; field_next(field_object(use, "engines"), &engine);)
			if (field_as_number(engine.value) >= 0.005)
				x = area_printf(cell, x, 0, INK_DIM, "%s %.0f%% ", engine.key,
				                100 * field_as_number(engine.value));
	}
}

static void draw_holder(struct area cell, struct json_object *wait)
{
	struct party holder = { row_text(wait, "by_workload"), .name = row_text(wait, "by_name"),
		                .pid = (pid_t)fmin(row_amount(wait, "by_pid"), INT32_MAX) };

	if (strcmp(field_string(wait, "cause", ""), "quota") == 0)
		area_text(cell, 0, 0, INK_WARN, "its CPU quota");
	else if (field_is_true(wait, "remainder"))
		area_text(cell, 0, 0, INK_DIM, "nobody in particular");
	else if (holder.pid && holder.pid == field_number(wait, "pid"))
		area_text(cell, 0, 0, INK_DIM, "its own threads");
	else if (holder.pid && !party_is_loose(&holder))
		area_printf(cell, area_text(cell, 0, 0, INK_TEXT, party_phrase(&holder).text), 0, INK_DIM,
		            " (pid %d)", holder.pid);
	else
		area_text(cell, 0, 0, INK_TEXT, party_phrase(&holder).text);
}

static void draw_name(struct area cell, int indent, struct json_object *task, bool command)
{
	int x = area_text(cell, indent, 0, INK_TEXT,
	                  (command ? row_text(task, "command_line") : NULL)
	                          ?: field_string(task, "name", ""));

	if (row_amount(task, "ended") > 0)
		area_printf(cell, x, 0, INK_DIM, " (%.0f ended)", row_amount(task, "ended"));
}

static void draw_number(struct area cell, const struct column *column, double value)
{
	int index = (int)(column - columns);
	bool percent = column->shape == SHAPE_PERCENT;
	enum ink ink = !(value > (percent ? 0.0005 : 0)) ? INK_DIM : INK_TEXT;
	struct short_text text = { "-" };

	if (!isnan(value) && percent)
		snprintf(text.text, sizeof(text.text), "%.*f", value < 9.995, fmin(100 * value, 1e9));
	else if (!isnan(value) && column->shape == SHAPE_ID)
		snprintf(text.text, sizeof(text.text), "%.0f", fmax(fmin(value, 1e12), -1e12));
	else
		text = units_format(value, units_of(column->field));
	if ((index == WAIT || index == THROTTLED || index == MEMORY_STALL || index == IO_STALL ||
	     index == KILLS) &&
	    value >= 0.1)
		ink = INK_WARN;
	area_text_right(cell, cell.width, 0, column->shape == SHAPE_ID ? INK_DIM : ink, text.text);
}

static void draw_cell(const struct table *table, struct area cell, int index, const struct task_row *row)
{
	const struct column *column = &columns[index];
	const char *text = field_string(row->task, column->field, "");
	double value = field_number(row->task, column->field);
	int indent = MIN(2 * row->depth, cell.width / 2);

	switch (column->shape) {
	case SHAPE_METER:
		if (value >= 0.05)
			draw_meter(cell, index == GPU_METER ? HUE_GPU : HUE_CPU,
			           index == GPU_METER ? value : value / table->most_cpu, 0);
		break;
	case SHAPE_TEXT:
		area_text(cell, 0, 0,
		          index != STATE ? INK_DIM
		          : *text == 'R' ? INK_GOOD
		          : *text == 'D' ? INK_BAD
		                         : INK_DIM,
		          text);
		break;
	case SHAPE_PATH:
		area_path(cell, 0, 0, INK_DIM, text);
		break;
	case SHAPE_USER:
		area_text(cell, 0, 0, INK_DIM, task_user(table->frame->model, row->task));
		break;
	case SHAPE_NAME:
		area_put(cell, indent - 2, 0, INK_FRAME, L'└');
		if (table->query.rows == ROWS_CGROUPS)
			area_path(cell, 0, 0, INK_TEXT, text);
		else
			draw_name(cell, indent, row->task, table->query.commands);
		break;
	case SHAPE_HOLDER:
		draw_holder(cell, row->task);
		break;
	case SHAPE_ENGINES:
		draw_engines(table, cell, field_array(row->task, column->field));
		break;
	default:
		draw_number(cell, column, value);
	}
}

/* Without a row, the titles. */
static void draw_row(const struct table *table, struct area line, const struct task_row *row)
{
	for (int index = 0; index < END; index++) {
		const struct column *column = &columns[index];
		bool sorted =
			*column->title && strcmp(column->field, task_query_sort_field(&table->query)) == 0;
		struct area cell = area_take_left(&line, table->widths[index]);
		char title[24];

		if (cell.width == 0)
			continue;
		area_take_left(&line, 1);
		if (index >= ENGINES)
			area_take_left(&cell, 1);
		if (row) {
			draw_cell(table, cell, index, row);
			continue;
		}
		snprintf(title, sizeof(title), "%s%s",
		         !sorted                ? ""
		         : table->query.reverse ? "▲"
		                                : "▼",
		         column->title);
		if (column->shape <= SHAPE_PERCENT)
			area_text_right(cell, cell.width, 0, sorted ? INK_KEY : INK_STRONG, title);
		else
			area_text(cell, 0, 0, sorted ? INK_KEY : INK_STRONG, title);
	}
}

static void follow_cursor(struct choices *choices, const struct task_list *list, int visible)
{
	struct json_object *task;

	choices->page = visible;
	choices->cursor = MAX(0, MIN(choices->cursor, list->count - 1));
	choices->scroll = MAX(MIN(choices->scroll, choices->cursor), choices->cursor - MAX(visible, 1) + 1);
	task = list->rows[choices->cursor].task;
	choices->selected.pid = (pid_t)MAX(0, MIN(field_integer(task, "pid", 0), INT32_MAX));
	snprintf(choices->selected.name, sizeof(choices->selected.name), "%s",
	         field_string(task, "name", ""));
	snprintf(choices->selected_workload, sizeof(choices->selected_workload), "%s",
	         field_string(task, "name", ""));
}

static void describe_list(const struct table *table, struct json_object *reply, char *text, size_t size)
{
	const struct task_query *query = &table->query;
	bool filtered = *query->filter || query->own_only || query->gpu || query->rows == ROWS_CGROUPS;
	int length = snprintf(text, size, "%lld",
	                      filtered ? table->list->count : (long long)field_integer(reply, "count", 0));

	if (query->rows == ROWS_WAITS)
		length = snprintf(text, size, "over %d s", WAITS_SECONDS);
	else if (query->workload)
		length += snprintf(text + length, size - length, " of %.64s", query->workload);
	if (query->pid)
		length += snprintf(text + length, size - length, " of process %d", query->pid);
	snprintf(text + length, size - length, "%s%s%s", query->own_only ? " of yours" : "",
	         *query->filter ? " matching " : "", query->filter);
}

static const char *why_empty(const struct model *model, struct json_object *reply,
                             const struct task_query *query)
{
	struct json_object *source = field_object(field_object(model->status, "sources"), "tasks");

	if (!reply)
		return model->tasks_problem;
	if (query->rows == ROWS_WORKLOADS || query->rows == ROWS_WAITS)
		return "None that you may see.";
	if (strcmp(field_string(model->hello, "tasks", ""), "none") == 0)
		return "This socket serves no processes.";
	if (strcmp(field_string(source, "state", "running"), "running") != 0)
		return field_string(source, "detail", "The source tasks is not running.");
	return query->gpu ? "No process that you can see uses this GPU." : "None.";
}

static void describe_others(const struct frame *frame, struct json_object *reply, char *text, size_t size)
{
	struct json_object *others = field_object(reply, "others");

	if (frame->choices->motion == MOTION_PAST)
		snprintf(text, size, "the history keeps each user's busiest processes");
	else if (field_is_true(frame->model->hello, "container"))
		snprintf(text, size, "this container's only");
	else if (strcmp(field_string(frame->model->hello, "tasks", ""), "own") == 0 && others &&
	         !frame->choices->everyone)
		snprintf(text, size, "yours only; all others: %s CPU, %s",
		         units_format(field_number(others, "cpu_seconds_per_second"), UNITS_RATIO).text,
		         units_format(field_number(others, "rss_bytes"), UNITS_BYTES).text);
}

static void draw_rows(struct table *table, struct area area, bool cursor)
{
	struct choices *choices = table->frame->choices;
	const struct task_list *list = table->list;

	for (int i = 0; i < list->count; i++)
		table->most_cpu = fmax(table->most_cpu, field_number(list->rows[i].task, columns[CPU].field));
	draw_row(table, area_take_top(&area, 1), NULL);
	if (cursor)
		follow_cursor(choices, list, area.height);
	for (int i = cursor ? choices->scroll : 0; i < list->count && area.height > 0; i++) {
		struct area line = area_take_top(&area, 1);

		draw_row(table, line, &list->rows[i]);
		if (cursor && i == choices->cursor && (i > 0 || choices->view != VIEW_OVERVIEW))
			area_recolour(line, INK_SELECTED);
	}
}

void task_table_draw(const struct frame *frame, struct area area, enum task_layout which, const char *gpu)
{
	static const char *const titles[] = { "Processes", "Threads", "Cgroups", "Process tree",
		                              "Workloads" };
	int index = which == TASKS_PREEMPTED || which == TASKS_WAITS;
	bool cursor = which == TASKS_GENERAL || which == TASKS_WORKLOADS;
	const struct layout *layout = &layouts[which];
	struct json_object *reply = frame->model->tasks[index];
	__attribute__((cleanup(task_list_release))) struct task_list list = { 0 };
	struct table table = { frame, &list, task_query_of(frame->choices, index, 1), .most_cpu = 1 };
	char headline[160] = "", note[160] = "";

	table.query.gpu = gpu;
	list = task_list_build(frame->model, reply, &table.query);
	if ((cursor || which == TASKS_WAITS) && reply)
		describe_list(&table, reply, headline, sizeof(headline));
	if (which != TASKS_WORKLOADS && which != TASKS_WAITS)
		describe_others(frame, reply, note, sizeof(note));
	if (area.height > 3)
		area = draw_box(area, layout->hue, layout->title ? layout->title : titles[table.query.rows],
		                headline, note);
	area = area_part(area, 0, 0, area.width - 1, area.height);
	choose_columns(&table, layout, area.width);
	if (list.count == 0)
		area_paragraph(area, 1, 0, INK_DIM, why_empty(frame->model, reply, &table.query));
	else
		draw_rows(&table, area, cursor);
}

void view_tasks(const struct frame *frame, struct area area)
{
	task_table_draw(frame, area, TASKS_GENERAL, NULL);
}
