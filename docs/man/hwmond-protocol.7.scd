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

A _metric_ is a quantity such as *cpu_busy_ratio*. A _series_ is a metric with
one value for each of its labels, such as the *cpu_busy_ratio* of CPU 3. A
_bucket_ is the stored mean, minimum and maximum of a series over one step of
time.

# PATTERNS

The parameter _metrics_ is a pattern or a list of patterns. Without it, all
series are meant. A pattern is a glob for the metric's name, and may select
labels as in Prometheus:

```
cpu_busy_ratio{cpu="3"}
disk_*{device=~"nvme.*",direction!="write"}
```

*=* and *!=* compare the whole value. *=~* and *!~* take a regular expression in
the syntax of RE2, which must match the whole value. The quotes may be double,
single or missing. A label that a series lacks counts as empty.

A pattern that matches nothing is no error. A label that none of the named
metrics has is one, and the message offers the nearest label.

# WHAT AN ANSWER LACKS

A _cap_ limits how many disks, interfaces, series and so on the daemon follows.
When a cap leaves something out, each answer that it affects has _left_out_:

```
"left_out":[{"what":"disks","count":3,"setting":"system.max_disks",
  "message":"3 disks are left out; raise system.max_disks",
  "metrics":["disk_busy_ratio"]}]
```

_setting_ is null if no setting raises the cap. In *describe*, *snapshot*,
*history* and samples, _metrics_ lists the requested metrics that are affected.
In *history*, _count_ is the most that were left out at any time in the window.

# TIERS

The kernel tells the daemon who is calling. Root is *admin*, a member of
*hwmond-monitor* is *monitor*, and anyone else is *public*. Each socket has a
ceiling. Every answer is made from whole, aligned buckets of the tier's step.
For *public* that is 1 s, and 10 s for sensitive metrics, with three significant
digits; the other tiers get what was sampled.

# TABLES

*tasks*, *workloads*, *waits* and *incidents* answer with rows, and have these
parameters in common:

_time_
	The answer is for the step of history that this time falls in.

_since_, _until_
	The answer is for all steps that overlap the window (by default the last
	minute). Rates are means over it. Where short steps are gone, the window widens
	to a longer one. _coverage_ appears if only a part of it was recorded.

_step_
	Divides the window into aligned steps of this many seconds, 2,000 at most.
	The result has _time_, _interval_ and _steps_: an answer for each step that
	has data, oldest first. Where history has only longer steps, each is given
	once. *incidents* does not take it.

_sort_, _limit_
	_sort_ is one of the method's keys, or the name of that field. *overall*
	takes the top row by each of CPU, wait, disk, GPU and memory in turn.

_fields_
	The names of the fields that rows and _others_ should have.

Without a time or a window, the answer is for the latest step. It has _time_
(the end of what it covers), _interval_, _count_ (the rows before the limit), the
list of rows under the method's name, and _others_: the number and the sums of
the rows that are not listed. _others_ is null if the request selects rows.
History keeps the top rows of each owner, and _left_out_ counts the rest, which
are within _others_. A text that selects rows is a glob, or the exact text.

Shares of sensitive metrics come from the caller's _sensitive_step_. In an answer
for a shorter step, _sensitive_time_ and _sensitive_interval_ say which. Over a
window they are the mean of the whole such steps in it, or null without one.

A caller in a pid namespace gets the pids of that namespace, and gives them in
parameters. It sees only the rows of its namespace and its workload, and
_others_ has nothing from outside. On the main socket, a caller who may see all
processes still does, and those outside have a null _pid_.

# METHODS

## hello

_protocol_ (1), _version_, _host_, _boot_id_, _tier_, _uid_ (the caller's),
_monitor_group_, _started_, _period_ (as configured), _step_ and
_sensitive_step_ (the finest that this caller can get), and _tasks_: whose
processes it sees, *all*, *own* or *none*. A monitor sees only its own until the
source *tasks* has found that /proc hides none. _hidepid_ is true if /proc hides
other users' processes from this caller, and _container_ on the socket for
containers.

## status

_sources_ maps each name to _state_, _detail_ and _remedy_ (null if there is
none), and, where a source counts its losses, _lost_: totals by metric name.
_state_ is *running* or one of the reasons below. A source whose caps leave
something out has _left_out_.

_daemon_ has _cpu_seconds_per_second_ (all that hwmond costs, including the
estimate for the kernel's trace hook), _series_ and _history_. Above the public
tier it also has _period_, _missed_ticks_, _dropped_samples_,
_refused_connections_, _refused_series_, _worker_restarts_, _connections_ and
_ring_bytes_.

_history_ has _state_, _detail_ and _remedy_ of the history on disk, and says how
far back history reaches:

_oldest_
	The earliest time that has data, or null.

_levels_
	One entry for each step of a second or more that the tier allows: _step_,
	_oldest_, _keeps_seconds_ (how long the step is kept) and _wanted_seconds_
	(how long the settings ask for).

_shortened_
	True if *history.memory* is too small for what the settings ask. _left_out_
	then says what is lost, here and in each *history* that reaches that far.

_memory_bytes_, _wanted_memory_bytes_
	The value of *history.memory*, and how much would be enough.

## describe

Takes _metrics_. _metrics_ maps each name that hwmond knows, with or without
the hardware, to _unit_, _help_, _labels_, _scope_, _source_, _kind_ (*gauge*,
*rate*, *ratio*, *peak* or *quantile*), _sensitive_, _series_ (how many of the
selected ones exist now), _ended_series_ (how many more have only a past, if any
do) and, if its values can be estimates, _estimate_: when and why.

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
	and _oa_ with the running _set_ and the available _sets_. NVIDIA's have
	_index_, _uuid_ and _driver_version_. One that can be divided has
	_partitioning_ and _instances_: a list of _id_, _profile_ and
	_compute_units_.

_npus_
	_id_ (the label _npu_), _driver_, _name_, _vendor_id_, _device_id_, _card_.

_fabric_
	RDMA ports: _id_, _device_ and _port_ as in the labels, _kind_
	(*infiniband*, *roce*, *iwarp*, *efa*, *omnipath*, *other*), _state_
	(*down*, *init*, *armed*, *active*), _pci_, _node_ and _interface_. An
	active port has _rate_ (the kernel's text) and _capacity_bytes_per_second_.

_interfaces_ is an object, and is missing until /proc/net/dev has been read. It
has three lists of the network interfaces that a total must leave out:
_loopback_; _stacked_, which are bonds, bridges and VLANs; and _virtual_, which
have no device of their own. _virtual_ is empty if no interface has a device, as
in a container.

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

_time_ is the end of the interval. A metric whose hardware does not exist is
left out. An entry has its labels and _value_, and may have these:

_reason_
	Why _value_ is null; see *REASONS*.

_coverage_
	The share of the interval that was measured, if that is not all of it.

_interval_, _time_
	The entry's own, if they differ from those of the snapshot.

_estimate_
	True if the value is an estimate. *describe* says why.

_total_
	With _totals_, for a rate: a counter of what the rate measures, made from
	the tier's whole buckets. Use the difference between two readings. It
	starts at 0 when the series first appears or the server process restarts,
	leaves out the time that was not measured, and wraps below 2^53. It does
	not jump when a reload changes the tier's step.

## history

Takes _metrics_, _since_ (default -60), _until_ (default now), _step_ (default
1), _extremes_, _part_ and _parts_. Returns _start_, _step_, _count_, _tier_ and
_metrics_.

```
{"start":1798193930,"step":1,"count":3,"tier":"public","metrics":{
 "cpu_busy_ratio":[{"cpu":"0","values":[0.12,null,0.4],
   "gaps":[{"from":1798193931,"until":1798193932,"reason":"reset"}]}]}}
```

_values[i]_ covers the step that begins at _start_ + _i_ \* _step_, and is null
in a gap. _gaps_ lists the runs of nulls with their reasons. If any step was
only partly measured, _coverage_ is a list beside _values_. _extremes_ adds the
lists _min_ and _max_. A series that has ended is listed only if it has a value
in the window.

The daemon keeps short steps for a short time and long steps for a long time. It
takes the finest step that the tier allows and that is kept as far back as
_since_, and rounds _step_ up to a multiple of that. It widens the window to
whole steps, and cuts it to what is kept and complete. An entry whose metric
needs a longer step has its own _start_, _step_ and _coarser_.

Two lists of _from_, _until_ and _step_ describe the parts of the window that
are held in other steps. Each is left out when it is empty.

_coarser_
	Only longer buckets exist for these parts, as after a crash. Their values
	are repeated in each step that they cover.

_finer_
	A request for just such a part gets this shorter step, which is nearer to
	the one that was asked for.

To fetch more than fits in one reply, ask for shorter windows, or divide the
series into a number of _parts_ and ask for each _part_, from 0 up. A series
keeps its part while others come and go.

## subscribe, unsubscribe

*subscribe* takes _metrics_, _interval_ (default 1) and _totals_, and returns
_subscription_ and the _interval_ granted. Notifications with the method
*sample* follow, each a snapshot with _subscription_. A long interval gives the
mean over all of it. An interval below the period speeds sampling up while the
subscription lasts; the public tier gets its step instead. After samples that a
slow reader missed, the next has _dropped_, their number. *unsubscribe* takes
_subscription_.

## tasks

Takes _pid_, _workload_ (a glob), _threads_ and _all_, and the parameters of
*TABLES*. _sort_ is *cpu*, *wait*, *longest*, *switches*, *preempted*, *rss*,
*peak*, *read*, *write*, *gpu*, *gpu_memory*, *pid* or *name*.

A row has _pid_, _parent_pid_, _uid_, _name_, _state_, _nice_, _threads_,
_cgroup_, _workload_, _affinity_ and _cpus_ (where it ran; both CPU lists such as
"0-3,8"), _rss_bytes_ and _rss_peak_bytes_ (the highest in the time that the
answer covers), _longest_wait_seconds_ and _wait_p99_seconds_, the rates
_cpu_seconds_per_second_, _wait_seconds_per_second_, _switches_per_second_,
_preempted_per_second_, _disk_read_bytes_per_second_ and
_disk_write_bytes_per_second_, and the totals _cpu_seconds_,
_voluntary_switches_ and _preempted_switches_. A process that uses a GPU has
_gpu_busy_ratio_ (of its busiest engine class), _gpu_memory_bytes_ and _gpus_: a
list of _gpu_, _memory_bytes_ and _engines_, which maps classes to ratios. Where
the GPU tells, an entry also has _instance_, _jobs_per_second_,
_wait_seconds_per_second_ and _estimate_, and the row has
_gpu_wait_seconds_per_second_, the time for which its jobs queued. With
_threads_, rows are threads and have _tid_. _estimate_ is true for a process
with so many threads that its wait and switches come from reading them in turn.
An answer with _threads_ can take 2 to 3 seconds, while the daemon starts to
read every thread. It goes on doing so for 10 seconds after the last such
request. A figure is null where /proc gives none, or an impossible one.

Short processes that ended without a row of their own share one for each name,
parent, owner and workload. Its _pid_ is null, _ended_ is their number, and
_parent_pid_ is their nearest ancestor that had a row. A process that had a row
gets a last one, with the _state_ *X*. Without BPF, both kinds have _estimate_.

With _all_, the latest second also lists the processes that the caller may not
see, unless /proc has *hidepid*. Those rows have only what *ps*(1) shows, and null
for the rest. With the setting *tasks.command_lines*, rows have _command_line_
for their owner and for root.

_others_ has _processes_, _rss_bytes_ and the rates.

Over a window, rows with the same _pid_, _uid_ and _name_ become one, and
_rss_bytes_ is the last. History keeps no threads. A row from history lacks
_state_, _threads_, _cgroup_, _affinity_, _cpus_, _gpus_ and the totals.

## workloads

Takes the globs _kind_, _name_ and _cgroup_, the number _uid_, and _sort_,
_limit_, _time_, _since_ and _until_ as *tasks* does, and answers in the same
shape. _sort_ is *cpu*, *wait*, *throttled*, *memory*, *read*, *write*, *oom*,
*gpu*, *gpu_memory*, *dram*, *power* or *name*, or the name of that field.

A row is named by _cgroup_ and _uid_. It has _kind_ (*service*, *session*,
*container*, *pod*, *vm*, *job* or *cgroup*), _name_, _processes_ and the figures
that _metrics.md_ lists; history keeps them all. Rows do not overlap, and the
one named */* is the remainder. These flags appear only while they are true:
_estimate_, _socket_estimate_ and _gpu_estimate_ for shares of hardware,
_from_tasks_ on cgroup v1, and _ended_.

## incidents

Takes _since_ (default -3600), _until_, _sort_ (*time*, *last*, *count* or
*kind*), _limit_, and the globs _kind_, _severity_, _device_ and _workload_.
Returns _time_ and _interval_ (the window), _count_, _incidents_ and _others_,
whose _count_ is the sum of the rows that are not listed.

A row has _kind_ (*hwmonctl*(1) lists them), _severity_ (*warning* or *error*),
_device_, _workload_, _detail_, _time_, _last_time_ and _count_, and for a killed
process _pid_, _name_ and _uid_. What does not apply is null. _detail_ is for
people, and its words may change.

A time is the end of the second in which the daemon saw the incident. A window
includes its end but not its start, so adjoining windows count each incident
once. Within a window, repeats that are less than 60 seconds apart are one row.

## waits

Takes _sort_, _limit_, _time_, _since_ and _until_ as *tasks* does, and the filters
_pid_, _workload_, _cause_, _by_pid_ and _by_workload_. _sort_ is *wait*, *longest*,
*count*, *pid* or *name*. Returns _waits_, and _others_ with the _rows_ and
_wait_seconds_ that are not listed.

A row says that the process _pid_, _name_, _uid_, _workload_ lost _wait_seconds_ in
_count_ waits, at most _longest_seconds_ in one. With the _cause_ *cpu*, the process
_by_pid_, _by_name_, _by_uid_, _by_workload_ had the CPU. With *quota*, its own cgroup
was throttled, and those four are null. A pid is null where a row stands for
several processes of one name.

Three flags are present only while true. _remainder_: this time is blamed on
nobody; without a _name_, it is that of all processes without such a row.
_by_another_user_: the caller may not know the culprit, and all such culprits
share the row, unless _by_workload_ names a service or container of the system. _estimate_: a quota's part was worked out, or ftrace missed waits.

## pause, resume

For monitor and admin. *pause* takes _sources_ (default: those that hold
counters, *core*, *uncore*, *power* and *oa*) and _seconds_, and answers with
_paused_ and _seconds_ once the sources are really closed. The pause ends with
*resume* (which takes _sources_), with the connection, or after _seconds_. A
monitor's pause lasts at most an hour, and can be renewed.

## events

For admin. Takes _since_ (default -10) and _until_, or _cursor_. Returns a page
of _events_ in order of time, _base_ (whole Unix seconds) and _cursor_, which
fetches the next page and is null on the last. CPUs in *sched.exclude_cpus* have
no events. Each event has _ns_ (after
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
	*gpu_lost* means that switches are missing: the hardware lost reports, the
	GPU's log of 65,536 switches overflowed, or its driver did not answer in
	time for this page.

*gpu_job_submit*, *gpu_job_start*, *gpu_job_end*
	_job_ (a number that joins the three), _pid_ and _name_ of its process,
	_gpu_ and _queue_; for a submission also _cpu_. _pid_ and _gpu_ are null
	where they are unknown.

*gpu_jobs_lost*
	The trace of jobs overflowed. Unfinished jobs get no further event.

## oa_select

For admin. Takes _gpu_ and _set_, one of that GPU's _oa.sets_ in the topology,
or null for the configured one. Returns both.

# REASONS

A value is null, or a source is not running, for one of these reasons:

|[ *Reason*
:[ *Meaning*
|  *absent*
:  There is no such hardware, or nothing was recorded
|  *unsupported*
:  The hardware is there, but hwmond or the kernel cannot read it
|  *denied*
:  The kernel refuses access
|  *disabled*
:  It is switched off in the settings
|  *asleep*
:  The device sleeps, and is left alone
|  *idle*
:  Nothing happened that could be measured, or nobody needs it
|  *busy*
:  Another program holds it, tracing was throttled for the whole step, or a GPU's driver does not yet show a running job
|  *paused*
:  A client has paused it, or the machine is going to sleep
|  *stalled*
:  A worker or a driver does not answer
|  *reset*
:  A counter went backwards, the machine slept, the clock was set or a CPU came back
|  *pending*
:  It has not been measured yet
|  *impossible*
:  The device gave a reading that cannot be true, or a placeholder
|  *saturated*
:  The device's counter has stuck at its highest value
|  *failed*
:  Something else went wrong; *status* has the detail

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
|  Pattern
:  200 bytes and 8 label tests; 4,096 bytes for those of one subscription that test labels
|  Reply
:  24 MiB
|  Points in one *history* reply
:  500,000, minima and maxima included, made from at most 4,000,000 buckets
|  Rows in one *tasks* reply
:  20,000, from at most 200,000 different ones in the window
|  Queued output
:  32 MiB for each user; 256 MiB on the main socket, 64 MiB on the container socket
|  Subscriptions
:  16 for each connection, 1,024 for each user
|  Connections
:  512 for each user; 4,096 on the main socket, of which 64 are kept for root, and 1,024 on the container socket

# SEE ALSO

*hwmond*(8), *hwmond.conf*(5), *hwmonctl*(1)
