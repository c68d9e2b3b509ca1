#include "sources/fabric/port.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/pci.h"
#include "sources/fabric/counters.h"
#include "sources/lane.h"
#include "sources/link_watch.h"

#include <fcntl.h>
#include <hwmond/utf8.h>
#include <limits.h>
#include <string.h>

#define NAME_MAX_BYTES 64 /* IB_DEVICE_NAME_MAX */
#define SOFTWARE_ACTIVE_SECONDS 60
#define SOFTWARE_INACTIVE_SECONDS 5
#define STALLED_AFTER_NS (3 * NS_PER_S)

static const struct {
	enum fabric_metric metric;
	const char *label;
	const char *incident; /* for errors that point to a cable */
} counters[PORT_DOWNS] = {
	[PORT_RECEIVED_BYTES] = { FABRIC_BYTES, "receive" },
	[PORT_SENT_BYTES] = { FABRIC_BYTES, "transmit" },
	[PORT_RECEIVED_PACKETS] = { FABRIC_PACKETS, "receive" },
	[PORT_SENT_PACKETS] = { FABRIC_PACKETS, "transmit" },
	[PORT_WAITS] = { FABRIC_WAITS },
	[PORT_RECEIVE_NOTICES] = { FABRIC_NOTICES, "receive" },
	[PORT_SEND_NOTICES] = { FABRIC_NOTICES, "transmit" },
	[PORT_SYMBOL_ERRORS] = { FABRIC_ERRORS, "symbol", "symbol errors" },
	[PORT_RECEIVE_ERRORS] = { FABRIC_ERRORS, "receive", "damaged packets" },
	[PORT_RECOVERIES] = { FABRIC_ERRORS, "recovery", "the link was trained again" },
	[PORT_DISCARDS] = { FABRIC_ERRORS, "discard" },
	[PORT_NO_BUFFER] = { FABRIC_ERRORS, "no_buffer" },
	[PORT_SEQUENCE_ERRORS] = { FABRIC_ERRORS, "sequence" },
	[PORT_TIMEOUTS] = { FABRIC_ERRORS, "timeout" },
};

struct link {
	const char *state; /* NULL if unknown */
	bool gone;
	char rate[48], interface[NAME_MAX_BYTES];
};

/* The lane's data. */
struct reading {
	int fd;
	enum fabric_kind kind;
	bool is_software, with_link;
	unsigned link_age; /* seconds */
	struct counter_reading counters[PORT_COUNTER_COUNT];
	struct link link;
};

struct port {
	struct output *out;
	char device[NAME_MAX_BYTES], number[12], id[NAME_MAX_BYTES + 12], pci[PCI_ADDRESS_TEXT_MAX];
	int64_t node;
	enum fabric_kind kind;

	struct lane *lane;
	struct reading *reading;
	bool pending;              /* a reading was started, and has not been taken */
	bool fresh;                /* one was taken since the last tick */
	int64_t taken_ns, took_ns; /* when the last one was, and how long the adapter needed */
	bool link_due, changed;

	struct link link;
	double capacity;
	struct link_watch watch;
	struct counter_tally tallies[PORT_DOWNS];
	int series[PORT_DOWNS], utilization[PORT_SENT_BYTES + 1], capacity_series, active_series;
};

static void read_name(int fd, const char *path, char *ret, size_t size)
{
	memset(ret, 0, size);
	if (file_read_text(fd, ret, size, "%s", path) < 0)
		memset(ret, 0, size);
	utf8_make_printable(ret, strlen(ret));
}

static bool is_active(const struct link *link)
{
	return link->state && strcmp(link->state, "active") == 0;
}

/*
 * Each question about the link of a software adapter makes the kernel log a warning if the interface below
 * has no speed. So it is asked only now and then, and when its counter shows a fall or cannot be read.
 */
static bool link_can_wait(struct reading *reading, uint64_t downs_before)
{
	const struct counter_reading *downs = &reading->counters[PORT_DOWNS];

	return reading->is_software && reading->link.state && downs->state == STATE_RUNNING &&
	       downs->value == downs_before &&
	       ++reading->link_age <
	               (is_active(&reading->link) ? SOFTWARE_ACTIVE_SECONDS : SOFTWARE_INACTIVE_SECONDS);
}

static void read_port(void *data)
{
	struct reading *reading = data;
	uint64_t downs_before = reading->counters[PORT_DOWNS].value;
	char state[32];
	int r;

	for (enum port_counter i = 0; i < (reading->with_link ? PORT_COUNTER_COUNT : PORT_DOWNS); i++)
		counter_read(reading->fd, reading->kind, i, &reading->counters[i]);
	if (!reading->with_link || link_can_wait(reading, downs_before))
		return;
	reading->link_age = 0;
	r = file_read_text(reading->fd, state, sizeof(state), "state");
	reading->link.state = r > 0 ? fabric_state_parse(state) : NULL;
	reading->link.gone = r == -ENOENT || r == -ENODEV;
	read_name(reading->fd, "rate", reading->link.rate, sizeof(reading->link.rate));
	read_name(reading->fd, "gid_attrs/ndevs/0", reading->link.interface, sizeof(reading->link.interface));
}

static void release_reading(void *data)
{
	struct reading *reading = data;

	close_fd(&reading->fd);
	free(reading);
}

static enum fabric_kind find_kind(int device_fd, int port_fd, const char *device)
{
	char driver[PATH_MAX], node_type[32], link_layer[32];
	bool has_driver = file_read_link(device_fd, driver, sizeof(driver), "device/driver") > 0;

	read_name(device_fd, "node_type", node_type, sizeof(node_type));
	read_name(port_fd, "link_layer", link_layer, sizeof(link_layer));
	return fabric_kind_of(has_driver ? basename(driver) : device, node_type, link_layer);
}

static void find_place(struct port *port, int device_fd)
{
	char target[PATH_MAX];
	uint64_t address;

	if (file_read_link(device_fd, target, sizeof(target), "device") > 0 &&
	    pci_address_parse(basename(target), &address) == 0)
		pci_address_format(address, port->pci);
	if (file_read_i64(device_fd, &port->node, "device/numa_node") < 0)
		port->node = -1;
}

static int declare(const struct port *port, enum fabric_metric metric, const char *label)
{
	return output_series(port->out, &source_fabric.metrics[metric],
	                     LABELS(port->device, port->number, label));
}

struct port *port_new(struct output *out, int device_fd, const char *device, int number)
{
	static const struct lane_job job = { read_port, release_reading };
	AUTO_CLOSE int fd = file_exists(device_fd, "ports/%d/state", number)
	                            ? file_open(device_fd, O_PATH | O_DIRECTORY, "ports/%d", number)
	                            : -1;
	AUTO_FREE struct port *port = calloc(1, sizeof(*port));
	struct reading *reading = fd >= 0 && port ? malloc(sizeof(*reading)) : NULL;

	if (!reading)
		return NULL;
	*port = (struct port){ out,
		               .kind = find_kind(device_fd, fd, device),
		               .reading = reading,
		               .taken_ns = clock_now_ns(CLOCK_MONOTONIC),
		               .changed = true,
		               .capacity = NAN };
	snprintf(port->device, sizeof(port->device), "%.*s", NAME_MAX_BYTES - 1, device);
	utf8_make_printable(port->device, strlen(port->device));
	snprintf(port->number, sizeof(port->number), "%d", number);
	sprintf(stpcpy(port->id, port->device), "/%d", number);
	find_place(port, device_fd);
	*reading = (struct reading){ take_fd(&fd), port->kind, file_exists(device_fd, "parent") };
	port->lane = lane_new(port->id, &job, reading);
	if (!port->lane)
		return NULL;
	for (enum port_counter i = 0; i < PORT_DOWNS; i++)
		port->series[i] = declare(port, counters[i].metric, counters[i].label);
	for (enum port_counter i = 0; i <= PORT_SENT_BYTES; i++)
		port->utilization[i] = declare(port, FABRIC_UTILIZATION, counters[i].label);
	port->capacity_series = declare(port, FABRIC_CAPACITY, NULL);
	port->active_series = declare(port, FABRIC_UP, NULL);
	return TAKE(port);
}

void port_free(struct port *port)
{
	lane_free(port->lane);
	free(port);
}

static void take_link(struct port *port, const struct link *link, const struct counter_reading *downs)
{
	bool active = is_active(link),
	     counted = downs->state == STATE_RUNNING || downs->state == STATE_SATURATED;
	uint64_t falls = link->state || link->gone
	                         ? link_watch_falls(&port->watch, active, counted ? &downs->value : NULL)
	                         : 0;

	port->changed |= link->state != port->link.state || strcmp(link->rate, port->link.rate) != 0 ||
	                 strcmp(link->interface, port->link.interface) != 0;
	port->link = *link;
	/* A port that is down shows the rate at which it starts to train. */
	port->capacity = active ? fabric_rate_parse(link->rate, port->kind) : NAN;
	incident_report(port->out, (struct incident){ INCIDENT_LINK_DOWN, SEVERITY_ERROR, port->id, falls },
	                "the fabric port went down");
	if (link_watch_degrades(&port->watch, port->capacity))
		incident_report(port->out,
		                (struct incident){ INCIDENT_LINK_DEGRADED, SEVERITY_WARNING, port->id, 1 },
		                "the fabric port runs at %s, %.0f%% of what it did", link->rate,
		                100 * port->capacity / port->watch.best);
}

static void take_reading(struct port *port)
{
	const struct reading *reading = port->reading;

	port->pending = false;
	port->fresh = true;
	port->taken_ns = clock_now_ns(CLOCK_MONOTONIC);
	port->took_ns = lane_duration_ns(port->lane);
	for (enum port_counter i = 0; i < PORT_DOWNS; i++) {
		double step = counter_tally_add(&port->tallies[i], &reading->counters[i]);

		if (counters[i].incident)
			incident_report(port->out,
			                (struct incident){ INCIDENT_FABRIC_ERROR, SEVERITY_WARNING, port->id,
			                                   (uint64_t)step },
			                "%s", counters[i].incident);
	}
	if (reading->with_link)
		take_link(port, &reading->link, &reading->counters[PORT_DOWNS]);
}

void port_start(struct port *port, bool with_link)
{
	port->link_due |= with_link;
	if (!lane_idle(port->lane))
		return;
	if (port->pending)
		take_reading(port);
	port->reading->with_link = port->link_due;
	port->pending = lane_start(port->lane) == 0;
	port->link_due &= !port->pending;
}

/* A port that could not keep up is not waited for. Its values come a tick late, until it is quick again. */
void port_wait(struct port *port, int64_t start_ns, int64_t patience_ns)
{
	bool slow = port->took_ns > patience_ns || lane_duration_ns(port->lane) > patience_ns;

	if (port->pending && lane_wait(port->lane, slow ? 0 : start_ns + patience_ns))
		take_reading(port);
}

static enum state link_reason(const struct port *port)
{
	return !port->link.state ? STATE_FAILED : is_active(&port->link) ? STATE_UNSUPPORTED : STATE_IDLE;
}

static void emit_counter(struct port *port, enum port_counter counter)
{
	struct counter_tally *tally = &port->tallies[counter];
	enum state state = port->fresh ? tally->state : STATE_STALLED;
	int utilization = counter <= PORT_SENT_BYTES ? port->utilization[counter] : -1;

	if (state == STATE_RUNNING)
		output_rate(port->out, port->series[counter], tally->count, tally->seconds, 1);
	else
		output_missing(port->out, port->series[counter], state);
	if (state == STATE_RUNNING && port->capacity > 0)
		output_ratio(port->out, utilization, tally->count, port->capacity * tally->seconds, 1);
	else
		output_missing(port->out, utilization, state == STATE_RUNNING ? link_reason(port) : state);
	tally->count = tally->seconds = 0;
}

void port_emit(struct port *port)
{
	for (enum port_counter i = 0; i < PORT_DOWNS; i++)
		emit_counter(port, i);
	if (port->fresh && port->capacity > 0)
		output_gauge(port->out, port->capacity_series, port->capacity);
	else
		output_missing(port->out, port->capacity_series,
		               port->fresh ? link_reason(port) : STATE_STALLED);
	if (port->fresh && port->link.state)
		output_gauge(port->out, port->active_series, is_active(&port->link));
	else
		output_missing(port->out, port->active_series, port->fresh ? STATE_FAILED : STATE_STALLED);
	port->fresh = false;
}

bool port_changed(const struct port *port)
{
	return port->changed;
}

static void add_text(struct json_object *object, const char *key, const char *text)
{
	if (text && *text)
		json_object_object_add(object, key, json_object_new_string(text));
}

struct json_object *port_describe(struct port *port)
{
	struct json_object *object = json_object_new_object();

	if (!object)
		return NULL;
	port->changed = false;
	add_text(object, "id", port->id);
	add_text(object, "device", port->device);
	add_text(object, "port", port->number);
	add_text(object, "kind", fabric_kind_name(port->kind));
	add_text(object, "state", port->link.state);
	add_text(object, "rate", is_active(&port->link) ? port->link.rate : NULL);
	add_text(object, "interface", port->link.interface);
	add_text(object, "pci", port->pci);
	if (port->capacity > 0)
		json_object_object_add(object, "capacity_bytes_per_second",
		                       json_object_new_int64((int64_t)port->capacity));
	if (port->node >= 0 && port->node <= INT_MAX)
		json_object_object_add(object, "node", json_object_new_int64(port->node));
	return object;
}

struct port_condition port_condition(const struct port *port)
{
	struct port_condition condition = {
		.id = port->id,
		.active = is_active(&port->link),
		.stalled = clock_now_ns(CLOCK_MONOTONIC) - port->taken_ns > STALLED_AFTER_NS,
		.gone = port->link.gone,
	};

	for (enum port_counter i = 0; i < PORT_DOWNS; i++)
		condition.saturated |= port->tallies[i].state == STATE_SATURATED;
	return condition;
}
