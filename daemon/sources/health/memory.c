/* Memory errors, from EDAC. A controller's counts include its modules', so those are read only after a rise.
 */
#include "base/array.h"
#include "base/file.h"
#include "sources/health/watcher.h"

#include <fcntl.h>
#include <hwmond/utf8.h>
#include <string.h>
#include <sys/param.h>

#define CONTROLLERS "sys/devices/system/edac/mc"
#define MODULES_MAX 128 /* of one controller; the errors of others are reported as the controller's */

enum {
	CORRECTABLE,
	UNCORRECTABLE,
	CLASS_COUNT
};

static const struct {
	const char *name, *file, *detail;
	enum incident_severity severity;
} classes[CLASS_COUNT] = {
	{ "correctable", "ce_count", "corrected by ECC", SEVERITY_WARNING },
	{ "uncorrectable", "ue_count", "ECC could not correct it", SEVERITY_ERROR },
};

struct module {
	char folder[16];
	struct error_counter errors[CLASS_COUNT];
};

struct controller {
	char name[16];
	int series[CLASS_COUNT];
	enum state states[CLASS_COUNT];
	struct error_counter errors[CLASS_COUNT];
	struct module *modules;
	size_t module_count, module_capacity;
};

struct memory {
	struct controller *controllers;
	size_t count, capacity;
};

static void report(struct output *out, const char *device, size_t class, uint64_t count)
{
	incident_report(out,
	                (struct incident){ INCIDENT_MEMORY_ERROR, classes[class].severity, device, count },
	                "%s", classes[class].detail);
}

/* Reports up to `count` errors under their modules' names, and returns how many are left. */
static uint64_t blame_modules(struct output *out, struct controller *controller, int fd, size_t class,
                              uint64_t count)
{
	for (size_t i = 0; i < controller->module_count; i++) {
		struct module *module = &controller->modules[i];
		char label[96], device[LABEL_VALUE_MAX];
		uint64_t total, rise, own;

		if (file_read_u64(fd, &total, "%s/dimm_%s", module->folder, classes[class].file) < 0)
			continue;
		rise = error_counter_rise(&module->errors[class], total);
		own = MIN(rise, count);
		/* In a flood the module has counted on since its controller was read. That is for next time.
		 */
		module->errors[class].last -= rise - own;
		if (own == 0)
			continue;
		snprintf(device, sizeof(device), "%s/%s", controller->name,
		         file_read_text(fd, label, sizeof(label), "%s/dimm_label", module->folder) > 0
		                 ? label
		                 : module->folder);
		utf8_make_printable(device, strlen(device));
		report(out, device, class, own);
		count -= own;
	}
	return count;
}

static void read_controller(const struct watcher_context *context, struct controller *controller)
{
	AUTO_CLOSE int fd =
		file_open(context->root_fd, O_PATH | O_DIRECTORY, CONTROLLERS "/%s", controller->name);

	for (size_t i = 0; i < CLASS_COUNT; i++) {
		struct error_counter *errors = &controller->errors[i];
		uint64_t total;
		int r = fd < 0 ? fd : file_read_u64(fd, &total, "%s", classes[i].file);

		controller->states[i] = r == 0 ? STATE_RUNNING : r == -ENOENT ? STATE_ABSENT : STATE_FAILED;
		if (r == 0 && (!errors->known || total != errors->last))
			report(context->out, controller->name, i,
			       blame_modules(context->out, controller, fd, i,
			                     error_counter_rise(errors, total)));
	}
}

static int add_controller(struct memory *memory, const struct watcher_context *context, int number)
{
	AUTO(closedir) DIR *dir = file_list(context->root_fd, CONTROLLERS "/mc%d", number);
	struct controller *controller;

	if (ARRAY_RESERVE(memory->controllers, memory->capacity, memory->count + 1) < 0)
		return -ENOMEM;
	controller = memset(&memory->controllers[memory->count++], 0, sizeof(*controller));
	snprintf(controller->name, sizeof(controller->name), "mc%d", number);
	for (size_t i = 0; i < CLASS_COUNT; i++)
		controller->series[i] =
			output_series(context->out, &source_health.metrics[HEALTH_MEMORY_ERRORS],
		                      LABELS(controller->name, classes[i].name));
	FOREACH_DIRENT(entry, dir) {
		struct module *module;

		if ((parse_numbered_name(entry->d_name, "dimm") < 0 &&
		     parse_numbered_name(entry->d_name, "rank") < 0) ||
		    controller->module_count == MODULES_MAX)
			continue;
		if (ARRAY_RESERVE(controller->modules, controller->module_capacity,
		                  controller->module_count + 1) < 0)
			return -ENOMEM;
		module = memset(&controller->modules[controller->module_count++], 0, sizeof(*module));
		snprintf(module->folder, sizeof(module->folder), "%.15s", entry->d_name);
	}
	read_controller(context, controller);
	return 0;
}

static void memory_release(void *state)
{
	struct memory *memory = state;

	for (size_t i = 0; i < memory->count; i++)
		free(memory->controllers[i].modules);
	free(memory->controllers);
	*memory = (struct memory){ 0 };
}

static int memory_scan(void *state, const struct watcher_context *context)
{
	AUTO(closedir) DIR *dir = file_list(context->root_fd, CONTROLLERS);
	struct memory *memory = state;

	for (size_t i = 0; i < memory->count; i++) {
		read_controller(context, &memory->controllers[i]);
		for (size_t k = 0; k < CLASS_COUNT; k++)
			output_retire(context->out, memory->controllers[i].series[k]);
	}
	memory_release(memory);
	FOREACH_DIRENT(entry, dir) {
		int number = parse_numbered_name(entry->d_name, "mc");

		if (number >= 0 && add_controller(memory, context, number) < 0)
			return -ENOMEM;
	}
	return 0;
}

static size_t count_controllers(int root_fd)
{
	AUTO(closedir) DIR *dir = file_list(root_fd, CONTROLLERS);
	size_t count = 0;

	FOREACH_DIRENT(entry, dir)
		count += parse_numbered_name(entry->d_name, "mc") >= 0;
	return count;
}

static void memory_sample(void *state, const struct watcher_context *context, const struct tick *tick)
{
	struct memory *memory = state;

	/* The kernel sends no device event for a controller. */
	if (tick->whole_second && context->seconds % HEALTH_ROUND_SECONDS == 0 &&
	    count_controllers(context->root_fd) != memory->count)
		memory_scan(memory, context);
	for (size_t i = 0; i < memory->count; i++) {
		struct controller *controller = &memory->controllers[i];

		if (tick->whole_second)
			read_controller(context, controller);
		for (size_t k = 0; k < CLASS_COUNT; k++)
			if (controller->states[k] == STATE_RUNNING)
				output_gauge(context->out, controller->series[k],
				             (double)controller->errors[k].last);
			else
				output_missing(context->out, controller->series[k], controller->states[k]);
	}
}

static bool memory_shown(const void *state)
{
	return ((const struct memory *)state)->count > 0;
}

const struct watcher watcher_memory = { sizeof(struct memory),
	                                memory_scan,
	                                memory_sample,
	                                memory_release,
	                                { { "memory errors (EDAC)", memory_shown } } };
