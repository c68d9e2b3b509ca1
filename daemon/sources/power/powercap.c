#include "sources/power/powercap.h"

#include "base/array.h"
#include "base/counter.h"
#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#define ZONE_NAME_MAX 64
#define ZONE_PARTS_MAX 4 /* the kernel knows no more kinds of domain */

/* Zones are numbered from zero, and one that goes offline leaves a gap. */
#define ZONE_GAP_MAX 64

struct search {
	struct powercap *powercap;
	const struct machine *machine;
	struct output *out;
	const struct metric *metric;
	int root_fd, type_fd;
	const char *type;
	int error;
};

int powercap_watts(const struct powercap_zone *zone, uint64_t energy_uj, double seconds, double *ret)
{
	double most = strcmp(zone->domain, "platform") == 0 ? POWERCAP_PLATFORM_WATTS_MAX
	                                                    : POWERCAP_PACKAGE_WATTS_MAX;
	uint64_t step_uj;

	if (!counter_step(zone->energy_uj, energy_uj, zone->range_uj, (uint64_t)(most * 1e6 * seconds),
	                  &step_uj))
		return -ERANGE;
	*ret = (double)step_uj / 1e6 / seconds;
	return 0;
}

int powercap_package_parse(const char *name, int *ret_die)
{
	const char *die = strstr(name, "-die-");
	char package[ZONE_NAME_MAX];

	snprintf(package, sizeof(package), "%.*s", (int)(die ? (size_t)(die - name) : strlen(name)), name);
	*ret_die = die ? parse_numbered_name(die, "-die-") : -1;
	return parse_numbered_name(package, "package-");
}

/* The platform's counter is in one package only. In any but the first, its name has the package's number. */
static bool is_platform(const char *name)
{
	return strcmp(name, "psys") == 0 || parse_numbered_name(name, "psys-") >= 0;
}

static const char *domain_of(const char *name)
{
	static const char *const domains[][2] = {
		{ "core", "cores" },
		{ "uncore", "gpu" },
		{ "dram", "dram" },
	};
	int die;

	for (size_t i = 0; i < ARRAY_SIZE(domains); i++)
		if (strcmp(name, domains[i][0]) == 0)
			return domains[i][1];
	if (is_platform(name))
		return "platform";
	return powercap_package_parse(name, &die) >= 0 ? "package" : NULL;
}

/* The kernel shows a zone both in the class and inside its parent; a copy of sysfs may keep only one. */
static int open_folder(int root_fd, int parent_fd, const char *name)
{
	int fd = file_open(root_fd, O_PATH | O_DIRECTORY, POWERCAP_DIRECTORY "/%s", name);

	return fd >= 0 ? fd : file_open(parent_fd, O_PATH | O_DIRECTORY, "%s", name);
}

/* The kernel reads the registers of a package or a die on its first CPU. */
static bool is_excluded(const struct machine *machine, int socket, int die)
{
	const struct cpu_topology *topology = machine->topology;

	for (size_t i = 0; topology && i < topology->cpu_count; i++)
		if (topology->cpus[i].socket == socket && (die < 0 || topology->cpus[i].die == die))
			return cpuset_has(&machine->excluded, topology->cpus[i].id);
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

/* The first zone of that socket and domain, on any die or on the same. */
static const struct powercap_zone *find_twin(const struct powercap *powercap,
                                             const struct powercap_zone *zone, bool any_die)
{
	for (const struct powercap_zone *other = powercap->zones;
	     other && other < powercap->zones + powercap->count; other++)
		if (other->socket == zone->socket && strcmp(other->domain, zone->domain) == 0 &&
		    (any_die || other->die == zone->die))
			return other;
	return NULL;
}

static bool has_amd_registers(const struct cpu_topology *topology)
{
	return topology &&
	       (topology->identity.vendor == CPU_VENDOR_AMD || topology->identity.vendor == CPU_VENDOR_HYGON);
}

/* `place` gives the socket and the die whose CPU the kernel asks. */
static void add_zone(struct search *search, int folder_fd, struct powercap_zone place)
{
	const struct cpu_topology *topology = search->machine->topology;
	struct powercap_zone zone = { .fd = -1, place.socket, place.die, .state = STATE_DISABLED };
	struct powercap *powercap = search->powercap;
	const struct powercap_zone *twin;
	char name[ZONE_NAME_MAX];
	int r;

	if (file_read_text(folder_fd, name, sizeof(name), "name") < 0)
		return;
	zone.domain = domain_of(name);
	/* AMD's zone "core" is the energy of the package's first core alone. */
	if (!zone.domain || (has_amd_registers(topology) && strcmp(zone.domain, "cores") == 0))
		return;
	if (is_platform(name))
		zone.socket = topology ? topology->sockets[0] : 0;
	/* Intel's dies have a counter each, whereas AMD's repeat that of the package. */
	if (find_twin(powercap, &zone, has_amd_registers(topology)))
		return;
	r = ARRAY_RESERVE(powercap->zones, powercap->capacity, powercap->count + 1);
	if (r == 0 && !is_excluded(search->machine, place.socket, place.die))
		r = open_zone(folder_fd, &zone);
	if (r < 0) {
		search->error = r;
		return;
	}
	twin = find_twin(powercap, &zone, true);
	zone.series = twin ? twin->series
	                   : output_series(search->out, search->metric,
	                                   LABELS(LABEL_NUMBER(zone.socket), zone.domain));
	powercap->zones[powercap->count++] = zone;
}

/* TYPE:N is a package or the platform, and TYPE:N:M a part of it. Returns whether it exists. */
static bool add_top_zone(struct search *search, unsigned number)
{
	const struct cpu_topology *topology = search->machine->topology;
	struct powercap_zone place;
	char name[ZONE_NAME_MAX];
	AUTO_CLOSE int fd = -1;

	snprintf(name, sizeof(name), "%s:%x", search->type, number);
	fd = open_folder(search->root_fd, search->type_fd, name);
	if (fd < 0 || file_read_text(fd, name, sizeof(name), "name") < 0)
		return false;
	place.socket = powercap_package_parse(name, &place.die);
	if (is_platform(name))
		place.socket = MAX(parse_numbered_name(name, "psys-"), topology ? topology->sockets[0] : 0);
	if (place.socket < 0)
		return true;
	add_zone(search, fd, place);
	for (unsigned part = 0; part < ZONE_PARTS_MAX; part++) {
		AUTO_CLOSE int part_fd = -1;

		snprintf(name, sizeof(name), "%s:%x:%x", search->type, number, part);
		part_fd = open_folder(search->root_fd, fd, name);
		if (part_fd >= 0)
			add_zone(search, part_fd, place);
	}
	return true;
}

int powercap_open(struct powercap *powercap, const struct machine *machine, int root_fd, struct output *out,
                  const struct metric *metric)
{
	/* AMD's zones have the first name too. The second repeats the package, so it only stands in. */
	static const char *const types[] = { "intel-rapl", "intel-rapl-mmio" };
	struct search search = { powercap, machine, out, metric, root_fd, .error = -ENOENT };

	for (size_t i = 0; i < ARRAY_SIZE(types) && powercap->count == 0; i++) {
		AUTO_CLOSE int fd =
			file_open(root_fd, O_PATH | O_DIRECTORY, POWERCAP_DIRECTORY "/%s", types[i]);

		search.type = types[i];
		search.type_fd = fd;
		for (unsigned number = 0, gap = 0; gap < ZONE_GAP_MAX; number++)
			gap = add_top_zone(&search, number) ? 0 : gap + 1;
	}
	return powercap->count > 0 ? 0 : search.error;
}

/* A hypervisor or the firmware may answer for a register that is not there, with zeros or with ones. */
static bool is_placeholder(const struct powercap_zone *zone, uint64_t energy_uj)
{
	return (energy_uj == zone->energy_uj && (energy_uj == 0 || energy_uj == zone->range_uj)) ||
	       (zone->range_uj > 0 && energy_uj > zone->range_uj);
}

static void read_zone(struct powercap_zone *zone, double seconds)
{
	uint64_t energy_uj;

	if (file_reread_u64(zone->fd, &energy_uj) < 0) {
		zone->state = STATE_FAILED;
		return;
	}
	if (is_placeholder(zone, energy_uj))
		zone->state = STATE_IMPOSSIBLE;
	/* After a failed read the step spans several ticks, and after a placeholder it means nothing. */
	else if (zone->state == STATE_FAILED || zone->state == STATE_IMPOSSIBLE ||
	         powercap_watts(zone, energy_uj, seconds, &zone->watts) < 0)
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
		if (find_twin(powercap, &powercap->zones[i], true) == &powercap->zones[i])
			emit_sum(powercap, i, out);
}

size_t powercap_count_excluded(const struct powercap *powercap)
{
	size_t count = 0;

	for (size_t i = 0; i < powercap->count; i++)
		count += powercap->zones[i].state == STATE_DISABLED;
	return count;
}

void powercap_close(struct powercap *powercap)
{
	while (powercap->count > 0)
		close_fd(&powercap->zones[--powercap->count].fd);
	free(powercap->zones);
	*powercap = (struct powercap){ 0 };
}
