#include "sources/pmu/neighbours.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

static bool is_intel(const struct machine *machine)
{
	return machine->topology->identity.vendor == CPU_VENDOR_INTEL;
}

/* They lie within the thread's affinity, so an administrator's CPUAffinity= holds. */
static int find(const struct machine *machine, int cpu, struct cpuset *ret_allowed, struct cpuset *ret)
{
	const struct cpu_topology *topology = machine->topology;
	const struct cpu_place *owner = cpu_topology_find(topology, cpu);

	*ret = (struct cpuset){ 0 };
	if (sched_getaffinity(0, sizeof(*ret_allowed), (cpu_set_t *)ret_allowed) < 0)
		return -errno;
	for (size_t i = 0; owner && i < topology->cpu_count; i++) {
		const struct cpu_place *other = &topology->cpus[i];

		/* Each Intel die has its own registers, and the kernel reads those of the die that asks. */
		if (other->socket == owner->socket && (other->die == owner->die || !is_intel(machine)) &&
		    cpuset_has(ret_allowed, other->id) && !cpuset_has(&machine->excluded, other->id))
			cpuset_add(ret, other->id);
	}
	return cpuset_count(ret) > 0 ? 0 : -ENODEV;
}

bool neighbours_can_read(const struct machine *machine, const char *pmu, int cpu)
{
	struct cpuset allowed, neighbours;

	if (!machine->excluded_by_default || !cpuset_has(&machine->excluded, cpu))
		return false;
	if (strcmp(pmu, "power") != 0 && !(is_intel(machine) && pmu_match("uncore_*", pmu) >= 0))
		return false;
	return find(machine, cpu, &allowed, &neighbours) == 0;
}

int neighbours_enter(const struct machine *machine, int cpu, struct cpuset *ret_former)
{
	struct cpuset neighbours;
	int r = find(machine, cpu, ret_former, &neighbours);

	if (r < 0)
		return r;
	return sched_setaffinity(0, sizeof(neighbours), (const cpu_set_t *)&neighbours) < 0 ? -errno : 0;
}

void neighbours_leave(const struct cpuset *former)
{
	(void)sched_setaffinity(0, sizeof(*former), (const cpu_set_t *)former);
}
