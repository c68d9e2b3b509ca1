#include "verb.h"

static const struct verb verbs[] = {
	{ "why", "say what held work back and who caused it", verb_why },
	{ "top", "watch the whole machine, live", .helper = "top" },
	{ "snapshot", "print the latest value of each metric", verb_snapshot },
	{ "watch", "print each new sample", verb_watch },
	{ "history", "print past values", verb_history },
	{ "tasks", "list processes or threads", verb_tasks },
	{ "workloads", "list services, containers and jobs, with what they use", verb_workloads },
	{ "waits", "list who waited for a CPU, and behind whom", verb_waits },
	{ "incidents", "list hardware errors, failed links, throttling and OOM kills", verb_incidents },
	{ "topology", "show sockets, nodes, links, PCIe devices, GPUs and fabric ports", verb_topology },
	{ "describe", "explain the metrics", verb_describe },
	{ "status", "show the sources, the caps that bite and the reach of history", verb_status },
	{ "doctor", "say what works, what does not and what to do", verb_doctor },
	{ "stat", "sum up a command's run or a past window", verb_stat },
	{ "report", "make one report from the recordings of a job's hosts", verb_report },
	{ "pause", "lend the counters to a profiler", verb_pause },
	{ "record", "save a run, a past window or the time around an event", verb_record },
	{ "trace", "write a timeline for Perfetto", verb_trace },
	{ "web", "serve a dashboard to a browser", .helper = "http" },
	{ "prometheus", "export the metrics to Prometheus", verb_prometheus },
	{ "intel-gpu-top", "stand in for intel_gpu_top", verb_intel_gpu_top },
	{ "call", "call a method of the protocol", verb_call },
};

int main(int argc, char **argv)
{
	return verb_main(verbs, ARRAY_SIZE(verbs), argc, argv);
}
