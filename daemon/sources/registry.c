#include "sources/registry.h"

#include <string.h>

#define SOURCE(name) extern const struct source source_##name;
#define ROLE(name) extern const struct role role_##name;
#include "sources/list.h"

static const struct source *const sources[SOURCES_MAX] = {
#define SOURCE(name) &source_##name,
#define ROLE(name)
#include "sources/list.h"
	&source_daemon,
};

static const struct role *const roles[ROLES_MAX] = {
#define SOURCE(name)
#define ROLE(name) &role_##name,
#include "sources/list.h"
};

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
