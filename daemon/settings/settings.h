/* The daemon's settings: what they are, and how they are read. */
#pragma once

#include "sources/registry.h"

#include <limits.h>
#include <stdalign.h>
#include <sys/types.h>

enum tier {
	TIER_PUBLIC,
	TIER_MONITOR,
	TIER_ADMIN,
	TIER_COUNT,
};

extern const char *const tier_names[TIER_COUNT + 1];

#define SOCKET_PATH_MAX 108

/* All but the sources' own. Durations are in milliseconds. */
struct general_settings {
	int64_t period_ms;

	bool public_open;
	int64_t public_step_ms, sensitive_step_ms, monitor_step_ms;
	char monitor_group[64];
	gid_t monitor_gid; /* filled in by the supervisor; (gid_t)-1 if there is no such group */
	char container_socket[SOCKET_PATH_MAX];
	int container_tier;

	char history_directory[1024];
	int64_t history_memory_bytes;
	int64_t keep_seconds_ms, keep_tens_ms, keep_minutes_ms;

	bool enabled[SOURCES_MAX];
};

struct settings {
	struct general_settings general;
	alignas(8) unsigned char sources[SOURCES_MAX][SOURCE_SETTINGS_MAX];
};

#define SECTION_KEYS_MAX 24

struct settings_section {
	const char *name;
	const char *help;
	struct setting keys[SECTION_KEYS_MAX]; /* with offsets into struct settings */
	size_t key_count;
};

/* Describes one section; false past the last. */
bool settings_section(size_t index, struct settings_section *ret);

/* Where the settings come from, in rising order of rank. */
struct settings_origin {
	bool as_service;             /* changes the default of access.container_socket */
	const char *state_directory; /* the default of history.directory, or NULL */
	const char *path;            /* NULL for the usual file, which may be missing. PATH.d follows it */
	char *const *overrides;      /* "SECTION.KEY=VALUE" */
	size_t override_count;
};

struct settings_problem {
	char text[PATH_MAX + 600];
};

/* On failure, `problem` names the file, the line and the nearest valid choice, and *ret is of no use. */
int settings_load(const struct settings_origin *origin, struct settings *ret,
                  struct settings_problem *problem);

/* The steps of settings_load(). `name` is what messages call the text. */
void settings_set_defaults(struct settings *settings);
int settings_parse(struct settings *settings, const char *name, const char *text, size_t size,
                   struct settings_problem *problem);
