hwmonctl(1)

# NAME

hwmonctl - read, record and trace what hwmond measures

# SYNOPSIS

*hwmonctl* [_OPTION_...] _VERB_ [_ARGUMENT_...]

# DESCRIPTION

*hwmonctl* is the client of *hwmond*(8). It needs no privilege. How much detail
you get depends on your access tier, which *hwmond-protocol*(7) describes.

A _metric_ is a named quantity, such as _cpu_busy_ratio_. A _series_ is a metric
with one set of labels, such as cpu=3. A _source_ is the part of the daemon that
measures a group of metrics. A _step_ is the length of time that one value
covers.

The answer goes to standard output. If it is empty or lacks something, standard
error says why.

# OPTIONS

These go before or after the verb.

*--socket* _PATH_
	The daemon's socket. The default is *$HWMOND_SOCKET*, or else
	_/run/hwmond/hwmond.sock_.

*--replay* _FILE_
	Read a recording, or standard input for "-", in place of the daemon.

*--at* _TIME_
	Act as if it were this time, in the daemon's history or in the
	recording. *snapshot* and *tasks* show that moment, *watch* plays from
	it, and a time such as 10m counts back from it.

	Without *--at*, a recording's clock stands at its end, and verbs that
	play it start at its start. The daemon keeps no past threads, running
	totals, status or topology.

*--help*
	List the verbs, or the options of a verb. *hwmonctl help* _VERB_ does
	the same.

*--version*
	Print the version. It takes no verb.

# VERBS

*why*, *top*, *doctor*, *stat*, *report*, *web*, *prometheus* and *intel-gpu-top* have pages of
their own; see the end of this one.

## status [--json | --csv]

Shows the state of each source, with the fix if there is one. A row with the
state *capped* says how many devices, series or processes a limit leaves out,
and which setting raises it.

The last table has a row for each step in which history is kept. It shows the
oldest time that is really there, and how long a time there is room for. If
*history.memory* makes that room shorter than the settings ask, the row says so.

## snapshot [--totals] [--json | --csv] [PATTERN...]

Prints the latest value of each series. *--totals* adds each rate's total since
the daemon started.

## watch [-i DURATION] [-n COUNT] [--totals] [--json | --csv] [PATTERN...]

Prints a sample every *--interval* (*-i*, default 1s), up to *--count* (*-n*) of
them. Up to 12 series get a column each. With more, each sample is a table. If
the daemon goes away, *watch* waits for it to return.

CSV has the column _time_, which is the end of the interval, and a column for
each series. When a new series appears, it is added at the right and the header
is printed again.

## history [OPTION...] [PATTERN...]

Prints past values. In the table and in CSV, a row's time is the end of its
step. A series that has only longer steps repeats its value.

*--since* _TIME_, *--until* _TIME_
	The default is the last minute, or all of a recording.

*--step* _DURATION_
	The default is 1s, or the step of a recording. It is raised to the
	shortest step that is kept for the whole window.

*--extremes*
	Add the minimum and maximum within each step.

*--summary*
	One row for each series, with the least, mean and largest of its steps
	and a trend. This is the default for a table of more than 12 series.

*--json*, *--csv*
	CSV is as for *watch*, or with *--summary* has a row for each series.

A large history is fetched in pages, and a terminal shows the progress. Tables
and CSV can have ten million steps. JSON is put together in memory, so it is
limited to 500,000 steps and 128 MiB.

## tasks [OPTION...]

Lists the processes that you may see, and one row for all others. CPU and WAIT
are shares of one CPU. WAIT is the time in which a process was ready to run but
had no CPU. Short processes that have ended share a row without a pid. Command
lines come from /proc, with your own rights.

*-p*, *--pid* _PID_
	Only this process.

*-w*, *--workload* _NAME_
	Only the processes of this workload. _NAME_ is a glob.

*-a*, *--all*
	Also other users' processes, with what *ps*(1) shows of them. This adds
	nothing to the past, or where /proc has *hidepid*.

*-t*, *--threads*
	A row for each thread.

*-s*, *--sort* _KEY_
	*cpu* (the default), *wait*, *longest* (the longest single wait),
	*switches*, *preempted*, *rss*, *peak* (the highest RSS), *read*, *write*,
	*gpu*, *gpu_memory*, *pid* or *name*.

*-n*, *--limit* _COUNT_
	At most this many rows.

*--time* _TIME_
	The busiest processes at a past time.

*--since* _TIME_, *--until* _TIME_
	The busiest processes of a past window, with their means over it.

*--json*, *--csv*
	Both also show cgroups. JSON shows affinity and totals, but only the
	command lines that the daemon keeps. In CSV, the row for all others has no
	_pid_, and their number under _processes_.

## workloads [OPTION...] [NAME]

Lists the services, sessions, containers, pods, virtual machines and jobs that
you may see, and one row for all others. _NAME_ is a glob. CPU, WAIT and
THROTTLED are shares of one CPU. Columns in which nothing happened are left
out, and *~* marks an estimate. The row */* is what belongs to no workload.

*-k*, *--kind* _KIND_
	Only *service*, *session*, *container*, *pod*, *vm*, *job* or *cgroup*.

*--name* _NAME_
	The same as the operand.

*-s*, *--sort* _KEY_
	*cpu* (the default), *wait*, *throttled*, *memory*, *read*, *write*,
	*oom*, *gpu*, *gpu_memory*, *dram*, *power* or *name*.

*-n*, *--limit* _COUNT_
	At most this many rows.

*--time* _TIME_
	The workloads at a past time.

*--since* _TIME_, *--until* _TIME_
	Those of a past window, also if they have ended, with their means over it.

*--json*, *--csv*
	Both have every column. In CSV, the row for all others has their number
	under _workloads_.

## waits [OPTION...]

Lists who waited for a CPU and behind whom, the most time first. WAITED is summed
over a process's threads. A row behind *its CPU quota* is time for which the
process's cgroup was throttled, and a *(remainder)* is time that is blamed on
nobody. *~* marks an estimate.

*-p*, *--pid* _PID_
	Only the waits of this process.

*-w*, *--workload* _NAME_
	Only those of this workload. _NAME_ is a glob.

*--by-workload*
	One row for each pair of workloads.

*-s*, *--sort* _KEY_
	*wait* (the default), *longest*, *count*, *pid* or *name*.

*-n*, *--limit* _N_
	At most _N_ rows.

*--time* _TIME_
	The step that ends at this time.

*--since* _TIME_, *--until* _TIME_
	Add up a window, and not only the latest second.

*--json*, *--csv*
	Print the daemon's answer, or the figures of each row in base units.

## incidents [OPTION...]

Lists hardware errors, links that went down or lost speed, thermal throttling
and OOM kills, the newest first. Repeats that are less than a minute apart share
a row. An empty list is no failure.

*--since* _TIME_, *--until* _TIME_
	The window. By default it is the last hour, or all of a recording.

*-k*, *--kind* _KIND_
	Only *gpu_reset*, *gpu_xid*, *gpu_error*, *memory_error*, *pcie_error*,
	*fabric_error*, *link_down*, *link_degraded*, *thermal_throttle* or
	*oom_kill*, or the kinds that match a glob.

*-d*, *--device* _NAME_, *-w*, *--workload* _NAME_
	Only those of this device or workload. _NAME_ is a glob.

*-e*, *--errors*
	Only those in which work or data may have been lost.

*-s*, *--sort* _KEY_
	*time* (the default), *last* (the latest repeat), *count* or *kind*.

*-n*, *--limit* _COUNT_
	At most this many rows.

*--json*, *--csv*
	Both have every column.

## topology [--cpus] [--json | --csv]

Shows sockets, NUMA nodes, memory channels, socket links, PCIe stacks and
devices, GPUs and fabric ports. *--cpus* adds each CPU with its core. CSV is one
table, whose column _list_ says what a row describes.

## describe [--events] [--json | --csv] [PATTERN...]

Lists the metrics, or explains those that match. With *--events* it lists the
hardware events that *hwmond.conf*(5) can name instead. That needs no daemon.

## pause [-s LIST] [-d DURATION] [--] [COMMAND...]

Has the daemon close its counters and OA streams, runs the command once they are
free, and returns its status. The pause ends when *hwmonctl* does, even if it is
killed, and is taken again if the daemon restarts. Without a command it lasts
until Ctrl-C or for *--duration* (*-d*). *--sources* (*-s*) replaces the default
of core,uncore,power,oa. It needs the monitor or admin tier.

## record [OPTION...] FILE [-- COMMAND...]

Saves samples, tasks, topology and the metrics' descriptions as zstd-compressed
JSON lines: until Ctrl-C, or while the command runs. _FILE_ may be "-".
_recordings.md_ in the documentation has the format and the trigger grammar.

*-d*, *--duration* _DURATION_
	Stop after this long.

*--since* _TIME_, *--until* _TIME_
	Save a past window, by default up to now. With *--duration* or a
	command, *--since* puts the past in front of the live samples.

*--when* _EXPRESSION_, *--before* _DURATION_, *--after* _DURATION_
	Wait for a condition such as 'upi_utilization_ratio > 80% for 5s', then
	save the minute before it and the 30 s after, or as much as given.

*-i*, *--interval* _DURATION_
	The default is 1s, and for a past window the finest step that is kept.

*-m*, *--metrics* _PATTERN_[,...]
	Only these series.

*--tasks* _COUNT_, *--threads*
	Keep this many of the busiest processes each second (default 50; 0 for
	none), and as many threads.

*--events*
	For root: add the single switches that the daemon holds at the end.

*--mpi*, *--mpi-dir* _FOLDER_
	Time the command's MPI calls, as in *hwmonctl-stat*(1). A recording always
	keeps its command's own figures, for *stat --replay* and *report*.

*--per-host*
	For use under a launcher such as *srun* or *mpirun*. _FILE_ is a folder,
	and all tasks of one host share the recording _FILE_/_HOST_.zst. The
	command runs even if nothing can be recorded.

*-f*, *--force*
	Replace _FILE_ if it has content.

*-q*, *--quiet*
	Show no progress.

## trace [OPTION...] [FILE] [-- COMMAND...]

Writes Chrome trace JSON for Perfetto, to _FILE_ or standard output: a counter
track for each series and, for root, each context switch, wake-up and GPU
context switch. It covers the last 10 s, all of a recording, or the command's
run. *--since* and *--until* are as for *history*; *--metrics*, *--force* and
*--quiet* as for *record*. The counters have the finest step that is kept, or
*--step*. *--no-events* leaves the single switches out.

## call [--json | --table | --csv] METHOD [JSON | NAME=VALUE...]

Calls any method of *hwmond-protocol*(7). A _VALUE_ that is not JSON is a
string. The result is a table on a terminal, and JSON elsewhere.

# PATTERNS

A _PATTERN_ is a glob for metric names. It may go on to select labels between
braces, as in Prometheus, with =, !=, =~ and !~. The last two take a regular
expression, which must match the whole value. Put a pattern between quotes, or
the shell will change it.

```
hwmonctl snapshot 'dram_*' 'cpu_busy_ratio{cpu="3"}'
hwmonctl watch 'disk_*{device=~"nvme.*"}'
```

Separate several patterns with spaces or commas. Without a pattern, all metrics
are meant.

A pattern that fits no metric's name is wrong usage, and the message offers the
nearest name. Only *call* still prints its answer and succeeds. A real metric
without data, such as one for absent hardware, is explained on standard error
and the rest is printed. If no series at all is left for a table or for CSV, the
exit status is 1.

# OUTPUT

Tables are for people, and show an unknown value as "-". *--json* prints the
method's result unchanged, on one line for each sample.

*--csv* prints a header and rows. Numbers are exact and in base units, times are
Unix seconds, and an unknown value is empty. Text that a spreadsheet would run
as a formula or turn into a number or a date, such as a process named =1+1 or
007, gets an apostrophe in front. So does text that starts with an apostrophe,
so a script can always remove the first one. Control characters become "?".

# TIMES

A _DURATION_ is seconds, or numbers with the units ms, s, m, h, d and w, such as
1h30m. The units may be written out, as in "90 minutes". A _TIME_ is one of
these, in the local zone unless it names another:

|[ *Form*
:[ *Meaning*
|  10m, -10m, 10m ago, now
:  Before now, or before *--at* or a recording's end
|  03:12, 03:12:30.5, 3:12pm, 3pm, noon
:  The latest such time of day
|  today, yesterday 03:12
:  On that date; midnight without a time
|  Mar 1, 1 March 03:12
:  The latest such date, unless a year follows the month and day
|  2025-03-01, 2025-03-01 03:12
:  As written
|  2025-03-01T03:12:00+01:00
:  ISO 8601; Z and UTC are zones too
|  1740795120, @1740795120
:  Unix seconds

A time or a duration of several words needs no quotes: *--since yesterday 03:00*
is read whole.

What could mean two things is refused with the reason: a small bare number, a
date such as 03/04/2025, a zone's abbreviation, and a local time that came twice
or never because the clocks changed.

# COMPLETION

In bash and zsh, the tab key completes verbs, options, their values and metric
names. bash needs the package bash-completion, and zsh needs *compinit*.

# ENVIRONMENT

*HWMOND_SOCKET*
	The default for *--socket*.

*HWMOND_TRUST_UID*
	*hwmonctl* talks only to a socket on which root or you are listening.
	This numeric uid is accepted too, for another user's private daemon.

# EXIT STATUS

0 on success, 1 on failure, 2 for wrong usage, 3 if the daemon is unreachable
and 4 if it denies the request. With a command, *stat*, *pause*, *record* and
*trace* return its status: 128 + _N_ after signal _N_, 127 if it is not found
and 126 if it cannot run.

# EXAMPLES

```
hwmonctl watch --csv 'dram_*' >dram.csv
hwmonctl history --since 03:00 --until 03:30 'sched_wait_*'
hwmonctl tasks --at yesterday 3pm
hwmonctl pause -- perf stat -a sleep 5
hwmonctl record stall.zst --when 'sched_wait_p99_seconds > 5ms'
hwmonctl top --replay stall.zst
```

# SEE ALSO

*hwmonctl-why*(1), *hwmonctl-top*(1), *hwmonctl-doctor*(1), *hwmonctl-stat*(1),
*hwmonctl-report*(1), *hwmonctl-web*(1),
*hwmonctl-prometheus*(1), *hwmonctl-intel-gpu-top*(1), *libhwmond*(3),
*hwmond.conf*(5), *hwmond-protocol*(7), *hwmond*(8)
