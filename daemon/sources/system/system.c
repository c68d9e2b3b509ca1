#include "base/file.h"
#include "sources/system/collector.h"

#include <fcntl.h>
#include <string.h>

/* Counters come first, so that a slow sensor cannot shift their interval. */
static const struct collector *const collectors[] = {
	&collector_cpu,    &collector_disks, &collector_network,   &collector_pressure,     &collector_load,
	&collector_memory, &collector_numa,  &collector_frequency, &collector_temperatures,
};

struct system {
	struct collector_context context;
	struct cpu_topology *topology;
	struct cpuset excluded;
	void *states[ARRAY_SIZE(collectors)];
};

static void system_close(void *state)
{
	struct system *system = state;

	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++)
		if (system->states[i])
			collectors[i]->close(system->states[i]);
	cpu_topology_free(system->topology);
	free(system);
}

static int explain_emptiness(const struct sampler_context *context)
{
	AUTO_CLOSE int fd = file_open(context->root_fd, O_RDONLY, "proc/stat");
	const char *remedy = context->sysroot[0] ? "chmod -R a+rX on the sysroot" : NULL;

	if (fd == -EACCES)
		return output_fail(context->out, STATE_DENIED, remedy,
		                   "%s/proc is closed to unprivileged users", context->sysroot);
	return output_fail(context->out, STATE_ABSENT, NULL, "nothing to read in %s/proc or %s/sys",
	                   context->sysroot, context->sysroot);
}

/* Lists what is read, then the collectors' notes. Returns false if nothing is. */
static bool report_state(const struct system *system)
{
	char found[128] = "", notes[384] = "";

	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++) {
		size_t used = strlen(found), noted = strlen(notes);
		const char *note;

		if (!system->states[i])
			continue;
		snprintf(found + used, sizeof(found) - used, "%s%s", used ? ", " : "", collectors[i]->name);
		note = collectors[i]->note ? collectors[i]->note(system->states[i]) : NULL;
		if (note)
			snprintf(notes + noted, sizeof(notes) - noted, "; %s", note);
	}
	if (found[0])
		output_state(system->context.out, STATE_RUNNING, NULL, "%s%s", found, notes);
	return found[0];
}

static int system_open(const struct sampler_context *context, void **ret_state)
{
	const struct system_settings *settings = context->settings;
	struct system_shared *shared = context->shared;
	struct system *system = calloc(1, sizeof(*system));

	if (!system ||
	    cpu_topology_update(context->root_fd, shared->topology, &system->topology) == -ENOMEM) {
		free(system);
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	}
	isolation_excluded(context->isolated, settings->exclude_cpus, &system->excluded);
	system->context = (struct collector_context){
		.root_fd = context->root_fd,
		.has_sysroot = context->sysroot[0] != '\0',
		.settings = settings,
		.topology = system->topology,
		.excluded = &system->excluded,
		.link_speeds = &shared->link_speeds,
		.out = context->out,
	};
	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++)
		system->states[i] = collectors[i]->open(&system->context);
	if (!report_state(system)) {
		system_close(system);
		return explain_emptiness(context);
	}
	*ret_state = system;
	return 0;
}

static int system_sample(void *state, const struct tick *tick)
{
	struct system *system = state;
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++)
		if (system->states[i] && collectors[i]->sample(system->states[i], tick) == -ESTALE)
			r = -ESTALE;
	if (tick->whole_second)
		report_state(system);
	return r;
}

/* Disks and interfaces are found in their tables at every tick, so their events are of no interest. */
const struct sampler system_sampler = {
	.source = &source_system,
	.open = system_open,
	.sample = system_sample,
	.close = system_close,
	.spares_cpus = true,
	.subsystems = (const char *const[]){ "cpu", "node", "hwmon", "thermal", NULL },
};
