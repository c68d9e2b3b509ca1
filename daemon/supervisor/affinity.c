#include "supervisor/affinity.h"

#include "base/log.h"
#include "sources/isolation.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

void affinity_leave_isolated(int root_fd)
{
	struct cpuset allowed = { 0 }, kept = { 0 };
	struct isolation isolation;

	isolation_init(&isolation, root_fd);
	sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	FOREACH_CPU(cpu, &allowed)
		if (!cpuset_has(&isolation.cpus, cpu))
			cpuset_add(&kept, cpu);

	/* Setting the same mask again would shut out the CPUs that are offline now. */
	if (cpuset_count(&kept) == cpuset_count(&allowed))
		return;
	if (cpuset_count(&kept) == 0)
		log_warning("hwmond runs on isolated CPUs, because its affinity has no others");
	else if (sched_setaffinity(0, sizeof(kept), (const cpu_set_t *)&kept) < 0)
		log_warning("cannot keep off the isolated CPUs: %s; set CPUAffinity=", strerror(errno));
}
