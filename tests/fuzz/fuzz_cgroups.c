/* The path of a cgroup, which a user can choose, and its files. */
#include "common/workload.h"
#include "fuzz/fuzz.h"
#include "sources/workloads/files.h"

#include <assert.h>
#include <hwmond/cleanup.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct disks disks = { .root_fd = -1 };
	struct workload workload, again;

	workload_of(text, &workload);
	workload_of(workload.cgroup, &again);
	assert(strcmp(workload.cgroup, again.cgroup) == 0 && strcmp(workload.name, again.name) == 0);
	assert(strcmp(workload.cgroup, "/") == 0 ||
	       strncmp(text, workload.cgroup, strlen(workload.cgroup)) == 0);

	cgroup_parse_key(text, "oom_kill");
	cgroup_parse_stall_us(text);
	cgroup_parse_quota(text);
	cgroup_parse_io(text, &disks, (uint64_t[CGROUP_COUNTER_COUNT]){ 0 });
	disks_forget(&disks);
	return 0;
}
