hwmonctl-stat(1)

# NAME

hwmonctl-stat - sum up a command's run or a past window on one page

# SYNOPSIS

*hwmonctl stat* [_OPTION_...] *--* _COMMAND_ [_ARGUMENT_...]

*hwmonctl stat* [_OPTION_...] *--since* _TIME_ [*--until* _TIME_]

*hwmonctl stat* [_OPTION_...] *--replay* _FILE_

# DESCRIPTION

Prints the job's own figures, then the machine's, then findings with their
evidence. It needs no privilege. The command runs even if the daemon cannot be
reached; the summary then has the job's part alone.

*The job.* CPU time and switches are the kernel's exact totals for the command
and each descendant that has ended. Run-queue wait and GPU time are added up
from the daemon's samples, once a second, so they miss very short processes; the
summary says for how much of the CPU time the wait was seen. The wait of a job
with one thread is exact.

*The machine.* These figures are shared with all else that ran. They come from
the whole steps of your tier that lie inside the run, and a run that holds none
is told so. A peak is the highest mean of one step. Energy is the mean power
times the length of the run. A figure after "~" is an estimate.

Near the limit means 70% of the capacity for DRAM, socket links and PCIe, 90%
for CPUs and GPUs, stalls for 20% (I/O) or 10% (memory) of the time, and 10% of
CPU time stolen by a hypervisor. For links it is the socket's busiest link. For
a PCIe stack it is the busier direction, against the slower of slot and card.
DRAM has no limit until
*uncore.dram_peak* is set in *hwmond.conf*(5). A resource that was near its limit
for a fifth of the time is a finding.

# OPTIONS

*-s*, *--since* _TIME_, *-u*, *--until* _TIME_
	The window, such as 10m or 03:12. It ends now by default. With
	*--replay*, the default is the whole recording.

*-j*, *--json*
	Print one line of JSON.

*-c*, *--csv*
	Print a row for each entry of _shared_, and then a row named *job* for
	each of the job's figures, with the figure's name as _subject_. Notes go
	to standard error.

*-o*, *--output* _FILE_
	Write the summary to this file. Without it, text about a command goes to
	standard error, and all else to standard output.

# JSON

_start_, _end_, _seconds_, _host_, _tier_, _step_, _sensitive_step_ and, for
made-up data, _simulated_. Unknown values are null.

_job_
	_command_, _exit_status_, _cpu_seconds_, _user_seconds_,
	_system_seconds_, _voluntary_switches_, _preempted_switches_,
	_max_rss_bytes_ (of its largest process), _wait_seconds_,
	_wait_coverage_ and _gpu_seconds_.

_shared_
	A list of _name_, _title_, _subject_ (which socket, stack, GPU or power
	domain), _unit_, _mean_, _peak_ and _coverage_, and where they apply
	_estimate_, _reason_ and _energy_joules_. A resource with a capacity has
	_mean_ratio_, _peak_ratio_, _limit_ratio_ and _near_limit_ratio_, the
	share of the measured time. The names are *cpu_logical*, *cpu_physical*,
	*cpu_frequency*, *cpu_effective_frequency*, *ipc*, *wait_p99*,
	*io_stall*, *memory_stall*, *steal*, *dram*, *upi*, *pcie*, *gpu*,
	*gpu_eu_active*, *gpu_eu_stall* and *power*.

_notes_, _findings_
	Lists of sentences.

# EXIT STATUS

The command's; 128 + _N_ after signal _N_, 127 if it was not found and 126 if it
could not be run. If it succeeded and the summary could not be written, 1.
Without a command, as in *hwmonctl*(1).

# SEE ALSO

*hwmonctl*(1), *hwmonctl-top*(1), *hwmond*(8)
