#include "sources/registry.h"

#include <string.h>

extern const struct source source_system, source_sched, source_tasks, source_core, source_uncore,
	source_power, source_gpu, source_oa;
extern const struct role role_system, role_sched, role_counters, role_gpu, role_nvml, role_oa;

static const struct source *const sources[] = {
	&source_system, &source_sched, &source_tasks, &source_core,   &source_uncore,
	&source_power,  &source_gpu,   &source_oa,    &source_daemon,
};

static const struct role *const roles[] = {
	&role_system, &role_sched, &role_counters, &role_gpu, &role_nvml, &role_oa,
};

_Static_assert(ARRAY_SIZE(sources) <= SOURCES_MAX && ARRAY_SIZE(roles) <= ROLES_MAX, "raise the bounds");

const struct source *registry_source(size_t index)
{
	return index < ARRAY_SIZE(sources) ? sources[index] : NULL;
}

const struct role *registry_role(size_t index)
{
	return index < ARRAY_SIZE(roles) ? roles[index] : NULL;
}

int registry_source_index(const struct source *source)
{
	return source ? registry_source_named(source->name) : -1;
}

int registry_source_named(const char *name)
{
	for (int i = 0; registry_source(i); i++)
		if (strcmp(registry_source(i)->name, name) == 0)
			return i;
	return -1;
}
