/* Every source and role. Positions are the same in all of the daemon's processes, so records carry them. */
#pragma once

#include "sources/sampler.h"

enum {
#define SOURCE(name) SOURCE_POSITION_##name,
#define ROLE(name)
#include "sources/list.h"
	SOURCE_DAEMON,
	SOURCES_MAX,
};

enum {
#define SOURCE(name)
#define ROLE(name) ROLE_POSITION_##name,
#include "sources/list.h"
	ROLES_MAX,
};

_Static_assert(SOURCES_MAX <= 32 && ROLES_MAX <= 32, "sets of sources and of roles are 32-bit masks");

/* Both return NULL past the end. */
const struct source *registry_source(size_t index);
const struct role *registry_role(size_t index);

/* Both return -1 if there is no such source. */
int registry_source_index(const struct source *source);
int registry_source_named(const char *name);

/* The daemon's own metrics, which the server emits. It has no role, and no section in the settings. */
extern const struct source source_daemon;
