#include "sources/oa/status.h"
#include "model/record.h"
#include "sources/oa/sleep_guard.h"

#include <stdarg.h>
#include <string.h>

#define DETAIL_MAX (STATE_TEXT_MAX - 32) /* the rest is for the number of GPUs that do not fit */

struct detail {
	char text[STATE_TEXT_MAX];
	size_t untold;
	const char *remedy;
	bool told_of_files; /* once is enough, and leaves room for the other GPUs */
};

PRINTF_LIKE(2, 3) static void say(struct detail *detail, const char *format, ...)
{
	size_t length = strlen(detail->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(detail->text + length, sizeof(detail->text) - length, format, arguments);
	va_end(arguments);
}

static void suggest(struct detail *detail, const char *remedy)
{
	if (!detail->remedy)
		detail->remedy = remedy;
}

static void describe_definitions(struct detail *detail, const struct oa_gpu *gpu)
{
	const struct oa_catalog *catalog = &gpu->catalog;

	if (catalog->refused) {
		say(detail, ", since the kernel refused the registers of %s, which may need a newer one",
		    catalog->refused->name);
	} else if (catalog->wanted[0] && strcmp(catalog->wanted, gpu->set->name) != 0) {
		say(detail, ", since it cannot run a set named %s", catalog->wanted);
		if (catalog->has_intel_sets)
			suggest(detail, "hwmonctl topology --json lists the sets for oa.set");
	}
	if (catalog->problem[0]) {
		say(detail, "; refused %s", catalog->problem);
		suggest(detail, OA_REMEDY_INSTALL);
	} else if (!catalog->has_intel_sets && gpu->chip->chipset && !detail->told_of_files) {
		detail->told_of_files = true;
		say(detail,
		    "; installing Intel's oa-%s.xml would add %scache and sampler counters, and more sets",
		    gpu->chip->chipset, gpu->chip->version < OA_XE2 ? "GPU memory traffic, " : "");
		suggest(detail, OA_REMEDY_INSTALL);
	}
}

static void describe(struct detail *detail, const struct oa_gpu *gpu)
{
	const struct oa_settings *settings = gpu->machine->context->settings;
	bool saves_battery = settings->mode == OA_MODE_AUTO && gpu->machine->has_battery;

	say(detail, "%s%s", detail->text[0] ? ". " : "", gpu->card.id);
	if (gpu->chip)
		say(detail, " (%s)", gpu->chip->name);
	if (!gpu->chip || (gpu->state != STATE_RUNNING && gpu->state != STATE_IDLE)) {
		say(detail, ": %s", gpu->trouble.text);
		suggest(detail, gpu->trouble.remedy);
		return;
	}
	if (gpu->state == STATE_RUNNING)
		say(detail, ": sampling");
	else if (settings->mode == OA_MODE_ALWAYS)
		say(detail, ": starting");
	else
		say(detail, ": waiting for %sa monitor to watch, with",
		    settings->mode == OA_MODE_AUTO && !saves_battery ? "GPU load or for " : "");
	say(detail, " the set %s", gpu->set->name);
	describe_definitions(detail, gpu);
	if (gpu->state == STATE_RUNNING && gpu->machine->files->sleep_lock < 0)
		say(detail,
		    "; the stream would stay open in a suspend, since /" OA_SLEEP_LOCK " cannot be opened");
	if (saves_battery)
		say(detail,
		    "; the machine has a battery, so oa.mode=auto samples only while someone watches");
}

static void describe_if_it_fits(struct detail *detail, const struct oa_gpu *gpu)
{
	size_t length = strlen(detail->text);

	describe(detail, gpu);
	if (length > 0 && strlen(detail->text) > DETAIL_MAX) {
		detail->text[length] = '\0';
		detail->untold++;
	}
}

/* The source runs if any GPU does. Otherwise its state is the one that most needs attention. */
static enum state overall_state(struct oa_gpu *const *gpus, size_t count)
{
	static const enum state order[] = { STATE_RUNNING, STATE_FAILED, STATE_DENIED, STATE_STALLED,
		                            STATE_BUSY,    STATE_RESET,  STATE_PAUSED, STATE_IDLE };

	for (size_t rank = 0; rank < ARRAY_SIZE(order); rank++)
		for (size_t i = 0; i < count; i++)
			if (gpus[i]->state == order[rank])
				return order[rank];
	return STATE_UNSUPPORTED;
}

void oa_status_publish(struct output *out, struct oa_gpu *const *gpus, size_t count)
{
	enum state state = overall_state(gpus, count);
	struct detail detail = { 0 };

	/* Those that explain the state come first, in case the text is cut. */
	for (size_t i = 0; i < count; i++)
		if (gpus[i]->state == state)
			describe_if_it_fits(&detail, gpus[i]);
	for (size_t i = 0; i < count; i++)
		if (gpus[i]->state != state)
			describe_if_it_fits(&detail, gpus[i]);
	if (detail.untold)
		say(&detail, ". And %zu more", detail.untold);
	output_state(out, state, detail.remedy, "%s", detail.text);
}

static void add_gpu(struct json_object *list, const struct oa_gpu *gpu)
{
	AUTO(json_object_put) struct json_object *entry = json_object_new_object();
	AUTO(json_object_put) struct json_object *oa = json_object_new_object();
	AUTO(json_object_put) struct json_object *sets = json_object_new_array();

	if (!entry || !oa || !sets)
		return;
	for (size_t i = 0; i < gpu->catalog.count; i++)
		json_object_array_add(sets, json_object_new_string(gpu->catalog.names[i]));
	if (gpu->set)
		json_object_object_add(oa, "set", json_object_new_string(gpu->set->name));
	json_object_object_add(oa, "sets", TAKE(sets));
	json_object_object_add(entry, "id", json_object_new_string(gpu->card.id));
	json_object_object_add(entry, "oa", TAKE(oa));
	json_object_array_add(list, TAKE(entry));
}

void oa_topology_publish(struct output *out, struct oa_gpu *const *gpus, size_t count)
{
	AUTO(json_object_put) struct json_object *part = json_object_new_object();
	AUTO(json_object_put) struct json_object *list = json_object_new_array();

	if (!part || !list)
		return;
	for (size_t i = 0; i < count; i++)
		if (gpus[i]->catalog.count > 0)
			add_gpu(list, gpus[i]);
	json_object_object_add(part, "gpus", TAKE(list));
	output_topology(out, part);
}
