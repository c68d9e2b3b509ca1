#include "sources/system/topology.h"

#include "base/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define CPU_DIRECTORY "sys/devices/system/cpu"
#define NODE_DIRECTORY "sys/devices/system/node"
#define CPU_LIST_TEXT_MAX (CPUS_MAX * 3) /* every second CPU, as on some two-socket machines */
#define CPUINFO_BLOCK_MAX 4096

int cpu_mask_parse(const char *mask, struct cpuset *ret)
{
	struct cpuset set = { 0 };
	unsigned bit = 0;

	for (size_t i = strlen(mask); i-- > 0;) {
		int letter = tolower((unsigned char)mask[i]);
		unsigned digit = isdigit(letter) ? letter - '0' : letter - 'a' + 10;

		if (letter == ',')
			continue;
		if (!isxdigit(letter) || bit >= CPUS_MAX)
			return -EINVAL;
		set.words[bit / 64] |= (uint64_t)digit << bit % 64;
		bit += 4;
	}
	*ret = set;
	return 0;
}

static int read_list(int dir_fd, const char *name, struct cpuset *ret)
{
	char text[CPU_LIST_TEXT_MAX];
	int r = file_read_text(dir_fd, text, sizeof(text), "%s", name);

	return r < 0 ? r : cpuset_parse(text, ret);
}

/* The kernel gives most sets twice. Old kernels and some captures have only the mask. */
static int read_set(int dir_fd, const char *list_name, const char *mask_name, struct cpuset *ret)
{
	char text[CPUS_MAX / 3];
	int r;

	if (read_list(dir_fd, list_name, ret) == 0)
		return 0;
	r = file_read_text(dir_fd, text, sizeof(text), "%s", mask_name);
	return r < 0 ? r : cpu_mask_parse(text, ret);
}

/* Copies the value of the line "KEY<blanks>: VALUE" in the first block. Without one, the value is empty. */
static const char *cpuinfo_value(const char *text, const char *key, char *ret, size_t size)
{
	size_t key_length = strlen(key);

	ret[0] = '\0';
	for (size_t length; (length = strcspn(text, "\n")) > 0; text += length + (text[length] == '\n')) {
		const char *value;

		if (strncmp(text, key, key_length) != 0)
			continue;
		value = text + key_length + strspn(text + key_length, " \t");
		if (*value != ':')
			continue;
		value += 1 + strspn(value + 1, " \t");
		snprintf(ret, size, "%.*s", (int)(text + length - value), value);
		break;
	}
	return ret;
}

static int cpuinfo_number(const char *text, const char *key)
{
	char value[16];

	return parse_numbered_name(cpuinfo_value(text, key, value, sizeof(value)), "");
}

void cpu_identity_parse(const char *cpuinfo, struct cpu_identity *ret)
{
	static const char *const vendors[] = {
		[CPU_VENDOR_INTEL] = "GenuineIntel",
		[CPU_VENDOR_AMD] = "AuthenticAMD",
		[CPU_VENDOR_HYGON] = "HygonGenuine",
	};
	char value[CPUINFO_BLOCK_MAX], *rest = value;

	*ret = (struct cpu_identity){
		.family = cpuinfo_number(cpuinfo, "cpu family"),
		.model = cpuinfo_number(cpuinfo, "model"),
		.stepping = cpuinfo_number(cpuinfo, "stepping"),
	};
	cpuinfo_value(cpuinfo, "model name", ret->name, sizeof(ret->name));
	for (size_t end = strlen(ret->name); end > 0 && ret->name[end - 1] == ' ';)
		ret->name[--end] = '\0';
	cpuinfo_value(cpuinfo, "vendor_id", value, sizeof(value));
	for (size_t i = CPU_VENDOR_INTEL; i < ARRAY_SIZE(vendors); i++)
		if (strcmp(value, vendors[i]) == 0)
			ret->vendor = i;
	cpuinfo_value(cpuinfo, "flags", value, sizeof(value));
	while (rest)
		ret->hypervisor |= strcmp(strsep(&rest, " "), "hypervisor") == 0;
}

static void read_identity(int root_fd, struct cpu_identity *ret)
{
	char text[CPUINFO_BLOCK_MAX];

	if (file_read_text(root_fd, text, sizeof(text), "proc/cpuinfo") < 0)
		text[0] = '\0';
	cpu_identity_parse(text, ret);
}

static void read_online(int root_fd, struct cpuset *ret)
{
	AUTO(closedir) DIR *dir = NULL;

	if (read_list(root_fd, CPU_DIRECTORY "/online", ret) == 0 && cpuset_count(ret) > 0)
		return;
	dir = file_list(root_fd, CPU_DIRECTORY);
	FOREACH_DIRENT(entry, dir) {
		int cpu = parse_numbered_name(entry->d_name, "cpu");
		uint64_t online;

		/* A CPU that cannot be taken offline has no such file. */
		if (cpu >= 0 && (file_read_u64(dirfd(dir), &online, "cpu%d/online", cpu) < 0 || online))
			cpuset_add(ret, cpu);
	}
}

static int read_id(int dir_fd, const char *name, int fallback)
{
	uint64_t id;

	return file_read_u64(dir_fd, &id, "%s", name) == 0 && id <= INT_MAX ? (int)id : fallback;
}

static struct cpu_place read_place(int root_fd, const struct cpuset *online, int cpu)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_PATH, CPU_DIRECTORY "/cpu%d/topology", cpu);
	struct cpu_place place = { .id = cpu, .core = cpu, .core_id = cpu, .node = -1 };
	struct cpuset siblings;

	if (fd < 0)
		return place;
	place.socket = read_id(fd, "physical_package_id", 0);
	place.die = read_id(fd, "die_id", 0);
	if (read_set(fd, "thread_siblings_list", "thread_siblings", &siblings) == 0 ||
	    read_set(fd, "core_cpus_list", "core_cpus", &siblings) == 0)
		FOREACH_CPU(sibling, &siblings)
			if (sibling < place.core && cpuset_has(online, sibling))
				place.core = sibling;
	place.core_id = read_id(fd, "core_id", place.core);
	return place;
}

/* A hypervisor's lists of siblings can contradict each other, or span sockets. */
static void join_cores(struct cpu_topology *topology)
{
	for (struct cpu_place *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count; cpu++) {
		const struct cpu_place *first = cpu_topology_find(topology, cpu->core);

		cpu->core = first && first->socket == cpu->socket ? first->core : cpu->id;
	}
}

static int compare_ids(const void *a, const void *b)
{
	return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

const struct cpu_place *cpu_topology_find(const struct cpu_topology *topology, int cpu)
{
	return bsearch(&cpu, topology->cpus, topology->cpu_count, sizeof(*topology->cpus), compare_ids);
}

int cpu_topology_socket_index(const struct cpu_topology *topology, int socket)
{
	for (size_t i = 0; i < topology->socket_count; i++)
		if (topology->sockets[i] == socket)
			return (int)i;
	return -1;
}

static void read_node_cpus(int nodes_fd, int node, struct cpu_topology *topology)
{
	AUTO_CLOSE int fd = file_open(nodes_fd, O_PATH, "node%d", node);
	struct cpuset cpus;

	if (fd < 0 || read_set(fd, "cpulist", "cpumap", &cpus) < 0)
		return;
	for (size_t i = 0; i < topology->cpu_count; i++)
		if (cpuset_has(&cpus, topology->cpus[i].id))
			topology->cpus[i].node = node;
}

static void read_nodes(int root_fd, struct cpu_topology *topology)
{
	AUTO(closedir) DIR *dir = file_list(root_fd, NODE_DIRECTORY);

	FOREACH_DIRENT(entry, dir) {
		int node = parse_numbered_name(entry->d_name, "node");

		if (node < 0 || topology->node_count == NODES_MAX)
			continue;
		topology->nodes[topology->node_count++] = node;
		read_node_cpus(dirfd(dir), node, topology);
	}
	qsort(topology->nodes, topology->node_count, sizeof(int), compare_ids);
}

/* The CPUs whose figure in `file` is below `share` of the highest. */
static void find_slower(int root_fd, const struct cpuset *online, const char *file, double share,
                        struct cpuset *ret)
{
	uint64_t highest = 0, value;

	FOREACH_CPU(cpu, online)
		if (file_read_u64(root_fd, &value, CPU_DIRECTORY "/cpu%d/%s", cpu, file) == 0 &&
		    value > highest)
			highest = value;
	FOREACH_CPU(cpu, online)
		if (highest > 0 &&
		    file_read_u64(root_fd, &value, CPU_DIRECTORY "/cpu%d/%s", cpu, file) == 0 &&
		    (double)value < (double)highest * share)
			cpuset_add(ret, cpu);
}

static bool shares_cluster(int root_fd, int cpu)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_PATH, CPU_DIRECTORY "/cpu%d/topology", cpu);
	struct cpuset cluster, core;

	return fd >= 0 && read_list(fd, "cluster_cpus_list", &cluster) == 0 &&
	       read_list(fd, "thread_siblings_list", &core) == 0 &&
	       cpuset_count(&cluster) > cpuset_count(&core);
}

/*
 * Without the PMUs' word. Speed Select also gives a Xeon's cores different base frequencies, so on Intel a
 * slower core counts only if it shares its L2 cache with other cores. Elsewhere the scheduler's capacity
 * tells, with a margin for favoured cores.
 */
static void infer_efficient(int root_fd, const struct cpu_topology *topology, struct cpuset *ret)
{
	struct cpuset slower = { 0 };

	if (topology->identity.vendor != CPU_VENDOR_INTEL) {
		find_slower(root_fd, &topology->online, "cpu_capacity", 0.75, ret);
		return;
	}
	find_slower(root_fd, &topology->online, "cpufreq/base_frequency", 1, &slower);
	FOREACH_CPU(cpu, &slower)
		if (shares_cluster(root_fd, cpu))
			cpuset_add(ret, cpu);
}

static void read_types(int root_fd, const struct cpu_topology *first, struct cpu_topology *topology)
{
	struct cpuset listed = { 0 };
	bool lists_performance =
		read_list(root_fd, "sys/bus/event_source/devices/cpu_core/cpus", &listed) == 0;

	if (!lists_performance) {
		if (first)
			topology->slower = first->slower;
		else
			infer_efficient(root_fd, topology, &topology->slower);
		listed = topology->slower;
		if (cpuset_count(&listed) == 0)
			return;
	}
	for (struct cpu_place *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count; cpu++)
		cpu->type = cpuset_has(&listed, cpu->id) == lists_performance ? CORE_PERFORMANCE
		                                                              : CORE_EFFICIENCY;
}

int cpu_topology_read(int root_fd, struct cpu_topology **ret)
{
	return cpu_topology_update(root_fd, NULL, ret);
}

int cpu_topology_update(int root_fd, const struct cpu_topology *first, struct cpu_topology **ret)
{
	AUTO(cpu_topology_free) struct cpu_topology *topology = calloc(1, sizeof(*topology));
	unsigned count;

	if (!topology)
		return -ENOMEM;
	read_online(root_fd, &topology->online);
	count = cpuset_count(&topology->online);
	if (count == 0)
		return -ENOENT;
	topology->cpus = calloc(count, sizeof(*topology->cpus));
	topology->sockets = calloc(count, sizeof(int));
	topology->nodes = calloc(NODES_MAX, sizeof(int));
	if (!topology->cpus || !topology->sockets || !topology->nodes)
		return -ENOMEM;

	FOREACH_CPU(cpu, &topology->online) {
		struct cpu_place place = read_place(root_fd, &topology->online, cpu);

		topology->cpus[topology->cpu_count++] = place;
		if (cpu_topology_socket_index(topology, place.socket) < 0)
			topology->sockets[topology->socket_count++] = place.socket;
	}
	join_cores(topology);
	qsort(topology->sockets, topology->socket_count, sizeof(int), compare_ids);
	if (first)
		topology->identity = first->identity;
	else
		read_identity(root_fd, &topology->identity);
	read_nodes(root_fd, topology);
	read_types(root_fd, first, topology);
	*ret = TAKE(topology);
	return 0;
}

void cpu_topology_free(struct cpu_topology *topology)
{
	if (!topology)
		return;
	free(topology->cpus);
	free(topology->sockets);
	free(topology->nodes);
	free(topology);
}
