#include "base/clock.h"
#include "base/file.h"
#include "sources/fabric/port.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#define ADAPTERS "sys/class/infiniband"
#define PATIENCE_MOST_MS 100 /* for the adapters' answers, in one tick */

struct fabric {
	struct output *out;
	struct port *ports[FABRIC_PORTS_MAX];
	size_t count, left_out;
};

static void fabric_close(void *state)
{
	struct fabric *fabric = state;

	for (size_t i = 0; i < fabric->count; i++)
		port_free(fabric->ports[i]);
	free(fabric);
}

static void add_adapter(struct fabric *fabric, int root_fd, const char *name)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_PATH | O_DIRECTORY, ADAPTERS "/%s", name);
	/* A virtual function shares its adapter's link, and there can be a hundred. */
	AUTO(closedir)
	DIR *ports = fd < 0 || file_exists(fd, "device/physfn") ? NULL : file_list(fd, "ports");

	FOREACH_DIRENT(entry, ports) {
		int number = parse_numbered_name(entry->d_name, "");

		if (number >= 0 && fabric->count == FABRIC_PORTS_MAX)
			fabric->left_out++;
		else if (number >= 0 &&
		         (fabric->ports[fabric->count] = port_new(fabric->out, fd, name, number)))
			fabric->count++;
	}
}

static int compare_ports(const void *a, const void *b)
{
	return strverscmp(port_condition(*(struct port *const *)a).id,
	                  port_condition(*(struct port *const *)b).id);
}

static void read_ports(struct fabric *fabric, bool with_links, int64_t patience_ms)
{
	int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);

	for (size_t i = 0; i < fabric->count; i++)
		port_start(fabric->ports[i], with_links);
	for (size_t i = 0; i < fabric->count; i++)
		port_wait(fabric->ports[i], start_ns, patience_ms * NS_PER_MS);
}

static void publish_topology(const struct fabric *fabric)
{
	AUTO(json_object_put) struct json_object *part = json_object_new_object();
	struct json_object *list = part ? json_object_new_array() : NULL;

	if (!list)
		return;
	json_object_object_add(part, "fabric", list);
	for (size_t i = 0; i < fabric->count; i++) {
		struct json_object *port = port_describe(fabric->ports[i]);

		if (port)
			json_object_array_add(list, port);
	}
	output_topology(fabric->out, part);
}

/* Brings `status` and the topology up to date. Returns -ESTALE if a port has gone. */
static int report(const struct fabric *fabric)
{
	const char *stalled = NULL, *saturated = NULL;
	bool changed = false, gone = false;
	size_t active = 0;

	for (size_t i = 0; i < fabric->count; i++) {
		struct port_condition port = port_condition(fabric->ports[i]);

		active += port.active;
		stalled = stalled ?: port.stalled ? port.id : NULL;
		saturated = saturated ?: port.saturated ? port.id : NULL;
		gone |= port.gone;
		changed |= port_changed(fabric->ports[i]);
	}
	if (changed)
		publish_topology(fabric);
	output_state(
		fabric->out, STATE_RUNNING,
		saturated ? "clear the port's counters: sudo perfquery --Reset_only --Ca ADAPTER --Port PORT"
			  : NULL,
		"%zu port%s, %zu active%s%s%s%s", fabric->count, fabric->count == 1 ? "" : "s", active,
		stalled ? "; no answer from " : "", stalled ?: "",
		saturated ? "; a counter is saturated on " : "", saturated ?: "");
	return gone ? -ESTALE : 0;
}

static int fabric_open(const struct sampler_context *context, void **ret_state)
{
	const struct fabric_settings *settings = context->settings;
	AUTO(closedir) DIR *adapters = file_list(context->root_fd, ADAPTERS);
	bool denied = !adapters && errno == EACCES, ignored = false;
	struct fabric *fabric;

	if (denied)
		return output_fail(context->out, STATE_DENIED,
		                   *context->sysroot ? "chmod -R a+rX on the sysroot" : NULL,
		                   "%s/" ADAPTERS " is closed to unprivileged users", context->sysroot);
	fabric = calloc(1, sizeof(*fabric));
	if (!fabric)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	fabric->out = context->out;
	FOREACH_DIRENT(entry, adapters)
		if (patterns_match(settings->ignore_devices, entry->d_name))
			ignored = true;
		else
			add_adapter(fabric, context->root_fd, entry->d_name);
	if (fabric->count == 0) {
		publish_topology(fabric);
		fabric_close(fabric);
		return output_fail(context->out, STATE_ABSENT, NULL, "no RDMA adapter in /" ADAPTERS "%s",
		                   ignored ? " but those in fabric.ignore_devices" : "");
	}
	qsort(fabric->ports, fabric->count, sizeof(struct port *), compare_ports);
	output_left_out(context->out, source_fabric.caps, fabric->left_out);
	read_ports(fabric, true, PATIENCE_MOST_MS);
	report(fabric);
	*ret_state = fabric;
	return 0;
}

static int fabric_sample(void *state, const struct tick *tick)
{
	struct fabric *fabric = state;

	read_ports(fabric, tick->whole_second, MIN(tick->period_ms / 3, PATIENCE_MOST_MS));
	for (size_t i = 0; i < fabric->count; i++)
		port_emit(fabric->ports[i]);
	return tick->whole_second ? report(fabric) : 0;
}

const struct sampler sampler_fabric = {
	.source = &source_fabric,
	.open = fabric_open,
	.sample = fabric_sample,
	.close = fabric_close,
	.subsystems = (const char *const[]){ "infiniband", NULL },
};
