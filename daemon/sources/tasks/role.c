#include "sources/tasks/role.h"

#include "sources/ftrace.h"
#include "sources/tasks/lookup.h"
#include "sources/tasks/metrics.h"

#include <linux/capability.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
	SCHED,
	TASKS
};

/* Each possible CPU takes two descriptors, and each busy thread up to four. Returns the limit. */
static size_t raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
		return limit.rlim_max;
	return limit.rlim_cur;
}

static void *prepare(const struct role_context *context, struct privileges *privileges)
{
	struct tasks_shared *shared = calloc(1, sizeof(*shared));
	size_t descriptors = raise_descriptor_limit();

	if (!shared)
		return NULL;
	proc_view_probe(context->root_fd, &shared->view);
	if (context->settings[SCHED]) {
		sched_shared_init(&shared->sched, context->root_fd, context->settings[SCHED], privileges);
		shared->sched.lookup = tasks_lookup_new(context->root_fd, &shared->view);
	}
	if (context->settings[TASKS]) {
		shared->view.cpu_count =
			shared->view.own_pids ? (uint32_t)sysconf(_SC_NPROCESSORS_CONF) : CPUS_MAX;
		shared->view.spare_descriptors = descriptors / 4;
		if (shared->view.restricted)
			privileges->capabilities |= CAPABILITY(CAP_SYS_PTRACE);
		if (((const struct tasks_settings *)context->settings[TASKS])->inspect)
			privileges->capabilities |=
				CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_DAC_READ_SEARCH);
	}
	return shared;
}

static void clean_up(const struct role_context *context)
{
	ftrace_remove_unused(context->root_fd);
}

const struct role role_sched = {
	.name = "sched",
	.samplers = { [SCHED] = &sampler_sched, [TASKS] = &sampler_tasks },
	.privileges.ioctls = (const struct ioctl_rule[]){ { NS_GET_PARENT }, { 0 } },
	.prepare = prepare,
	.clean_up = clean_up,
};
