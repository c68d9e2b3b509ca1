hwmond-protocol(7)

# NAME

hwmond-protocol - the requests that hwmond answers

# DESCRIPTION

*hwmond*(8) speaks JSON-RPC 2.0 on a Unix stream socket, one JSON text per line,
with named parameters. Requests on one connection are answered in order. A
client that half-closes after its request still gets the answer:

```
echo '{"jsonrpc":"2.0","id":1,"method":"snapshot"}' |
    socat - UNIX-CONNECT:/run/hwmond/hwmond.sock | jq .result
```

Output is strict JSON in valid UTF-8, without NaN or integers above 2^53. Times
are Unix seconds; in a parameter, zero or a negative time counts back from now.
Labels are strings. An unknown parameter is an error. Later releases add fields,
so ignore those you do not know.

_metrics_ is a list of glob patterns, or one pattern. Without it, all are meant.

# TIERS

The kernel tells the daemon who is calling. Root is *admin*, a member of
*hwmond-monitor* is *monitor*, and anyone else is *public*. Each socket has a
ceiling. Every answer is made from whole, aligned buckets of the tier's step.
For *public* that is 1 s, and 10 s for sensitive metrics, with three significant
digits; the other tiers get what was sampled.

# METHODS

## hello

_protocol_ (1), _version_, _host_, _boot_id_, _tier_, _uid_ (the caller's),
_monitor_group_, _started_, _period_ (as configured), _step_ and
_sensitive_step_ (the finest that this caller can get), and _tasks_: whose
processes it sees, *all*, *own* or *none*. A monitor sees only its own until the
source *tasks* has found that /proc hides none.

## status

_sources_ maps each name to _state_, _detail_ and _remedy_ (null if there is
none), and, where a source counts its losses, _lost_: totals by metric name.
_state_ is *running* or one of the reasons below.

_daemon_ has _cpu_seconds_per_second_ (all that hwmond costs, the estimate for
the kernel's trace hook included), _series_ and _history_, which is _state_,
_detail_ and _remedy_ of the history on disk. Above the public tier it also has
_period_, _missed_ticks_, _dropped_samples_, _refused_connections_,
_refused_series_, _worker_restarts_, _connections_ and _ring_bytes_.

## describe

Takes _metrics_. _metrics_ maps each name that hwmond knows, with or without
the hardware, to _unit_, _help_, _labels_, _scope_, _source_, _kind_ (*gauge*,
*rate*, *ratio*, *peak* or *quantile*), _sensitive_, _series_ (how many exist
now) and, if its values can be estimates, _estimate_: when and why.

## topology

Each list is always there, and may be empty. Unknown fields are left out.

_sockets_, _nodes_
	_id_ and _cpus_ (online CPUs), as numbers. A socket has _model_.

_cpus_
	_id_, _socket_, _node_, _core_ (unique on the machine: its lowest CPU)
	and, on hybrid chips, _type_ (*performance* or *efficiency*).

_channels_
	Memory channels: _id_, and _socket_ and _channel_ as in the labels.

_links_
	Socket links: _id_, _socket_ and _link_ as in the labels, _kind_ (*upi*,
	*qpi*, *xgmi*), and the far end: _peer_socket_, _peer_link_.

_stacks_
	PCIe stacks: _id_, _socket_ and _stack_ as in the labels, _root_bus_ and
	_devices_ (PCI addresses).

_pcie_
	The device tree: _id_ (PCI address), _parent_, _name_, _class_ (six hex
	digits), _driver_, _node_, _max_speed_ (GT/s) and _max_width_.

_gpus_
	_id_ (the label _gpu_), _driver_, _name_, _vendor_id_ and _device_id_
	(four hex digits), _card_ and _render_ (device names), _integrated_,
	and _oa_ with the running _set_ and the available _sets_.

## snapshot

Takes _metrics_ and _totals_. Right after the start it waits for the first tick.

```
{"seq":812,"time":1798193935,"interval":1,"tier":"public","metrics":{
 "cpu_busy_ratio":[{"cpu":"0","value":0.12},{"cpu":"1","value":0.4}],
 "power_watts":[{"socket":"0","domain":"package","value":142,
                 "interval":10,"time":1798193930}],
 "gpu_eu_active_ratio":[{"gpu":"0000:03:00.0","value":null,
                         "reason":"asleep"}]}}
```

_time_ is the end of the interval. An entry has _coverage_ when less than the
whole interval was measured, _interval_ and _time_ when they differ from the
snapshot's, and _estimate_ (true) when it is one. With _totals_, each rate has
_total_: the sum of the tier's whole buckets since the daemon started, wrapping
below 2^53. A metric whose hardware does not exist is left out.

## history

Takes _metrics_, _since_ (default -60), _until_ (default now), _step_ and
_extremes_. Returns _start_, _step_, _count_, _tier_ and _metrics_, whose
entries have _values_ in place of _value_: _values[i]_ covers the step from
_start_ + _i_ \* _step_, and is null in a gap.

The step is rounded up to a multiple of the finest that the tier allows and that
reaches back to _since_; the window is widened to multiples of the step, and cut
to what is kept and complete. An entry whose metric needs a coarser step has its
own _start_ and _step_. _gaps_ in an entry lists its runs of nulls as _from_,
_until_ and _reason_. _coverage_ is a list beside _values_, where any step was
not wholly measured. _extremes_ adds the lists _min_ and _max_.

## subscribe, unsubscribe

*subscribe* takes _metrics_, _interval_ (default 1) and _totals_, and returns
_subscription_ and the _interval_ granted. Notifications with the method
*sample* follow, each a snapshot with _subscription_. A long interval gives the
mean over all of it. An interval below the period speeds sampling up while the
subscription lasts; the public tier gets its step instead. After samples that a
slow reader missed, the next has _dropped_, their number. *unsubscribe* takes
_subscription_.

## tasks

Takes _pid_, _threads_, _sort_ (*cpu*, *wait*, *switches*, *preempted*, *rss*,
*gpu*, *pid* or *name*), _limit_ and _time_. Returns _time_, _interval_, _count_
(rows before the limit), _tasks_ and _others_.

A row has _pid_, _parent_pid_, _uid_, _name_, _state_, _nice_, _threads_,
_cgroup_, _affinity_ and _cpus_ (where it ran; both CPU lists such as "0-3,8"),
_rss_bytes_, the rates _cpu_seconds_per_second_, _wait_seconds_per_second_,
_switches_per_second_ and _preempted_per_second_, and the totals _cpu_seconds_,
_voluntary_switches_ and _preempted_switches_. A process that uses a GPU has
_gpu_busy_ratio_ (of its busiest engine class), _gpu_memory_bytes_ and _gpus_: a
list of _gpu_, _memory_bytes_ and _engines_, which maps classes to ratios. With
_threads_, rows are threads and have _tid_.

_others_ is one row for all processes that are not listed, with _processes_,
_rss_bytes_ and the rates, or null if the request names a _pid_. With _time_,
rows come from the history, which keeps the busiest few of each user: they have
_pid_, _uid_, _name_, _rss_bytes_, the rates and the two GPU sums.

## pause, resume

For monitor and admin. *pause* takes _sources_ (default: those that hold
counters, *core*, *uncore*, *power* and *oa*) and _seconds_, and answers with
_paused_ and _seconds_ once the sources are really closed. The pause ends with
*resume* (which takes _sources_), with the connection, or after _seconds_. A
monitor's pause lasts at most an hour, and can be renewed.

## events

For admin. Takes _since_ (default -10) and _until_, or _cursor_. Returns a page
of _events_ in order of time, _base_ (whole Unix seconds) and _cursor_, which
fetches the next page and is null on the last. Each event has _ns_ (after
_base_) and _type_:

*switch*
	_cpu_, _pid_, _name_, _state_, _next_pid_, _next_name_. Pids are thread
	ids, and 0 is the idle task. The state *R* means preempted.

*wakeup*
	_cpu_ and _pid_ of the waker, _next_pid_ and _next_name_ of the woken.

*lost*
	_cpu_, and _count_ (null if unknown).

*throttled*, *resumed*
	Tracing stopped to keep its budget, and started again.

*gpu_switch*, *gpu_lost*
	_gpu_; for a switch, _context_: the hardware's tag, null when idle.

## oa_select

For admin. Takes _gpu_ and _set_, one of that GPU's _oa.sets_ in the topology,
or null for the configured one. Returns both.

# REASONS

*absent* (no such hardware, or nothing was recorded), *unsupported*, *denied*,
*disabled*, *asleep*, *idle*, *busy* (another program holds it, or tracing was
throttled for the whole step), *paused*, *stalled*, *reset*, *pending* (not
measured yet) and *failed*.

# ERRORS

The standard codes, and -32001 (denied), -32002 (over a limit) and -32003
(unavailable). The message names the cause and the remedy. An error that ends
the connection has the _id_ null. Before the daemon stops, it sends the
notification *shutdown*.

# LIMITS

|[ *What*
:[ *Limit*
|  Request
:  64 KiB, 8 levels deep, 128 objects and lists, 1,024 values, 64 patterns
|  Batch
:  32 requests
|  Points in one *history* reply
:  500,000, minima and maxima included
|  Rows in one *tasks* reply
:  20,000
|  Queued output
:  32 MiB for each user
|  Subscriptions
:  16 for each connection, 1,024 for each user
|  Connections
:  512 for each user, 4,096 in all, of which 64 are kept for root

# SEE ALSO

*hwmond*(8), *hwmond.conf*(5), *hwmonctl*(1)
