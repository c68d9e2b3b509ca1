/* The names that container runtimes, the kubelet, Proxmox and Slurm keep. Any of this can block. */
#pragma once

#include "common/workload.h"

#include <stdbool.h>

/* Replaces the workload's name, and returns whether it did. `mount_fd` is the cgroup hierarchy. */
bool registries_find_name(int root_fd, int mount_fd, struct workload *workload);
