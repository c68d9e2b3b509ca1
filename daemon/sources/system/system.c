#include "base/file.h"
#include "sources/system/collector.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

/* Counters come first, so that a slow sensor cannot shift their interval. */
static const struct collector *const collectors[] = {
	&collector_cpu,    &collector_disks, &collector_network,   &collector_pressure,
	&collector_memory, &collector_numa,  &collector_frequency, &collector_temperatures,
};

struct system {
	struct collector_context context;
	struct cpu_topology *topology;
	void *states[ARRAY_SIZE(collectors)];
};

bool collector_ignores(const char *patterns, const char *name)
{
	char pattern[SYSTEM_PATTERNS_MAX];

	for (size_t length; *(patterns += strspn(patterns, " ,")); patterns += length) {
		length = strcspn(patterns, " ,");
		/* With thousands of interfaces, most patterns are ruled out by their first letter. */
		if (length >= sizeof(pattern) || (patterns[0] != name[0] && !strchr("*?[\\", patterns[0])))
			continue;
		*(char *)mempcpy(pattern, patterns, length) = '\0';
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}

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

static int system_open(const struct sampler_context *context, void **ret_state)
{
	struct system *system = calloc(1, sizeof(*system));
	char found[128] = "";

	if (!system || cpu_topology_read(context->root_fd, &system->topology) == -ENOMEM) {
		free(system);
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	}
	system->context = (struct collector_context){
		.root_fd = context->root_fd,
		.has_sysroot = context->sysroot[0] != '\0',
		.settings = context->settings,
		.topology = system->topology,
		.out = context->out,
	};
	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++) {
		size_t used = strlen(found);

		system->states[i] = collectors[i]->open(&system->context);
		if (system->states[i])
			snprintf(found + used, sizeof(found) - used, "%s%s", used ? ", " : "",
			         collectors[i]->name);
	}
	if (!found[0]) {
		system_close(system);
		return explain_emptiness(context);
	}
	output_state(context->out, STATE_RUNNING, NULL, "%s", found);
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
	return r;
}

/* Disks and interfaces are found in their tables at every tick, so their events are of no interest. */
static const struct sampler system_sampler = {
	.source = &source_system,
	.open = system_open,
	.sample = system_sample,
	.close = system_close,
	.subsystems = (const char *const[]){ "cpu", "node", "hwmon", NULL },
};

const struct role role_system = {
	.name = "system",
	.samplers = { &system_layout_sampler, &system_sampler },
	.prepare = system_layout_prepare,
};
