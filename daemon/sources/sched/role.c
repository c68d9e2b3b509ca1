#include "sources/sched/role.h"

#include <linux/capability.h>
#include <sys/resource.h>

#define BUFFER_BYTES_MIN (16 << 10)

enum {
	SCHED,
	TASKS
};

/*
 * A budget is checked when the reader wakes, so that must be soon. Without one, fewer wake-ups are
 * cheaper.
 */
static struct trace_buffer_size buffer_size(const struct sched_settings *settings)
{
	static const struct trace_buffer_size budgeted = { 1 << 20, 256 << 10 },
					      unlimited = { 8 << 20, 1 << 20 };
	struct trace_buffer_size size = settings->overhead_budget > 0 ? budgeted : unlimited;

	if (settings->buffer_bytes > 0)
		size.bytes =
			settings->buffer_bytes < BUFFER_BYTES_MIN ? BUFFER_BYTES_MIN : settings->buffer_bytes;
	return size;
}

/* Each possible CPU takes two descriptors, and each busy thread three. Returns the limit. */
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
	struct sched_shared *shared = calloc(1, sizeof(*shared));
	size_t descriptors = raise_descriptor_limit();

	if (!shared)
		return NULL;
	if (context->settings[SCHED])
		shared->instance = trace_instance_new(context->root_fd, buffer_size(context->settings[SCHED]),
		                                      &shared->problem);
	if (context->settings[TASKS]) {
		proc_view_probe(context->root_fd, &shared->view);
		shared->view.spare_descriptors = descriptors / 4;
		if (shared->view.restricted)
			privileges->capabilities |= CAPABILITY(CAP_SYS_PTRACE);
	}
	return shared;
}

static void clean_up(const struct role_context *context)
{
	trace_instances_remove_unused(context->root_fd);
}

const struct role role_sched = {
	.name = "sched",
	.samplers = { [SCHED] = &sampler_sched, [TASKS] = &sampler_tasks },
	.prepare = prepare,
	.clean_up = clean_up,
};
