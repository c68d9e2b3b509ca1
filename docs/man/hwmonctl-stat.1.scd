hwmonctl-stat(1)

# NAME

hwmonctl-stat - sum up a command's run, a workload or a past window

# SYNOPSIS

*hwmonctl stat* [_OPTION_...] *--* _COMMAND_ [_ARGUMENT_...]

*hwmonctl stat* [_OPTION_...] *--workload* _NAME_

*hwmonctl stat* [_OPTION_...] *--since* _TIME_ [*--until* _TIME_]

*hwmonctl stat* [_OPTION_...] *--replay* _FILE_

# DESCRIPTION

Prints the job's own figures, its processes and MPI ranks, the machine's
figures, and then what held the job back and what to change. It needs no
privilege. The command runs even if the daemon cannot be reached; the summary
then lacks the machine's part, the processes and most waits. _jobs.md_ in the
documentation has examples, and says how each figure is measured.

*The job* is the command and all its descendants, orphans included. Its wait
for a CPU includes threads and processes that have ended. To see their last
second, *stat* waits up to 3 s after the command. Where some of the wait was not
seen, the summary says for how much of the job's work it was.

*The machine.* These figures are shared with all else that ran. They come from
the whole steps of your tier that lie inside the run, and a run that holds none
is told so. A peak is the highest mean of one step. Energy is the mean power
times the length of the run. A figure after "~" is an estimate.

Near the limit means 70% of the capacity for DRAM, socket links and PCIe, 90%
for CPUs, GPUs, NPUs and fabrics, stalls for 20% (I/O) or 10% (memory) of
the time, and 10% of CPU time stolen by a hypervisor. For links it is the
socket's busiest link. For a PCIe stack it is the busier direction, against the
slower of slot and card. DRAM has no limit until *uncore.dram_peak* is set in
*hwmond.conf*(5). A resource that was near its limit for a fifth of the time is
a finding.

# OPTIONS

*--mpi*
	Time the MPI calls of each rank, through a library in *LD_PRELOAD*. Each
	rank writes a small file into a new folder below *$TMPDIR* or /tmp, which
	*stat* removes.

*--mpi-dir* _FOLDER_
	The same, below this folder. Ranks on other hosts need one that all hosts
	share, and the variables *LD_PRELOAD* and *HWMOND_MPI_DIR*.

*-w*, *--workload* _NAME_
	Report on a Slurm job, service or container from history. The window is
	the time in which it existed, within *--since* and *--until*.

*-s*, *--since* _TIME_, *-u*, *--until* _TIME_
	The window, such as 10m or 03:12. It ends now by default. With
	*--replay* and neither option, the report is on the job that the
	recording was made for, or else on the whole recording.

*-j*, *--json*
	Print one line of JSON.

*-c*, *--csv*
	Print a row for each entry of _shared_. Rows named *job* and *mpi* follow
	for each of those figures, with the figure's name as _subject_. Notes go
	to standard error.

*--html* _FILE_
	Write the report as one self-contained page. "-" is standard output.

*-o*, *--output* _FILE_
	Write the summary to this file. Without it, text about a command goes to
	standard error, and all else to standard output. Neither this option nor
	*--html* overwrites a recording.

# JSON

_start_, _end_, _seconds_, _host_, _tier_, _step_, _sensitive_step_, _workload_
and, for made-up data, _simulated_. Unknown values are null or missing.

_job_
	_command_, _exit_status_, _parent_pid_, _workload_, _cpu_seconds_,
	_user_seconds_, _system_seconds_, _voluntary_switches_,
	_preempted_switches_, _wait_seconds_, _wait_coverage_,
	_peak_memory_bytes_ (of all processes together), _max_rss_bytes_ (of the
	largest), _disk_read_bytes_, _disk_write_bytes_, _gpu_seconds_,
	_gpu_wait_seconds_, _gpu_memory_bytes_ and _gpus_granted_.

	Its part of the hardware's counts is _instructions_, _cycles_,
	_dram_bytes_, _cpu_energy_joules_ and _gpu_energy_joules_. Against the
	machine's, these are _instructions_share_ratio_, _cycles_share_ratio_,
	_dram_share_ratio_, _cpu_energy_share_ratio_, _gpu_energy_share_ratio_ and
	_gpu_share_ratio_. _estimates_ lists the figures that are estimates.

	The causes rest on _available_cpus_, _surplus_threads_,
	_surplus_wait_seconds_, _pinned_threads_, _pinned_cpus_,
	_pinned_wait_seconds_, _remote_memory_bytes_ and _remote_memory_ratio_.
	All but the first come from sampling.

	A workload has what its cgroup counts, with _kind_, _throttled_seconds_,
	_memory_limit_bytes_ and _oom_kills_. Its peak memory includes page cache.

_processes_
	Up to 256 rows of _pid_, _name_, _count_, _cpu_seconds_, _wait_seconds_,
	_max_rss_bytes_, _disk_read_bytes_, _disk_write_bytes_ and the three GPU
	figures, the busiest first. A row without a _pid_ stands for _count_ short
	processes of that name, and "(others)" for those that did not fit.

_ranks_
	With *--mpi*: _rank_, _host_, _pid_, _cpus_ (where it may run), _start_,
	_seconds_, _mpi_seconds_, _compute_seconds_ (the rest), _cpu_seconds_,
	_wait_seconds_ (of the thread that initialised MPI), _finished_, and
	_calls_, which maps names to seconds. Where the job ran several MPI
	programs, a row is the sum of _runs_ of them.

_mpi_
	_size_, _reported_ranks_, _unfinished_ranks_, _unwritten_ranks_,
	_threaded_ranks_, _partial_, _seconds_, _time_ratio_ (the share of the
	ranks' time in MPI), _load_balance_ratio_,
	_communication_efficiency_ratio_ and their product
	_parallel_efficiency_ratio_. _slowest_rank_ and _slowest_host_ are null if
	the balance is 0.95 or more, or if a rank did not finish. _calls_ lists
	_name_, _count_, _seconds_ and _most_seconds_ (in one rank).

_shared_
	A list of _name_, _title_, _subject_ (which socket, stack, device or power
	domain), _unit_, _mean_, _peak_ and _coverage_, and where they apply
	_socket_, _model_, _estimate_, _reason_ and _energy_joules_. A resource
	with a capacity has _mean_ratio_, _peak_ratio_, _limit_ratio_ and
	_near_limit_ratio_, the share of the measured time.

	The names are *cpu_logical*, *cpu_physical*, *cpu_frequency*,
	*cpu_effective_frequency*, *ipc*, *wait_p99*, *waiting*, *io_stall*,
	*memory_stall*, *steal*, *dram*, *upi*, *pcie*, *fabric*, *fabric_errors*,
	*fabric_waits*, *fabric_congestion*, *npu*, *gpu*, *gpu_instance*,
	*gpu_job_wait*, *gpu_eu_active*, *gpu_eu_stall*, *gpu_eu_occupancy*,
	*gpu_tensor*, *gpu_fp64*, *gpu_memory_bandwidth*, *gpu_pcie*, *gpu_link*
	and *power*. Errors, congestion and queued GPU jobs are listed only if
	there were any.

_causes_, _not_measured_
	As _findings_ and _not_measured_ of *hwmonctl why*, the worst first. Each
	also has a _kind_: *threads*, *pinned*, *neighbour*, *serial*, *numa*,
	*gpu_idle*, *imbalance*, *communication*, or else the same as its _cause_.
	The _culprit_ of an imbalance has _rank_ and _host_. Of causes with the same
	kind and the same known culprit, only the worst is listed. It then has _repeats_ and
	_repeats_lost_seconds_ for the others.

_notes_, _findings_
	Lists of sentences: what the report lacks, and remarks on the load.

_incidents_
	The latest 20 rows of that table in the window.

_timelines_
	_name_, _title_, _unit_, _start_, _step_ and up to 240 _values_.

_sockets_
	_id_, _model_ and _cpus_, which lists _id_, _node_ and _busy_ratio_.

# EXIT STATUS

The command's; 128 + _N_ after signal _N_, 127 if it was not found and 126 if it
could not be run. If it succeeded and the summary could not be written, 1.
Without a command, as in *hwmonctl*(1); an unknown workload gives 1.

# SEE ALSO

*hwmonctl*(1), *hwmonctl-report*(1), *hwmonctl-top*(1), *hwmond*(8)
