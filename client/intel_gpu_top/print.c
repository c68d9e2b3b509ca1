#include "intel_gpu_top/print.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/report.h"
#include "common/json/write.h"

#define HEADER_EVERY 18 /* rows, on a terminal */
#define CLIENTS_MAX 24  /* keeps a sample below the 1000 lines that netdata reads */
#define GPU_GROUPS_MAX 5

struct item {
	const char *key, *heading;
	int width, precision;
	struct igt_mean mean;
};

/* An object in JSON, and a run of columns in a table. */
struct group {
	char key[32], heading[16];
	const char *unit;
	struct item items[IGT_ENGINE_FIGURE_COUNT];
	size_t count;
};

struct groups {
	size_t first_engine, count;
	struct group items[GPU_GROUPS_MAX + IGT_ENGINES_MAX];
	unsigned engines_in_class[IGT_CLASS_COUNT];
};

struct igt_text igt_ascii(const char *text)
{
	struct igt_text result = { "" };

	for (size_t i = 0; text[i] && i < sizeof(result.text) - 1; i++)
		result.text[i] = text[i] >= ' ' && text[i] <= '~' && !strchr("\"\\", text[i]) ? text[i] : '?';
	return result;
}

static void add_gpu_groups(struct groups *groups, const struct igt_mean *figures)
{
	const struct group all[GPU_GROUPS_MAX] = {
		{ "frequency",
		  "Freq MHz",
		  "MHz",
		  { { "requested", "req", 4, 0, figures[IGT_REQUESTED_MHZ] },
		    { "actual", "act", 4, 0, figures[IGT_ACTUAL_MHZ] } } },
		{ "interrupts", "IRQ", "irq/s", { { "count", "/s", 8, 0, figures[IGT_INTERRUPTS] } } },
		{ "rc6", "RC6", "%", { { "value", "%", 3, 0, figures[IGT_RC6_PERCENT] } } },
		{ "power",
		  "Power W",
		  "W",
		  { { "GPU", "gpu", 5, 2, figures[IGT_GPU_WATTS] },
		    { "Package", "pkg", 5, 2, figures[IGT_PACKAGE_WATTS] } } },
		{ "imc-bandwidth",
		  "IMC MiB/s",
		  "MiB/s",
		  { { "reads", "rd", 6, 0, figures[IGT_READ_MIB] },
		    { "writes", "wr", 6, 0, figures[IGT_WRITTEN_MIB] } } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		struct group group = all[i];

		for (size_t k = 0; k < ARRAY_SIZE(group.items); k++)
			if (all[i].items[k].mean.exists)
				group.items[group.count++] = all[i].items[k];
		if (group.count > 0)
			groups->items[groups->count++] = group;
	}
	groups->first_engine = groups->count;
}

/* Readers count on three columns for each engine, so all three exist even where xe has only the first. */
static void add_engine(struct groups *groups, const struct igt_engine *engine, bool physical)
{
	const struct igt_class *class = &igt_classes[engine->class];
	unsigned instance = groups->engines_in_class[engine->class]++;
	struct group *group;

	if (physical || instance == 0) {
		char suffix[8] = "";

		if (physical)
			snprintf(suffix, sizeof(suffix), "/%u", instance % IGT_ENGINES_MAX);
		group = &groups->items[groups->count++];
		*group = (struct group){
			.unit = "%",
			.count = IGT_ENGINE_FIGURE_COUNT,
			.items = { { "busy", "%", 7, 2 }, { "sema", "se", 3, 0 }, { "wait", "wa", 3, 0 } },
		};
		snprintf(group->key, sizeof(group->key), "%s%s", class->name, suffix);
		snprintf(group->heading, sizeof(group->heading), "%s%s", class->short_name, suffix);
	}
	group = &groups->items[groups->count - 1];
	for (size_t i = 0; i < IGT_ENGINE_FIGURE_COUNT; i++) {
		group->items[i].mean.sum += engine->figures[i].sum;
		group->items[i].mean.count += engine->figures[i].count;
	}
}

static void print_text_header(FILE *out, const struct groups *groups)
{
	for (const struct group *group = groups->items; group < groups->items + groups->count; group++) {
		int width = -1;

		for (const struct item *item = group->items; item < group->items + group->count; item++)
			width += item->width + 1;
		fprintf(out, "%*s ", width, group->heading);
	}
	fputc('\n', out);
	for (const struct group *group = groups->items; group < groups->items + groups->count; group++)
		for (const struct item *item = group->items; item < group->items + group->count; item++)
			fprintf(out, "%*s ", item->width, item->heading);
	fputc('\n', out);
}

static void print_text_row(FILE *out, const struct groups *groups)
{
	for (const struct group *group = groups->items; group < groups->items + groups->count; group++) {
		for (const struct item *item = group->items; item < group->items + group->count; item++) {
			if (item->mean.count)
				fprintf(out, "%*.*f ", item->width, item->precision,
				        igt_mean_value(&item->mean));
			else
				fprintf(out, "%*s ", item->width, "-");
		}
	}
	fputc('\n', out);
}

static void print_csv_line(FILE *out, const struct groups *groups, bool header)
{
	const char *separator = "";

	for (const struct group *group = groups->items; group < groups->items + groups->count; group++) {
		for (const struct item *item = group->items; item < group->items + group->count; item++) {
			fputs(separator, out);
			separator = ",";
			if (header)
				fprintf(out, "%s %s", group->heading, item->heading);
			else if (item->mean.count)
				fprintf(out, "%f", igt_mean_value(&item->mean));
		}
	}
	fputc('\n', out);
}

static void print_table(struct igt_printer *printer, const struct groups *groups)
{
	uint64_t columns = 1;
	bool header;

	for (const struct group *group = groups->items; group < groups->items + groups->count; group++)
		for (const struct item *item = group->items; item < group->items + group->count; item++)
			columns = columns * 131 + (unsigned char)item->heading[0] +
			          (unsigned char)group->heading[1];
	header = columns != printer->columns;
	printer->columns = columns;

	if (printer->format == IGT_CSV) {
		if (header)
			print_csv_line(printer->out, groups, true);
		print_csv_line(printer->out, groups, false);
		return;
	}
	if (header || (printer->samples % HEADER_EVERY == 0 && isatty(fileno(printer->out))))
		print_text_header(printer->out, groups);
	print_text_row(printer->out, groups);
}

/* A client's figures are strings. */
static void write_quoted(struct json_out *json, const char *key, double value, int decimals)
{
	char text[DBL_MAX_10_EXP + 16];

	snprintf(text, sizeof(text), "%.*f", decimals, value);
	json_string(json, key, text);
}

static void write_group(struct json_out *json, const struct group *group)
{
	if (!group->items[0].mean.count && !group->items[group->count - 1].mean.count)
		return;
	json_open(json, group->key, '{');
	for (const struct item *item = group->items; item < group->items + group->count; item++)
		if (item->mean.count)
			json_padded(json, item->key, igt_mean_value(&item->mean), 6);
	json_string(json, "unit", group->unit);
	json_close(json, '}');
}

static void write_client_memory(struct json_out *json, double bytes, bool integrated)
{
	json_open(json, "memory", '{');
	json_open(json, integrated ? "system" : "local", '{');
	write_quoted(json, "resident", bytes, 0);
	json_close(json, '}');
	json_close(json, '}');
}

/* A client's load is the sum over the engines of a class, and so can pass 100. */
static void write_client_engines(struct json_out *json, struct json_object *engines,
                                 const struct groups *groups)
{
	json_open(json, "engine-classes", '{');
	for (size_t i = 0; i < IGT_CLASS_COUNT; i++) {
		double ratio = field_number(engines, igt_classes[i].label);

		if (isnan(ratio))
			continue;
		json_open(json, igt_classes[i].name, '{');
		write_quoted(json, "busy", fmin(ratio, 1) * 100 * (groups->engines_in_class[i] ?: 1), 6);
		json_string(json, "unit", "%");
		json_close(json, '}');
	}
	json_close(json, '}');
}

static struct json_object *use_of_gpu(struct json_object *task, struct json_object *gpu)
{
	struct json_object *uses = field_array(task, "gpus");

	for (size_t i = 0; i < field_count(uses); i++)
		if (strcmp(field_string(field_at(uses, i), "gpu", ""), field_string(gpu, "id", "")) == 0)
			return field_at(uses, i);
	return NULL;
}

static void write_clients(struct json_out *json, const struct igt_sample *sample, const struct groups *groups,
                          bool with_memory)
{
	json_open(json, "clients", '{');
	for (size_t i = 0, count = 0; i < field_count(sample->tasks) && count < CLIENTS_MAX; i++) {
		struct json_object *task = field_at(sample->tasks, i), *use = use_of_gpu(task, sample->gpu);
		char pid[24];

		if (!use)
			continue;
		snprintf(pid, sizeof(pid), "%" PRId64, field_integer(task, "pid", 0));
		json_open(json, pid, '{');
		json_string(json, "name", igt_ascii(field_string(task, "name", "")).text);
		json_string(json, "pid", pid);
		if (with_memory && !isnan(field_number(use, "memory_bytes")))
			write_client_memory(json, field_number(use, "memory_bytes"),
			                    field_is_true(sample->gpu, "integrated"));
		write_client_engines(json, field_object(use, "engines"), groups);
		json_close(json, '}');
		count++;
	}
	json_close(json, '}');
}

static void print_json(const struct igt_printer *printer, const struct igt_sample *sample,
                       const struct groups *groups)
{
	struct json_out json = { .indented = true };

	fputs(printer->samples ? ",\n" : printer->array ? "[\n\n" : "\n", printer->out);
	json_open(&json, NULL, '{');
	json_open(&json, "period", '{');
	json_padded(&json, "duration", sample->duration_ms, 6);
	json_string(&json, "unit", "ms");
	json_close(&json, '}');
	for (size_t i = 0; i < groups->first_engine; i++)
		write_group(&json, &groups->items[i]);
	json_open(&json, "engines", '{');
	for (size_t i = groups->first_engine; i < groups->count; i++)
		write_group(&json, &groups->items[i]);
	json_close(&json, '}');
	write_clients(&json, sample, groups, printer->array);
	json_close(&json, '}');
	if (!json_flush(&json, printer->out))
		report_out_of_memory();
	json_out_free(&json);
}

void igt_print_sample(struct igt_printer *printer, const struct igt_sample *sample)
{
	struct groups groups = { 0 };

	add_gpu_groups(&groups, sample->window->figures);
	for (size_t i = 0; i < sample->window->engine_count; i++)
		add_engine(&groups, &sample->window->engines[i], printer->physical);
	if (printer->format == IGT_JSON)
		print_json(printer, sample, &groups);
	else
		print_table(printer, &groups);
	printer->samples++;
}

void igt_print_end(struct igt_printer *printer)
{
	if (printer->format == IGT_JSON && printer->samples > 0)
		fputs(printer->array ? "\n]\n" : "\n", printer->out);
}
