#include "sources/pmu/machine.h"

#include "base/array.h"
#include "base/file.h"

#include <string.h>

static void exclude_listed(struct machine *machine, const char *file)
{
	struct cpuset cpus;
	char text[4096];

	/* Without nohz_full=, its file says "(null)". */
	if (file_read_text(machine->root_fd, text, sizeof(text), "sys/devices/system/cpu/%s", file) < 0 ||
	    cpuset_parse(text, &cpus) < 0)
		return;
	FOREACH_CPU(cpu, &cpus)
		cpuset_add(&machine->excluded, cpu);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(a, b);
}

static int list_pmus(struct machine *machine)
{
	AUTO(closedir) DIR *dir = file_list(machine->root_fd, PMU_DIRECTORY);

	FOREACH_DIRENT(entry, dir) {
		size_t size = strlen(entry->d_name) + 1;

		if (size > PMU_NAME_MAX || machine->pmu_count == MACHINE_PMUS_MAX)
			continue;
		if (ARRAY_RESERVE(machine->pmus, machine->pmu_capacity, machine->pmu_count + 1) < 0)
			return -ENOMEM;
		memcpy(machine->pmus[machine->pmu_count++], entry->d_name, size);
	}
	if (machine->pmus)
		qsort(machine->pmus, machine->pmu_count, sizeof(machine->pmus[0]), compare_names);
	return 0;
}

int machine_read(struct machine *machine, int root_fd, const char *exclude_cpus)
{
	int r;

	*machine = (struct machine){ .root_fd = root_fd };
	r = cpu_topology_read(root_fd, &machine->topology);
	if (r < 0)
		return r;
	machine->excluded_by_default = cpuset_parse(exclude_cpus, &machine->excluded) < 0;
	if (machine->excluded_by_default) {
		exclude_listed(machine, "isolated");
		exclude_listed(machine, "nohz_full");
	}
	return list_pmus(machine);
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
	bool changed = list_pmus(&now) < 0 || now.pmu_count != machine->pmu_count;

	for (size_t i = 0; !changed && i < now.pmu_count; i++)
		changed = strcmp(now.pmus[i], machine->pmus[i]) != 0;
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
