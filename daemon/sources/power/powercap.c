#include "sources/power/powercap.h"

#include "base/file.h"

#include <fcntl.h>
#include <string.h>

/* intel-rapl-mmio repeats the package, so it is not matched. AMD's zones have this name too. */
#define ZONE_PREFIX "intel-rapl:"
#define ZONE_NAME_MAX 64

int powercap_watts(uint64_t before_uj, uint64_t now_uj, uint64_t range_uj, double seconds, double *ret)
{
	bool wrapped = now_uj < before_uj;
	double watts = (double)(now_uj - before_uj + (wrapped ? range_uj : 0)) / 1e6 / seconds;

	if ((wrapped && before_uj > range_uj) || !(watts <= POWERCAP_WATTS_MAX))
		return -ERANGE;
	*ret = watts;
	return 0;
}

/* "package-1" and "package-1-die-0" give 1. */
static int package_of(char *name)
{
	char *die = strstr(name, "-die-");

	if (die)
		*die = '\0';
	return parse_numbered_name(name, "package-");
}

/* intel-rapl:N is a package or the platform, and intel-rapl:N:M a part of that package. */
static int identify(int root_fd, const char *entry, int first_socket, struct powercap_zone *zone)
{
	static const char *const domains[][2] = {
		{ "core", "cores" },
		{ "uncore", "gpu" },
		{ "dram", "dram" },
		{ "psys", "platform" },
	};
	int top_length = (int)(strlen(ZONE_PREFIX) + strcspn(entry + strlen(ZONE_PREFIX), ":"));
	char name[ZONE_NAME_MAX], top[ZONE_NAME_MAX];

	if (file_read_text(root_fd, name, sizeof(name), POWERCAP_DIRECTORY "/%s/name", entry) < 0 ||
	    file_read_text(root_fd, top, sizeof(top), POWERCAP_DIRECTORY "/%.*s/name", top_length, entry) < 0)
		return -ENOENT;
	zone->socket = strcmp(top, "psys") == 0 ? first_socket : package_of(top);
	zone->domain = package_of(name) >= 0 ? "package" : NULL;
	for (size_t i = 0; i < ARRAY_SIZE(domains); i++)
		if (strcmp(name, domains[i][0]) == 0)
			zone->domain = domains[i][1];
	return zone->socket >= 0 && zone->domain ? 0 : -ENOENT;
}

/* The kernel reads a package's registers on its first CPU. */
static bool is_excluded(const struct cpu_topology *topology, const struct cpuset *excluded, int socket)
{
	for (size_t i = 0; topology && i < topology->cpu_count; i++)
		if (topology->cpus[i].socket == socket)
			return cpuset_has(excluded, topology->cpus[i].id);
	return false;
}

static int open_zone(int root_fd, const char *entry, struct powercap_zone *zone)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_RDONLY, POWERCAP_DIRECTORY "/%s/energy_uj", entry);
	int r = fd < 0 ? fd : file_reread_u64(fd, &zone->energy_uj);

	if (r < 0)
		return r;
	(void)file_read_u64(root_fd, &zone->range_uj, POWERCAP_DIRECTORY "/%s/max_energy_range_uj", entry);
	zone->fd = take_fd(&fd);
	zone->state = STATE_RUNNING;
	return 0;
}

static const struct powercap_zone *find_twin(const struct powercap *powercap,
                                             const struct powercap_zone *zone)
{
	for (size_t i = 0; i < powercap->count; i++)
		if (powercap->zones[i].socket == zone->socket &&
		    strcmp(powercap->zones[i].domain, zone->domain) == 0)
			return &powercap->zones[i];
	return NULL;
}

int powercap_open(struct powercap *powercap, const struct machine *machine, int root_fd, struct output *out,
                  const struct metric *metric)
{
	AUTO(closedir) DIR *dir = file_list(root_fd, POWERCAP_DIRECTORY);
	const struct cpu_topology *topology = machine->topology;
	bool dies_repeat = topology && topology->identity.vendor == CPU_VENDOR_AMD;
	int error = -ENOENT;

	FOREACH_DIRENT(entry, dir) {
		struct powercap_zone zone = { .fd = -1, .state = STATE_DISABLED };
		const struct powercap_zone *twin;
		int r;

		if (powercap->count == POWERCAP_ZONES_MAX ||
		    strncmp(entry->d_name, ZONE_PREFIX, strlen(ZONE_PREFIX)) != 0 ||
		    identify(root_fd, entry->d_name, topology ? topology->sockets[0] : 0, &zone) < 0)
			continue;
		twin = find_twin(powercap, &zone);
		if (twin && dies_repeat)
			continue;
		r = is_excluded(topology, &machine->excluded, zone.socket)
		            ? 0
		            : open_zone(root_fd, entry->d_name, &zone);
		if (r < 0) {
			error = r;
			continue;
		}
		zone.series =
			twin ? twin->series
			     : output_series(out, metric, LABELS(LABEL_NUMBER(zone.socket), zone.domain));
		powercap->zones[powercap->count++] = zone;
	}
	return powercap->count > 0 ? 0 : error;
}

static void read_zone(struct powercap_zone *zone, double seconds)
{
	uint64_t energy_uj;

	if (file_reread_u64(zone->fd, &energy_uj) < 0) {
		zone->state = STATE_FAILED;
		return;
	}
	/* After a failed read the step spans more than this tick. */
	if (zone->state == STATE_FAILED ||
	    powercap_watts(zone->energy_uj, energy_uj, zone->range_uj, seconds, &zone->watts) < 0)
		zone->state = STATE_RESET;
	else
		zone->state = STATE_RUNNING;
	zone->energy_uj = energy_uj;
}

static void emit_sum(const struct powercap *powercap, size_t first, struct output *out)
{
	const struct powercap_zone *leader = &powercap->zones[first];
	double watts = 0;

	for (size_t i = first; i < powercap->count; i++) {
		const struct powercap_zone *zone = &powercap->zones[i];

		if (zone->series != leader->series)
			continue;
		if (zone->state != STATE_RUNNING) {
			output_missing(out, leader->series, zone->state);
			return;
		}
		watts += zone->watts;
	}
	output_gauge(out, leader->series, watts);
}

void powercap_sample(struct powercap *powercap, struct output *out, double seconds)
{
	for (size_t i = 0; i < powercap->count; i++)
		if (powercap->zones[i].fd >= 0)
			read_zone(&powercap->zones[i], seconds);
	for (size_t i = 0; i < powercap->count; i++)
		if (find_twin(powercap, &powercap->zones[i]) == &powercap->zones[i])
			emit_sum(powercap, i, out);
}

void powercap_close(struct powercap *powercap)
{
	while (powercap->count > 0)
		close_fd(&powercap->zones[--powercap->count].fd);
}
