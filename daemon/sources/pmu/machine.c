#include "sources/pmu/machine.h"

#include "base/array.h"
#include "base/file.h"
#include "base/map.h"

#include <string.h>

static int compare_names(const void *a, const void *b)
{
	return strverscmp(a, b);
}

static uint64_t hash_pmu(int root_fd, const char *name)
{
	AUTO_PMU struct pmu pmu = PMU_CLOSED;

	(void)pmu_open(root_fd, name, &pmu);
	return map_hash(name, strlen(name)) ^ map_hash(&pmu.cpus, sizeof(pmu.cpus));
}

static int list_pmus(struct machine *machine)
{
	AUTO(closedir) DIR *dir = file_list(machine->root_fd, PMU_DIRECTORY);

	FOREACH_DIRENT(entry, dir) {
		size_t size = strlen(entry->d_name) + 1;

		if (size > PMU_NAME_MAX)
			continue;
		if (ARRAY_RESERVE(machine->pmus, machine->pmu_capacity, machine->pmu_count + 1) < 0)
			return -ENOMEM;
		memcpy(machine->pmus[machine->pmu_count++], entry->d_name, size);
		machine->pmu_hash += hash_pmu(machine->root_fd, entry->d_name);
	}
	if (machine->pmus)
		qsort(machine->pmus, machine->pmu_count, sizeof(machine->pmus[0]), compare_names);
	return 0;
}

int machine_read(struct machine *machine, int root_fd, const struct cpu_topology *first,
                 const struct cpuset *isolated, const struct counters_settings *settings)
{
	int r;

	*machine = (struct machine){ .root_fd = root_fd, .reads_by_neighbours = settings->isolated_sockets };
	machine->excluded_by_default =
		isolation_excluded(isolated, settings->exclude_cpus, &machine->excluded);
	r = cpu_topology_update(root_fd, first, &machine->topology);
	return r < 0 ? r : list_pmus(machine);
}

void machine_clear(struct machine *machine)
{
	cpu_topology_free(machine->topology);
	free(machine->pmus);
	*machine = (struct machine){ .root_fd = -1 };
}

int machine_sites(const struct machine *machine, const struct pmu *pmu, struct site **ret)
{
	const struct cpu_topology *topology = machine->topology;
	AUTO_FREE struct site *sites = calloc(topology->cpu_count, sizeof(*sites));
	AUTO_FREE unsigned *per_socket = calloc(topology->socket_count, sizeof(*per_socket));
	int count = 0;

	if (!sites || !per_socket)
		return -ENOMEM;
	for (size_t i = 0; i < topology->cpu_count; i++) {
		const struct cpu_place *cpu = &topology->cpus[i];

		if (!pmu->any_cpu && !cpuset_has(&pmu->cpus, cpu->id))
			continue;
		sites[count].cpu = cpu;
		sites[count].rank = per_socket[cpu_topology_socket_index(topology, cpu->socket)]++;
		sites[count].first = count == 0;
		count++;
	}
	for (int i = 0; i < count; i++)
		sites[i].ranks = per_socket[cpu_topology_socket_index(topology, sites[i].cpu->socket)];
	*ret = TAKE(sites);
	return count;
}

bool machine_pmus_changed(const struct machine *machine)
{
	struct machine now = { .root_fd = machine->root_fd };
	bool changed = list_pmus(&now) < 0 || now.pmu_hash != machine->pmu_hash;

	machine_clear(&now);
	return changed;
}

bool machine_has_pmu(const struct machine *machine, const char *pattern)
{
	for (size_t i = 0; i < machine->pmu_count; i++)
		if (pmu_match(pattern, machine->pmus[i]) >= 0)
			return true;
	return false;
}

bool machine_has_smt(const struct machine *machine)
{
	for (size_t i = 0; i < machine->topology->cpu_count; i++)
		if (machine->topology->cpus[i].core != machine->topology->cpus[i].id)
			return true;
	return false;
}
