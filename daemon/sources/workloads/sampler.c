/* The source `workloads`, and its worker. Reading a cgroup can wait for a lock that the whole kernel shares.
 */
#include "sources/sampler.h"
#include "base/clock.h"
#include "base/file.h"
#include "sources/tasks/view.h"
#include "sources/workloads/account.h"
#include "sources/workloads/metrics.h"
#include "sources/workloads/names.h"
#include "sources/workloads/rows.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>

#define SPARE_DESCRIPTORS 128
#define V2_REMEDY "boot with systemd.unified_cgroup_hierarchy=1"

static const struct hierarchy {
	const char *mount, *sign; /* a file in its root */
	const char *detail, *remedy;
} hierarchies[] = {
	{ "sys/fs/cgroup", "cgroup.procs", "cgroup v2" },
	{ "sys/fs/cgroup", "cgroup.controllers", "cgroup v2" },
	{ "sys/fs/cgroup/unified", "cgroup.procs",
	  "the controllers are on cgroup v1: memory and disk traffic are sums over processes, and there are "
	  "no "
	  "limits, throttling or OOM kills",
	  V2_REMEDY },
	{ "sys/fs/cgroup/systemd", ".", NULL, V2_REMEDY },
	{ "sys/fs/cgroup/memory", ".", NULL, V2_REMEDY },
	{ "sys/fs/cgroup/cpuacct", ".", NULL, V2_REMEDY },
};

static const struct {
	const char *resource;
	int metric;
	enum cgroup_counter counter;
} totals[] = {
	{ NULL, WORKLOADS_METRIC_THROTTLED, CGROUP_THROTTLED_US },
	{ "cpu", WORKLOADS_METRIC_STALL, CGROUP_CPU_STALL_US },
	{ "memory", WORKLOADS_METRIC_STALL, CGROUP_MEMORY_STALL_US },
	{ "io", WORKLOADS_METRIC_STALL, CGROUP_IO_STALL_US },
};

struct workloads {
	struct tree tree;
	struct disks disks;
	struct names *names;
	struct rows_round round;
	int64_t round_ns;
	int series[ARRAY_SIZE(totals)];
	double rates[ARRAY_SIZE(totals)]; /* in the last second; NAN until a cgroup has had the figure */
};

static void update(struct workloads *workloads, int64_t now_ns)
{
	struct rows_round *round = &workloads->round;

	round->seconds = (double)(now_ns - workloads->round_ns) / NS_PER_S;
	workloads->round_ns = now_ns;
	account_second(&workloads->tree, &workloads->disks);
	names_update(workloads->names, &workloads->tree);
	workload_rows_send(&workloads->tree, round);
	round->all = false;
	output_left_out(round->out, source_workloads.caps, workloads->tree.refused);
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
		double rate = round->totals[totals[i].counter] / 1e6 / round->seconds;

		workloads->rates[i] = isnan(rate) ? workloads->rates[i] * 0 : rate;
	}
}

static int workloads_sample(void *state, const struct tick *tick)
{
	struct workloads *workloads = state;
	double seconds = (double)tick->elapsed_ns / NS_PER_S;

	if (tick->whole_second)
		update(workloads, tick->now_ns);
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		if (isnan(workloads->rates[i]))
			output_missing(workloads->round.out, workloads->series[i],
			               workloads->round.all ? STATE_PENDING : STATE_UNSUPPORTED);
		else
			output_rate(workloads->round.out, workloads->series[i], workloads->rates[i] * seconds,
			            seconds, 1);
	return workloads->tree.root->present ? 0 : -ESTALE;
}

static void workloads_close(void *state)
{
	struct workloads *workloads = state;

	names_free(workloads->names);
	disks_forget(&workloads->disks);
	tree_close(&workloads->tree);
	free(workloads);
}

DEFINE_CLEANUP(struct workloads *, workloads_close)

static const struct hierarchy *find_hierarchy(int root_fd)
{
	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++)
		if (file_exists(root_fd, "%s/%s", hierarchies[i].mount, hierarchies[i].sign))
			return &hierarchies[i];
	return NULL;
}

/* Each cgroup that is followed takes a descriptor. */
static size_t most_cgroups(const struct workloads_settings *settings, const rlim_t *descriptors)
{
	size_t room = descriptors && *descriptors > 2 * (rlim_t)SPARE_DESCRIPTORS
	                      ? *descriptors - SPARE_DESCRIPTORS
	                      : SPARE_DESCRIPTORS;

	return (size_t)settings->max_cgroups < room ? (size_t)settings->max_cgroups : room;
}

static int workloads_open(const struct sampler_context *context, void **ret_state)
{
	const struct hierarchy *hierarchy = find_hierarchy(context->root_fd);
	AUTO(workloads_close) struct workloads *workloads = hierarchy ? calloc(1, sizeof(*workloads)) : NULL;
	struct output *out = context->out;
	int r = -ENOMEM;

	if (!hierarchy)
		return output_fail(out, STATE_ABSENT, "mount -t cgroup2 none /sys/fs/cgroup",
		                   "no cgroups are mounted at /sys/fs/cgroup");
	if (workloads)
		r = tree_open(&workloads->tree, context->root_fd, context->sysroot, hierarchy->mount,
		              most_cgroups(context->settings, context->shared));
	if (r == 0 && !(workloads->names = names_new(&workloads->tree)))
		r = -ENOMEM;
	if (r < 0)
		return output_fail(out, STATE_FAILED, NULL, "cannot open /%s: %s", hierarchy->mount,
		                   strerror(-r));
	workloads->disks.root_fd = context->root_fd;
	workloads->round = (struct rows_round){ out, .legacy = hierarchy->remedy, .all = true };
	workloads->round_ns = clock_now_ns(CLOCK_MONOTONIC);
	account_second(&workloads->tree, &workloads->disks);
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
		workloads->series[i] = output_series(out, &source_workloads.metrics[totals[i].metric],
		                                     LABELS(totals[i].resource));
		workloads->rates[i] = NAN;
	}
	output_state(out, STATE_RUNNING, hierarchy->remedy, "%s",
	             hierarchy->detail
	                     ?: "cgroup v1: all figures are sums over processes, and there are no limits, "
	                        "throttling, stalls or OOM kills");
	*ret_state = TAKE(workloads);
	return 0;
}

static const struct sampler sampler_workloads = {
	.source = &source_workloads,
	.open = workloads_open,
	.sample = workloads_sample,
	.close = workloads_close,
};

/* Returns the limit on descriptors. */
static void *prepare(const struct role_context *context, struct privileges *privileges)
{
	rlim_t *descriptors = malloc(sizeof(*descriptors));
	struct rlimit limit = { 0 };
	struct proc_view view;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
		limit.rlim_cur = limit.rlim_max;
	if (descriptors)
		*descriptors = limit.rlim_cur;
	proc_view_probe(context->root_fd, &view);
	if (view.restricted)
		privileges->capabilities |= CAPABILITY(CAP_SYS_PTRACE);
	return descriptors;
}

const struct role role_cgroups = {
	.name = "cgroups",
	.samplers = { &sampler_workloads },
	.privileges = {
		/* Runtimes keep the names of containers where only root may look. */
		.capabilities = CAPABILITY(CAP_DAC_READ_SEARCH),
		.syscalls = (const char *const[]){ "inotify_init1", "inotify_add_watch", "inotify_rm_watch", NULL },
		.starts_threads = true,
	},
	.prepare = prepare,
};
