/* stat, status, schedstat, io, cmdline, cgroup and mountinfo of a process. */
#include "common/command_line.h"
#include "fuzz/fuzz.h"
#include "sources/tasks/parse.h"

#include <assert.h>
#include <hwmond/cleanup.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	char cgroup[FIELD_TEXT_MAX];
	struct proc_status status;

	proc_parse_stat(text, &(struct proc_stat){ 0 });
	proc_parse_schedstat(text, &(struct proc_schedstat){ 0 });
	proc_parse_io(text, &(struct proc_io){ 0 });
	place_find(text, place_outermost(text) + size % 2, &(struct place_level){ 0 });
	command_line_join((const char *)data, size, cgroup, 4 + size % 64);
	proc_parse_mount(text, &(struct proc_mount){ 0 });
	if (proc_parse_cgroup(text, cgroup) == 0)
		assert(cgroup[0] == '/' && !strchr(cgroup, '\n'));
	if (proc_parse_status(text, &status) == 0)
		assert(status.pid > 0 && strlen(status.name) < sizeof(status.name) &&
		       strlen(status.affinity) < sizeof(status.affinity));
	return 0;
}
