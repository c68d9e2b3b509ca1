hwmonctl-report(1)

# NAME

hwmonctl-report - make one report from the recordings of a job's hosts

# SYNOPSIS

*hwmonctl report* [_OPTION_...] _RECORDING_...

# DESCRIPTION

Sums a job up over its hosts, merges their MPI ranks, and names the _straggler_:
the host that the others wait for. A folder stands for its files that end in
.zst or .hwrec. No daemon is needed. These lines make the recordings:

```
srun hwmonctl record --per-host --mpi run -- ./solver
mpirun hwmonctl record --per-host --mpi run -- ./solver
```

The straggler is found by the first of these figures in which one host stands
out from the median of the others. After the first two, it is only the
likeliest. Where the ranks computed alike, the search ends.

|[ *Figure*
:[ *It stands out by*
|  _compute_seconds_
:  5% more time outside MPI in its slowest rank
|  _run_seconds_
:  A run that is 5% and 1.5 s longer
|  _waiting_threads_, _steal_ratio_, _io_stall_ratio_
:  Twice as much, and by at least 0.5, 0.05 and 0.1
|  _cpu_seconds_, _cpu_busy_ratio_, _gpu_busy_ratio_
:  15% more, and by at least 1 s, 0.1 and 0.1
|  _frequency_hertz_
:  A clock that is 10% lower

A note says when a host's ranks left MPI_Init more than 1 s from the others',
which means that its clock is off. Notes also name recordings that start or end
more than 3 s from the others, and commands that differ.

A cause that several hosts have is shown once, where it cost the most. The
machine's figures, timelines and topology are those of the straggler, or else of
the first host. *hwmonctl stat --replay* shows them for any other.

# OPTIONS

*-w*, *--workload* _NAME_
	Take each host's job from this workload's rows, for recordings that were
	made afterwards with *record --since*. This reads every sample.

*--all-samples*
	Read every sample. By default, recordings that together unpack to more
	than 512 MiB are thinned evenly to that size, and a note says so. The
	job's and the ranks' own figures are whole in either case.

*-j*, *--json*, *--html* _FILE_, *-o*, *--output* _FILE_
	As in *hwmonctl-stat*(1).

# JSON

As in *hwmonctl-stat*(1), with these differences. _job_ is the sum over the
hosts, with the lowest _wait_coverage_ and the highest _exit_status_. _start_ is
the median, and _seconds_ the longest. _processes_ is empty. Each of _causes_
has _host_ and _hosts_ (how many have it), unless it is about all ranks.

_hosts_
	_host_, _file_, _command_, _start_, _end_, _seconds_, _exit_status_,
	_ranks_, the figures of the table above, _wait_seconds_, _wait_coverage_,
	_peak_memory_bytes_, _dram_utilization_ratio_, _fabric_utilization_ratio_,
	_mpi_start_, _clock_offset_seconds_, _cpu_timeline_ and _read_ratio_ (the
	share of its samples that was read).

_straggler_
	Null, or _host_, _figure_, _value_, _median_, _likeliest_ and _summary_.

# EXIT STATUS

0, or 2 for wrong use. If a file cannot be used, the report covers the others
and says so, and the status is 1.

# SEE ALSO

*hwmonctl*(1), *hwmonctl-stat*(1)
