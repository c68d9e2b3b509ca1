/* "What is this machine waiting for?" top and stat only present the answer. */
#pragma once

#include "analysis/rule.h"

#define AUTO_FINDINGS __attribute__((cleanup(findings_release)))

/* Runs every rule. Shortages come first. */
struct findings analysis_find(const struct evidence *evidence);

/* Adds the patterns of all that the rules read of the normal span to the parameter `metrics`. */
struct json_object *analysis_add_patterns(struct json_object *params);
