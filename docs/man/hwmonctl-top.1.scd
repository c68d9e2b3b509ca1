hwmonctl-top(1)

# NAME

hwmonctl-top - watch what the machine is waiting for

# SYNOPSIS

*hwmonctl top* [_OPTION_...]

# DESCRIPTION

Shows what *hwmond*(8) measures, on any terminal from 40x10 up. The graphs start
full, from the daemon's history. The second line names the resources that are
near their limit, the worst first, and any source that should run and does not.
At its right end it says what is left out, such as disks beyond a cap, and where
history has only means over a longer step. The last line shows your access tier.

A figure after "~" is an estimate. A missing one is "-" and its reason. Below a
graph are its span and the top of its scale. Hardware that does not exist takes
no room.

_Findings_ are those of *hwmonctl-why*(1), for five minutes around the time
shown, or for as long as the graphs reach. They are renewed every 5 to 20
seconds, and marked on the line below each graph. In a container, *top* shows
the machine as a whole and that container's processes.

When the daemon stops or falls silent, the last picture stays, and *top* carries
on once it is back.

# OPTIONS

*-d*, *--delay* _DURATION_
	The time between samples; 1s by default. The public tier gets no less
	than its step.

*-v*, *--view* _VIEW_
	Start in this view.

*-s*, *--sort* _KEY_
	*cpu*, *wait*, *switches*, *preempted*, *rss*, *gpu*, *pid* or *name*.

*-F*, *--filter* _TEXT_
	Only tasks whose name, workload or cgroup contains the text, or whose user or pid
	it is.

*-p*, *--pid* _PID_
	Only the threads of this process.

*-U*, *--ascii*
	Draw with ASCII, as in a locale without UTF-8.

*-C*, *--no-color*
	No colours, as when *NO_COLOR* is set.

*--socket* _PATH_, *--replay* _FILE_, *--at* _TIME_
	As in *hwmonctl*(1). Without *--at*, a recording starts a third of the
	way in, or after 200 s if that is sooner. A simulated one repeats.

# VIEWS

*1 overview*
	The worst findings, a panel for each kind of hardware, and the processes.
	CPU has the load
	average over one minute. Disks has the network too, without the loopback
	and without bonds and tunnels whose traffic another interface counts.

*2 cpus*
	A heat map by socket, logical and physical use of the first four
	sockets, and each CPU's figures. Where cells are too few, each shows the
	highest of several CPUs.

*3 platform*
	Each socket with its memory channels, links, PCIe stacks and devices.
	From 110 columns, links are drawn between neighbouring sockets. Fabric
	ports follow below.

*4 gpu*
	Engines, execution units (EUs, also for SMs and CUs), pipes, clock, memory,
	links, power, errors, instances, processes, all OA counters, and NPUs.
	For monitor and root, this view opens the OA stream, which
	keeps the GPU awake; the other views do not.

*5 scheduler*
	Run-queue waits and switches, and the threads that wait or are preempted
	most, with their affinity and where they ran.

*6 processes*
	Processes, threads, cgroups or the process tree. A cgroup's row adds up
	the processes directly in it that you can see.

*7 workloads*
	Services, containers and jobs. QUOTA% is the time that a CPU quota held
	one back. *Enter* opens one into its processes and, for the last 10
	seconds, whom they waited for. *Enter* on a process keeps only its waits.

*8 findings*
	A timeline for each cause, the findings with their victims, evidence and
	remedy, and the incidents. *Enter* goes to the moment of a finding.

# KEYS

|[ *1*-*8*, *Tab*
:[ Choose a view
|  *Space*, *Z*
:  Freeze, or return to the present
|  *Left*, *Right*
:  Step through history
|  *[*, *]*, or with *Shift*
:  Ten steps
|  *p*, *n*
:  Go to the previous or next finding
|  *+*, *-*
:  Zoom, up to 10 minutes a column
|  *Up*, *Down*, *PgUp*, *PgDn*, *Home*, *End*
:  Move or scroll
|  */*, *F3*, *F4*
:  Filter; *Esc* clears it
|  *F6*, *<*, *>*, *I*
:  Next or previous order; invert it
|  *P*, *W*, *M*, *G*, *N*
:  Sort by CPU, wait, memory, GPU or pid
|  *H*, *c*, *t* or *F5*
:  Threads, cgroups, tree
|  *Enter*
:  A process's threads, or a cgroup's processes; *Esc* goes back
|  *u*, *a*
:  Only your own processes; also those of others, as *ps* shows them
|  *C*
:  Command lines
|  *k*, *F9*
:  Send SIGTERM or SIGKILL, after a question
|  *m*
:  Heat map of load, frequency, IPC or switches
|  *g*
:  Next GPU
|  *F1*, *h*, *?*
:  Help, your tier and the state of each source
|  *q*, *F10*
:  Quit

In history, the right edge of each graph is the time in the header, and figures
are means over one column. The daemon keeps only each user's busiest processes,
so there are no threads, cgroups or tree there.

# SEE ALSO

*hwmonctl*(1), *hwmonctl-why*(1), *hwmonctl-stat*(1), *hwmonctl-doctor*(1), *hwmond*(8)
