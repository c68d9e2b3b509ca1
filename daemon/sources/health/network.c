/* Network interfaces that lose their link, or come back slower. Virtual ones do so all day, and are left out.
 */
#include "base/clock.h"
#include "base/file.h"
#include "sources/health/watcher.h"
#include "sources/link_watch.h"

#include <fcntl.h>
#include <hwmond/utf8.h>
#include <string.h>

struct interface {
	char name[IFNAMSIZ];
	struct link_watch link;
};

struct network {
	struct interface *interfaces; /* by name */
	size_t count;
	unsigned generation; /* of the link speeds */
};

static void report(struct output *out, const struct interface *interface, struct incident incident,
                   const char *detail)
{
	char name[IFNAMSIZ];

	incident.device = memcpy(name, interface->name, sizeof(name));
	utf8_make_printable(name, strlen(name));
	incident_report(out, incident, "%s", detail);
}

/* None of these files takes a lock, or asks the driver. */
static void read_state(const struct watcher_context *context, struct interface *interface)
{
	AUTO_CLOSE int fd =
		file_open(context->root_fd, O_PATH | O_DIRECTORY, "sys/class/net/%s", interface->name);
	bool was_up = interface->link.up, counted, meant;
	uint64_t downs, falls, flags;
	char state[16];

	counted = fd >= 0 && file_read_u64(fd, &downs, "carrier_down_count") == 0;
	if (fd < 0 || file_read_text(fd, state, sizeof(state), "operstate") <= 0)
		return;
	falls = link_watch_falls(&interface->link, strcmp(state, "up") == 0, counted ? &downs : NULL);
	if (falls > 0 || was_up != interface->link.up)
		context->shared->link_speeds.due_ns = 0;
	/* Drivers also take the carrier away when they are opened, before it was ever there. */
	if (falls == 0 || (!was_up && interface->link.best == 0 && falls == 1))
		return;
	meant = file_read_u64(fd, &flags, "flags") == 0 && !(flags & IFF_UP);
	report(context->out, interface,
	       (struct incident){ INCIDENT_LINK_DOWN, meant ? SEVERITY_WARNING : SEVERITY_ERROR,
	                          .count = falls },
	       meant ? "the network interface was taken down" : "the network interface lost its link");
}

static void note_speed(struct output *out, struct interface *interface, double bytes_per_second)
{
	char detail[96];

	if (!link_watch_degrades(&interface->link, bytes_per_second * 8 / 1e6))
		return;
	snprintf(detail, sizeof(detail), "the network link runs at %.0f Mb/s, down from %.0f",
	         interface->link.level, interface->link.best);
	report(out, interface, (struct incident){ INCIDENT_LINK_DEGRADED, SEVERITY_WARNING, .count = 1 },
	       detail);
}

static int follow(struct network *network, const struct watcher_context *context, int64_t now_ns)
{
	struct link_speeds *speeds = &context->shared->link_speeds;
	struct interface *next;
	size_t old = 0;

	link_speeds_poll(speeds, now_ns);
	if (network->generation == speeds->generation)
		return 0;
	next = calloc(speeds->list.count + 1, sizeof(*next));
	if (!next)
		return -ENOMEM;
	for (size_t i = 0; i < speeds->list.count; i++) {
		const struct link_speed *link = &speeds->list.items[i];

		while (old < network->count && strcmp(network->interfaces[old].name, link->name) < 0)
			old++;
		if (old < network->count && strcmp(network->interfaces[old].name, link->name) == 0) {
			next[i] = network->interfaces[old];
		} else {
			memcpy(next[i].name, link->name, strlen(link->name));
			read_state(context, &next[i]);
		}
		note_speed(context->out, &next[i], link->bytes_per_second);
	}
	free(network->interfaces);
	*network = (struct network){ next, speeds->list.count, speeds->generation };
	return 0;
}

static int network_scan(void *state, const struct watcher_context *context)
{
	return follow(state, context, clock_now_ns(CLOCK_MONOTONIC));
}

static void network_sample(void *state, const struct watcher_context *context, const struct tick *tick)
{
	struct network *network = state;

	for (size_t i = 0; i < network->count; i++)
		if (watcher_has_turn(context, tick, i, network->count))
			read_state(context, &network->interfaces[i]);
	follow(network, context, tick->now_ns);
}

static void network_release(void *state)
{
	free(((struct network *)state)->interfaces);
}

static bool network_shown(const void *state)
{
	return ((const struct network *)state)->count > 0;
}

const struct watcher watcher_network = { sizeof(struct network),
	                                 network_scan,
	                                 network_sample,
	                                 network_release,
	                                 { { "network links", network_shown } } };
