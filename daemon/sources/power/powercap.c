#include "sources/power/powercap.h"

#include "base/file.h"

#include <fcntl.h>
#include <string.h>

/* intel-rapl-mmio repeats the package, so it is not matched. AMD's zones have this name too. */
#define ZONE_TYPE "intel-rapl"
#define ZONE_NAME_MAX 64
#define TOP_ZONES_MAX 64
#define ZONE_PARTS_MAX 4

struct search {
	struct powercap *powercap;
	const struct machine *machine;
	struct output *out;
	const struct metric *metric;
	int error;
};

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

static const char *domain_of(char *name)
{
	static const char *const domains[][2] = {
		{ "core", "cores" },
		{ "uncore", "gpu" },
		{ "dram", "dram" },
		{ "psys", "platform" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(domains); i++)
		if (strcmp(name, domains[i][0]) == 0)
			return domains[i][1];
	return package_of(name) >= 0 ? "package" : NULL;
}

/* The kernel shows a zone both in the class and inside its parent; a copy of sysfs may keep only one. */
static int open_folder(int root_fd, int parent_fd, const char *name)
{
	int fd = file_open(root_fd, O_PATH | O_DIRECTORY, POWERCAP_DIRECTORY "/%s", name);

	return fd >= 0 ? fd : file_open(parent_fd, O_PATH | O_DIRECTORY, "%s", name);
}

/* The kernel reads a package's registers on its first CPU. */
static bool is_excluded(const struct cpu_topology *topology, const struct cpuset *excluded, int socket)
{
	for (size_t i = 0; topology && i < topology->cpu_count; i++)
		if (topology->cpus[i].socket == socket)
			return cpuset_has(excluded, topology->cpus[i].id);
	return false;
}

static int open_zone(int folder_fd, struct powercap_zone *zone)
{
	AUTO_CLOSE int fd = file_open(folder_fd, O_RDONLY, "energy_uj");
	int r = fd < 0 ? fd : file_reread_u64(fd, &zone->energy_uj);

	if (r < 0)
		return r;
	(void)file_read_u64(folder_fd, &zone->range_uj, "max_energy_range_uj");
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

static bool has_amd_registers(const struct cpu_topology *topology)
{
	return topology &&
	       (topology->identity.vendor == CPU_VENDOR_AMD || topology->identity.vendor == CPU_VENDOR_HYGON);
}

static void add_zone(struct search *search, int folder_fd, int socket)
{
	const struct cpu_topology *topology = search->machine->topology;
	struct powercap_zone zone = { .fd = -1, .socket = socket, .state = STATE_DISABLED };
	struct powercap *powercap = search->powercap;
	const struct powercap_zone *twin;
	char name[ZONE_NAME_MAX];
	int r;

	if (powercap->count == POWERCAP_ZONES_MAX ||
	    file_read_text(folder_fd, name, sizeof(name), "name") < 0)
		return;
	zone.domain = domain_of(name);
	/* AMD's zone "core" is the energy of the package's first core alone. */
	if (!zone.domain || (has_amd_registers(topology) && strcmp(zone.domain, "cores") == 0))
		return;
	twin = find_twin(powercap, &zone);
	/* Intel's dies have a counter each, whereas AMD's repeat that of the package. */
	if (twin && has_amd_registers(topology))
		return;
	r = is_excluded(topology, &search->machine->excluded, socket) ? 0 : open_zone(folder_fd, &zone);
	if (r < 0) {
		search->error = r;
		return;
	}
	zone.series =
		twin ? twin->series
		     : output_series(search->out, search->metric, LABELS(LABEL_NUMBER(socket), zone.domain));
	powercap->zones[powercap->count++] = zone;
}

/* intel-rapl:N is a package or the platform, and intel-rapl:N:M a part of it. */
static void add_top_zone(struct search *search, int root_fd, int type_fd, unsigned number)
{
	const struct cpu_topology *topology = search->machine->topology;
	char name[ZONE_NAME_MAX];
	AUTO_CLOSE int fd = -1;
	int socket;

	snprintf(name, sizeof(name), ZONE_TYPE ":%x", number);
	fd = open_folder(root_fd, type_fd, name);
	if (fd < 0 || file_read_text(fd, name, sizeof(name), "name") < 0)
		return;
	socket = strcmp(name, "psys") != 0 ? package_of(name) : topology ? topology->sockets[0] : 0;
	if (socket < 0)
		return;
	add_zone(search, fd, socket);
	for (unsigned part = 0; part < ZONE_PARTS_MAX; part++) {
		AUTO_CLOSE int part_fd = -1;

		snprintf(name, sizeof(name), ZONE_TYPE ":%x:%x", number, part);
		part_fd = open_folder(root_fd, fd, name);
		if (part_fd >= 0)
			add_zone(search, part_fd, socket);
	}
}

int powercap_open(struct powercap *powercap, const struct machine *machine, int root_fd, struct output *out,
                  const struct metric *metric)
{
	AUTO_CLOSE int type_fd = file_open(root_fd, O_PATH | O_DIRECTORY, POWERCAP_DIRECTORY "/" ZONE_TYPE);
	struct search search = { powercap, machine, out, metric, .error = -ENOENT };

	for (unsigned number = 0; number < TOP_ZONES_MAX; number++)
		add_top_zone(&search, root_fd, type_fd, number);
	return powercap->count > 0 ? 0 : search.error;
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
