#include "sources/system/sensor_site.h"

#include "base/file.h"
#include "sources/system/patterns.h"

#include <fcntl.h>
#include <string.h>

/* PCI classes, without the programming interface. */
#define CLASS_SMBUS 0x0c05
#define CLASS_OTHER_SERIAL_BUS 0x0c80
#define CLASS_OTHER_SIGNAL 0x1180 /* Intel's older I2C and SPI controllers */
#define BASE_CLASS_DISPLAY 3

/* The walk from a sensor's device up to the root. */
struct walk {
	struct sensor_site site;
	bool on_bus;  /* it has passed the controller of a bus that sensors sit on */
	bool settled; /* power_path is final */
};

static bool hosts_bus(int device_fd)
{
	static const char *const prefixes[] = { "i2c-", "i3c-", "peci-", "w1_bus_master" };
	AUTO(closedir) DIR *dir = file_list(device_fd, ".");

	FOREACH_DIRENT(entry, dir)
		for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
			if (parse_numbered_name(entry->d_name, prefixes[i]) >= 0)
				return true;
	return file_exists(device_fd, "spi_master");
}

static bool is_power_managed(int device_fd)
{
	char status[16];

	return file_read_text(device_fd, status, sizeof(status), "power/runtime_status") > 0 &&
	       strcmp(status, "unsupported") != 0;
}

/*
 * A bus controller suspends after every transfer and resumes for the next, so neither its state counts nor
 * that of what merely carries it. A card or a USB device with a bus of its own does sleep, and is left to.
 */
static void weigh_power(struct walk *walk, int device_fd, const char *path, int pci_class, bool is_sensor)
{
	bool on_bus = walk->on_bus || (!is_sensor && hosts_bus(device_fd));
	bool pci_controller =
		pci_class == CLASS_SMBUS ||
		(on_bus && (pci_class == CLASS_OTHER_SERIAL_BUS || pci_class == CLASS_OTHER_SIGNAL));
	bool sleeper = !pci_controller && (pci_class >= 0 || file_exists(device_fd, "idVendor") ||
	                                   file_exists(device_fd, "net"));

	if (pci_controller || on_bus != walk->on_bus)
		walk->site.power_path[0] = '\0';
	walk->on_bus = on_bus;
	walk->settled = pci_controller;
	if (pci_controller || (on_bus && !sleeper) || !is_power_managed(device_fd))
		return;
	if (!walk->site.power_path[0])
		stpcpy(stpcpy(walk->site.power_path, path), "/power/runtime_status");
	walk->settled = sleeper || is_sensor;
}

struct sensor_site sensor_site_inspect(int chip_fd)
{
	char path[sizeof("device") + SENSOR_ANCESTORS_MAX * sizeof("/..")] = "device",
							    *end = path + strlen(path);
	struct walk walk = { 0 };

	for (int depth = 0; depth < SENSOR_ANCESTORS_MAX && !walk.site.on_gpu; depth++) {
		AUTO_CLOSE int fd = file_open(chip_fd, O_PATH | O_DIRECTORY, "%s", path);
		uint64_t class;
		int pci_class;

		/* Stop at /sys/devices. */
		if (fd < 0 || file_exists(fd, "../devices/system"))
			break;
		pci_class = file_read_u64(fd, &class, "class") == 0 ? (int)(class >> 8 & 0xffff) : -1;
		/* A sensor can sit on a GPU's own I2C bus. */
		walk.site.on_gpu =
			file_exists(fd, "drm") || (pci_class >= 0 && pci_class >> 8 == BASE_CLASS_DISPLAY);
		if (!walk.settled)
			weigh_power(&walk, fd, path, pci_class, depth == 0);
		end = stpcpy(end, "/..");
	}
	return walk.site;
}

static int64_t die_key(const struct cpu_place *cpu)
{
	return (int64_t)cpu->socket << 32 | cpu->die;
}

/* Intel's drivers number the dies of all packages in one row. Returns that one's first CPU, or NULL. */
static const struct cpu_place *find_die(const struct cpu_topology *topology, int number)
{
	const struct cpu_place *found = NULL;

	for (int i = 0; i <= number; i++) {
		int64_t after = found ? die_key(found) : -1;

		found = NULL;
		for (const struct cpu_place *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count;
		     cpu++)
			if (die_key(cpu) > after && (!found || die_key(cpu) < die_key(found)))
				found = cpu;
		if (!found)
			break;
	}
	return found;
}

/* A package's sensor is read on its first CPU, and a core's on one of its threads. */
static bool intel_sensor_interrupts(const struct cpu_topology *topology, int die, int core_id,
                                    const struct cpuset *cpus)
{
	const struct cpu_place *first = topology ? find_die(topology, die) : NULL;
	bool known = false;

	if (!first || core_id < 0)
		return !first || cpuset_has(cpus, first->id);
	for (const struct cpu_place *cpu = first; cpu < topology->cpus + topology->cpu_count; cpu++) {
		if (die_key(cpu) != die_key(first) || cpu->core_id != core_id)
			continue;
		if (cpuset_has(cpus, cpu->id))
			return true;
		known = true;
	}
	return !known;
}

bool sensor_runs_on_cpu(const char *chip)
{
	return patterns_match("coretemp x86_pkg_temp via_cputemp dell_smm", chip);
}

bool sensor_interrupts(const char *chip, int instance, const char *label, const struct cpu_topology *topology,
                       const struct cpuset *cpus)
{
	if (cpuset_next(cpus, 0) < 0 || !sensor_runs_on_cpu(chip))
		return false;
	/* Dell's firmware answers in system management mode, which stops every CPU. */
	if (strcmp(chip, "dell_smm") == 0)
		return true;
	if (strcmp(chip, "via_cputemp") == 0)
		return instance < 0 || cpuset_has(cpus, instance);
	return intel_sensor_interrupts(topology, instance, parse_numbered_name(label, "Core "), cpus);
}
