/* One port: its series, its incidents, and the lane that reads it. */
#pragma once

#include "sources/fabric/fabric.h"

struct port;

/* Reads nothing that asks the adapter. NULL if the port is gone, or memory is short. */
struct port *port_new(struct output *out, int device_fd, const char *device, int number);
void port_free(struct port *port);

/* A tick is these three, each for all ports before the next, so that the adapters answer side by side. */
void port_start(struct port *port, bool with_link);
void port_wait(struct port *port, int64_t start_ns, int64_t patience_ns);
void port_emit(struct port *port);

/* Whether port_describe() has something new. */
bool port_changed(const struct port *port);

/* Its entry in the topology's list `fabric`, or NULL. */
struct json_object *port_describe(struct port *port);

struct port_condition {
	const char *id; /* "mlx5_0/1" */
	bool active, stalled, saturated, gone;
};

struct port_condition port_condition(const struct port *port);
