hwmonctl-prometheus(1)

# NAME

hwmonctl-prometheus - export hwmond's metrics to Prometheus

# SYNOPSIS

*hwmonctl prometheus* [_OPTION_...] [_PATTERN_...]

# DESCRIPTION

Prints the metrics, or those that match a _PATTERN_, in Prometheus's text
format. Each rate *X_per_second* becomes the counter *hwmond_X_total*, so that a
scrape misses nothing that happened since the last one. Every other metric *X*
becomes the gauge *hwmond_X*. Unknown values are left out.

*hwmond_up* says whether the daemon answered, *hwmond_info* gives its version
and the caller's tier, and *hwmond_source_state* is 1 for the state that each
source is in.

Without a _PATTERN_, *hwmond_recent_incidents* counts the incidents of the last
15 minutes by _kind_, _severity_, _device_ and _workload_.

# OPTIONS

*--textfile* _FILE_
	Replace _FILE_ atomically, for node_exporter's textfile collector. If the
	daemon does not answer, the file says *hwmond_up 0*.

*--listen* [_HOST_:]_PORT_
	Print an address and serve */metrics* there until interrupted. _HOST_ is
	numeric, with brackets for IPv6, and defaults to 127.0.0.1. There is no TLS
	and no login: whoever reaches the port sees what the caller's tier sees.

*--window* _DURATION_
	Give gauges over the last whole window of this length in place of the
	latest sample: means, peaks and quantiles. Use the scrape interval. Until
	a window is complete, the latest sample is given.

*--workloads* _COUNT_
	Export at most _COUNT_ workloads: in turn the first by CPU time, waiting,
	disk traffic, GPU use and memory. The default is 40, or 0 with a _PATTERN_.
	Each column of *hwmonctl workloads* becomes a gauge *hwmond_workload_\**,
	with the labels _kind_, _name_, _cgroup_ and _uid_. The sum of the rest has
	the kind *others*. Give *--window*, or a scrape sees only the latest second.

*--dcgm*
	Add the NVIDIA GPUs under the default names, labels and units of NVIDIA's
	dcgm-exporter, whatever the patterns are. For those alone, give the word
	*none* as the only _PATTERN_. _gpu.md_ lists the differences.

*--tasks* _COUNT_
	Add the busiest _COUNT_ processes as *hwmond_process_\**, with the labels
	_name_, _pid_ and _uid_. Every new process is a new series to Prometheus.
	For processes and no metrics, give the word *none* as the only _PATTERN_.

*--socket* _PATH_, *--replay* _FILE_, *--at* _TIME_
	As in *hwmonctl*(1).

# SERVICE

*hwmond-prometheus.service* is off by default. It runs *--listen* sandboxed, at
the public tier. Set *LISTEN* (127.0.0.1:9947) and *WINDOW* (15s) with
*Environment=* in a drop-in. A scrape job, alert rules and a Grafana dashboard
are in _share/doc/hwmond/examples_.

# EXIT STATUS

0 on success, 1 on failure, 2 for wrong usage, 3 if the daemon cannot be
reached, 4 if it denies access. With *--listen* a missing daemon is no failure.

# SEE ALSO

*hwmonctl*(1), *hwmonctl-web*(1), *hwmond-protocol*(7)
