/* The CPUs on which the daemon's processes run. */
#pragma once

/*
 * Takes the isolated CPUs out of this process's affinity, which its children inherit. An affinity that has no
 * other CPU is the administrator's choice, and stays. Once is enough, since only cpuset partitions come
 * later, and the kernel itself moves every other process out of those.
 */
void affinity_leave_isolated(int root_fd);
