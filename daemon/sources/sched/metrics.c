#include "sources/sched/metrics.h"

#include "sources/sched/event_types.h"

#include <hwmond/cleanup.h>

#define MIB (INT64_C(1) << 20)

const struct metric sched_metrics[SCHED_METRIC_COUNT] = {
	[SCHED_METRIC_SWITCHES] = {
		.name = "sched_switches_per_second",
		.unit = "per_second",
		.help = "Context switches, by what left the CPU: a task that blocked (voluntary), a task that "
		        "could have run on (preempted), or the idle loop (idle).",
		.scope = "cpu",
		.labels = { "cpu", "kind" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "While the method ftrace is throttled, the sum is the kernel's own count, and its division "
		            "among CPUs and kinds follows the part that was traced. That count includes the "
		            "switches of excluded CPUs.",
	},
	[SCHED_METRIC_MIGRATIONS] = {
		.name = "sched_migrations_per_second",
		.unit = "per_second",
		.help = "Times that a thread got this CPU after it last ran on another.",
		.scope = "cpu",
		.labels = { "cpu" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SCHED_METRIC_WAKEUPS] = {
		.name = "sched_wakeups_per_second",
		.unit = "per_second",
		.help = "Threads woken or started.",
		.scope = "host",
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SCHED_METRIC_WAITING] = {
		.name = "sched_wait_seconds_per_second",
		.unit = "seconds_per_second",
		.help = "Time that threads waited for a CPU, added up: the mean number of waiting threads.",
		.scope = "host",
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SCHED_METRIC_WAIT_HISTOGRAM] = {
		.name = "sched_wait_seconds",
		.unit = "seconds",
		.help = "Run-queue waits, each from a wake-up or preemption until the thread gets a CPU.",
		.scope = "host",
		.kind = METRIC_HISTOGRAM,
		.visibility = VISIBILITY_NORMAL,
	},
	[SCHED_METRIC_WAIT_P50] = {
		.name = "sched_wait_p50_seconds",
		.unit = "seconds",
		.help = "Median run-queue wait, from a wake-up or preemption until the thread gets a CPU.",
		.scope = "host",
		.kind = METRIC_QUANTILE,
		.visibility = VISIBILITY_NORMAL,
		.histogram = &sched_metrics[SCHED_METRIC_WAIT_HISTOGRAM],
		.quantile = 0.5,
	},
	[SCHED_METRIC_WAIT_P99] = {
		.name = "sched_wait_p99_seconds",
		.unit = "seconds",
		.help = "The run-queue wait that one in a hundred exceeds.",
		.scope = "host",
		.kind = METRIC_QUANTILE,
		.visibility = VISIBILITY_NORMAL,
		.histogram = &sched_metrics[SCHED_METRIC_WAIT_HISTOGRAM],
		.quantile = 0.99,
	},
	[SCHED_METRIC_WAIT_MAX] = {
		.name = "sched_wait_max_seconds",
		.unit = "seconds",
		.help = "The longest run-queue wait. With the method ftrace, the longest that was traced from start to end.",
		.scope = "host",
		.kind = METRIC_PEAK,
		.visibility = VISIBILITY_NORMAL,
	},
	[SCHED_METRIC_LOST] = {
		.name = "sched_lost_events_per_second",
		.unit = "per_second",
		.help = "Trace events that the kernel overwrote before hwmond read them.",
		.scope = "host",
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.account = ACCOUNT_LOSS,
	},
	[SCHED_METRIC_HOOK_COST] = {
		.name = "sched_trace_cpu_seconds_per_second",
		.unit = "seconds_per_second",
		.help = "CPU time that the kernel spends counting and recording events for hwmond. It is charged to the "
		        "tasks that switch, not to hwmond.",
		.scope = "host",
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.account = ACCOUNT_COST,
		.estimate = "Always: the number of recorded events times sched.event_cost_ns, and a quarter of "
		            "that for each switch that BPF counts.",
	},
	[SCHED_METRIC_OVERFLOWS] = {
		.name = "sched_overflows_per_second",
		.unit = "per_second",
		.help = "Times that the BPF program found no room in a map: for a thread (threads), for news of "
		        "one (records), or for a pair of victim and culprit (blames). Only rows lose by it.",
		.scope = "host",
		.labels = { "map" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.account = ACCOUNT_LOSS,
	},
};

static const struct setting settings[] = {
	{
		.key = "method",
		.type = SETTING_CHOICE,
		SETTING_FIELD(struct sched_settings, method),
		.fallback = "auto",
		.choices = (const char *const[]){ "auto", "bpf", "ftrace", NULL },
		.help = "How switches and waits are counted. bpf counts in the kernel and sees them all "
			"under "
			"any load. ftrace reads a trace, within the budgets below. auto is bpf where the "
			"kernel accepts it, and else ftrace. Single events always come from ftrace.",
	},
	{
		.key = "max_threads",
		.type = SETTING_INTEGER,
		SETTING_FIELD(struct sched_settings, max_threads),
		.fallback = "0",
		.max = 1 << 20,
		.help = "The size of the BPF program's table of threads, which is rounded up to a power of "
			"two "
			"and to at least 64. It should be twice the number that run within two seconds. Each "
			"takes 128 bytes, and 8 more for every 64 CPUs. 0 means 256 for each CPU, from 8192 "
			"to 131072.",
	},
	{
		.key = "overhead_budget",
		.type = SETTING_SHARE,
		SETTING_FIELD(struct sched_settings, overhead_budget),
		.fallback = "3%",
		.help = "The share of the busiest CPU that tracing may cost. Above it, hwmond traces only "
			"part of the time and reports the coverage. With off it traces every switch, "
			"whatever that costs. While BPF counts, this affects only single events.",
	},
	{
		.key = "reader_budget",
		.type = SETTING_SHARE,
		SETTING_FIELD(struct sched_settings, reader_budget),
		.fallback = "20%",
		.help = "The share of one CPU that hwmond may spend on reading the trace of all CPUs. Above "
			"it, hwmond traces only part of the time. It does not apply while overhead_budget "
			"is off.",
	},
	{
		.key = "event_cost_ns",
		.type = SETTING_INTEGER,
		SETTING_FIELD(struct sched_settings, event_cost_ns),
		.fallback = "300",
		.min = 1,
		.max = 1000000,
		.help = "The nanoseconds that the kernel takes to record one switch or wake-up. The budget "
			"and the cost in status rest on this figure.",
	},
	{
		.key = "buffer_size",
		.type = SETTING_SIZE,
		SETTING_FIELD(struct sched_settings, buffer_bytes),
		.fallback = "0",
		.max = 1024 * MIB,
		.help = "The kernel's trace buffer for each CPU. 0 means 1M each and at most 64M in all, or "
			"8M each and at most 256M in all when overhead_budget is off. Raise it if events "
			"are lost.",
	},
	{
		.key = "events_size",
		.type = SETTING_SIZE,
		SETTING_FIELD(struct sched_settings, events_bytes),
		.fallback = "8M",
		.max = 4096 * MIB,
		.help = "The most memory for the latest single switches and wake-ups, which root can fetch "
			"with hwmonctl trace. Each takes 16 bytes. 0 keeps none, and BPF then needs no "
			"ftrace.",
	},
	{
		.key = "events_age",
		.type = SETTING_DURATION,
		SETTING_FIELD(struct sched_settings, events_age_ms),
		.fallback = "30s",
		.min = 1000,
		.max = 86400000,
		.help = "How long single events are kept if events_size has room. Older ones give their "
			"memory back.",
	},
	EXCLUDE_CPUS_SETTING(struct sched_settings, "They are not traced."),
};

static const struct trace_event_type event_types[EVENT_KIND_COUNT] = {
	[EVENT_SWITCH] = { "switch", TRACE_CPU | TRACE_NEXT_TASK | TRACE_LEFT_TASK },
	[EVENT_WAKEUP] = { "wakeup", TRACE_CPU | TRACE_NEXT_TASK },
	[EVENT_LOST] = { "lost", TRACE_CPU, .number_key = "count", .no_number = 0 },
	[EVENT_THROTTLED] = { "throttled" },
	[EVENT_RESUMED] = { "resumed" },
};

const struct source source_sched = {
	.name = "sched",
	.help = "Context switches, migrations, and waits for a CPU with who caused them, from BPF or ftrace.",
	.metrics = sched_metrics,
	.metric_count = SCHED_METRIC_COUNT,
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.event_types = event_types,
	.event_type_count = ARRAY_SIZE(event_types),
};
