/* Looking things up in the `topology` and `status` replies. */
#pragma once

#include "analysis/series_cache.h"

/* For lists on the stack. Each lies above the daemon's own bound, or above any machine. */
#define SOCKETS_MAX 256
#define GPUS_MAX 1024
#define PARTS_MAX 256 /* channels, links or stacks of one socket */

/* The item of topology[list] whose `key` is the string `value`, or NULL. */
struct json_object *machine_find(struct json_object *topology, const char *list, const char *key,
                                 const char *value);
struct json_object *machine_part(struct json_object *topology, const char *list, const char *socket,
                                 const char *part);

/* One list of what all caps leave out. The caller owns it. */
struct json_object *machine_left_out(struct json_object *status);

/*
 * The machine's traffic in one direction. It leaves out the loopback, and interfaces such as bonds and
 * tunnels whose traffic another one counts too.
 */
struct reading machine_network_total(const struct series_cache *cache, struct json_object *topology,
                                     const char *direction, int64_t column);
