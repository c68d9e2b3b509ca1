#include "sources/registry.h"

#include <string.h>

extern const struct source source_system __attribute__((weak)), source_sched __attribute__((weak)),
	source_tasks __attribute__((weak)), source_core __attribute__((weak)),
	source_uncore __attribute__((weak)), source_power __attribute__((weak)),
	source_gpu __attribute__((weak)), source_oa __attribute__((weak));
extern const struct role role_system __attribute__((weak)), role_sched __attribute__((weak)),
	role_counters __attribute__((weak)), role_gpu __attribute__((weak)), role_nvml __attribute__((weak)),
	role_oa __attribute__((weak));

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
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (sources[i] && index-- == 0)
			return sources[i];
	return NULL;
}

const struct role *registry_role(size_t index)
{
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (roles[i] && index-- == 0)
			return roles[i];
	return NULL;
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
