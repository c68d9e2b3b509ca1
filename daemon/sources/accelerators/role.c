/* The worker for the devices of DRM drivers. Every call that can reach one of them is made in a lane. */
#include "sources/ftrace.h"
#include "sources/gpu/amd_block_sampler.h"
#include "sources/gpu/amd_blocks.h"
#include "sources/gpu/drm_sampler.h"
#include "sources/gpu/drm_shared.h"
#include "sources/gpu/intel_memory.h"
#include "sources/gpu/intel_pmu.h"
#include "sources/gpu/nvml_library.h"
#include "sources/npu/sampler.h"
#include "sources/tasks/view.h"

#include <linux/capability.h>

static void *prepare(const struct role_context *context, struct privileges *privileges)
{
	static struct drm_shared shared;
	const struct gpu_settings *settings = context->settings[0];
	struct proc_view view;

	if (!settings)
		return NULL;
	privileges->capabilities |= CAPABILITY(CAP_PERFMON) | perf_capabilities();
	shared.nvml_runs = nvml_wanted(context);
	if (!settings->processes)
		return &shared;
	privileges->capabilities |= CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_DAC_READ_SEARCH);
	proc_view_probe(context->root_fd, &view);
	shared.knows_kernel_pids = context->sysroot[0] || view.global_pids;
	if (settings->jobs && shared.knows_kernel_pids)
		job_trace_create(&shared.trace, context->root_fd);
	return &shared;
}

static void clean_up(const struct role_context *context)
{
	ftrace_remove_unused(context->root_fd);
}

const struct role role_gpu = {
	.name = "gpu",
	.samplers = { &drm_sampler, &amd_block_sampler, &npu_sampler },
	.privileges = {
		.groups = (const char *const[]){ "render", "video", NULL },
		.syscalls = (const char *const[]){ "perf_event_open", NULL },
		.ioctls = (const struct ioctl_rule[]){ { DRM_IOCTL_I915_QUERY }, { XE_IOCTL_QUERY }, { AMD_BLOCKS_IOCTL }, { 0 } },
		.starts_threads = true,
	},
	.prepare = prepare,
	.clean_up = clean_up,
};
