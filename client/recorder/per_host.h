/* `record --per-host`: a launcher starts it once for each rank, and each host gets one recording. */
#pragma once

#include <limits.h>

#include "job/peers.h"

/*
 * Makes the folder, and writes this host's path in it. Returns the peers if we lead. Otherwise *ret_leader_fd
 * is for job_run_as_peer(); it is -1, after a message, if nobody will record.
 */
struct peers *per_host_meet(const char *folder, char ret_path[static PATH_MAX], int *ret_leader_fd);
