hwmonctl-why(1)

# NAME

hwmonctl-why - say what held work back, and who caused it

# SYNOPSIS

*hwmonctl why* [*--since* _TIME_] [*--until* _TIME_] [*--pid* _PID_ | *--workload* _NAME_] [*--json*]

# DESCRIPTION

Reads the history of *hwmond*(8), or a recording, and prints a _finding_ for
each time that work lost time: when it began and ended, its cause, the culprit,
the victims with the time that they lost, the evidence and what to try. Killed
work comes first, and the rest is ranked by time lost. The last lines name the
causes that were not measured.

Being busy is no fault. A job that fills idle CPUs, a GPU or a disk by itself
gives no finding, and neither does trouble that lasts less than 3 seconds or
costs less than 1. A question about one workload or process counts losses a
quarter of that size.

Lost time is summed over threads, so it can exceed the window. After "about" it
is an estimate. Where the kernel does not say who caused a loss, the culprit is
called the _likeliest_: the one that used the most, with more weight on what has
just arrived. Work that you may not see is "another user's work".

# OPTIONS

*-s*, *--since* _TIME_, *-u*, *--until* _TIME_
	The window. The default is the last minute, or all of a recording.

*--at* _TIME_
	The minute before this time.

*-w*, *--workload* _NAME_
	Only what held this workload back. *db* stands for *db.service*, and a
	glob or a cgroup's path for the one workload that it matches.

*-p*, *--pid* _PID_
	Only what held this process back.

*-j*, *--json*
	Print JSON.

*--socket* _PATH_, *--replay* _FILE_
	As in *hwmonctl*(1).

# CAUSES

*cpu*
	Work waited 0.1 s each second, and a fifth of the time that it wanted a
	CPU, behind other work. A service, container or job counts as one; in a
	session or a plain cgroup each program does. Of two that wait for each
	other, the culprit is the newcomer, or else the one with more threads. A
	process with a nice value of 10 or more is a victim only if you name it.

*quota*
	A workload's own CPU quota held it for 0.1 s each second.

*steal*
	The hypervisor took a tenth of the CPU time that the machine wanted.

*interrupts*
	They took half of a CPU that was 90% busy.

*memory*
	A workload stalled for 5% of the time, at its limit or because the
	machine was short. At its limit, the time spent reading about as much as
	the kernel took from it counts too.

*oom*
	The kernel killed a process for lack of memory.

*disk*
	Work stalled for a tenth of the time while other work flooded a disk, or
	while a lightly used disk took 100 ms to answer.

*network*
	An interface carried 90% of its speed, or lost 1% of its packets and at
	least 10 a second.

*dram*, *upi*, *pcie*
	A socket's memory, a link between sockets or a PCIe stack carried 70% of
	its capacity. DRAM needs *uncore.dram_peak* in *hwmond.conf*(5).

*fabric*
	A port carried 90% of its rate, or had 100 congestion notices or 10
	errors a second.

*gpu*
	Work shared a GPU that was 90% busy with a heavier user.

*thermal*, *power*
	Heat or a power limit held a busy GPU's clock a fifth below its highest,
	or heat slowed a CPU package for 2 seconds.

*hardware*
	A GPU was reset, a link went down or narrow, or a device reported an
	error that was not corrected, or 100 that were.

# JSON

The result has _since_, _until_, _findings_, _not_measured_ (causes), _notes_
(sentences), _step_ (the longest in which the window is kept) and _measured_,
which is false if nothing was recorded. It repeats _workload_ or _pid_, and has
_unseen_ if you can see no such thing in the window.

A finding has _cause_, _since_, _until_, _summary_, _remedy_ and these:

_lost_seconds_
	Null if unknown. With _estimate_ if it is one.

_culprit_
	_workload_, _pid_ and _name_, and _likeliest_ unless it is certain. _pid_
	is null for several processes of one name. The culprit is null where it
	is unknown or hidden from you.

_victims_
	The worst first: _workload_, _kind_, _lost_seconds_ and, for a process,
	_pid_ and _name_.

_evidence_
	_metric_ (or a table's field), its labels and its mean _value_.

# LIMITS

For each cause, the 32 worst stretches of the window are examined, or 64 for one
workload or process, and 50 findings are reported. A note says when that leaves
something out. Where history has only longer steps, short trouble is blurred.

# EXIT STATUS

0 whether or not something is found; otherwise as in *hwmonctl*(1).

# SEE ALSO

*hwmonctl*(1), *hwmonctl-top*(1), *hwmonctl-stat*(1)
