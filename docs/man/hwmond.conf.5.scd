hwmond.conf(5)

; Written by `make reference` from the declarations in daemon/.

# NAME

hwmond.conf - settings of the hardware monitor

# DESCRIPTION

*hwmond*(8) reads _/etc/hwmond/hwmond.conf_, then the files in _hwmond.conf.d_
whose names end in _.conf_, in order, then each *--set*. The last value of a key
counts. With no file the defaults apply.

A line is a *[section]*, a *key = value*, or a comment that starts with *#* or
*;*. Letter case, indentation, quotes around a value, a comment after it, a byte
order mark and CRLF line ends make no difference. Durations take *ms*, *s*, *m*,
*h* or *d*, and sizes *KiB*, *MiB* or *GiB*. An unknown key or a bad value is
refused, with its file and line.

*systemctl reload hwmond* applies new settings and keeps the history. If they
are refused, the old ones stay in force.

# [sampling]

The clock that all sources share.

*period* = 1s
	How often everything is sampled. A monitor's subscription can speed sampling
	up while it lasts. One of: 1s, 500ms, 200ms, 100ms.

# [access]

Who may see what.

*public* = yes
	Whether users outside the monitor group get any data.

*monitor_group* = hwmond-monitor
	The name or number of the group whose members get fine data, see all
	processes and may pause.

*public_step* = 1s
	The finest step of the public tier's data. One of: 1s, 10s, 1m.

*sensitive_step* = 10s
	The same for sensitive metrics: power, OA and per-CPU core counters. It is
	never finer than public\_step. Coarse data lowers what leaks about other
	users' work, and does not end it. One of: 1s, 10s, 1m.

*monitor_step* = 100ms
	The finest step of the monitor tier's data. One of: 100ms, 1s, 10s, 1m.

*container_socket* = (empty)
	A second socket, in a directory of its own, for mounting into containers. A
	caller there sees only the processes of its pid namespace, and its own
	workload. As a service the default is /run/hwmond-public/hwmond.sock, and a
	socket that systemd passes takes its place. A change needs a restart.

*container_tier* = public
	The highest tier on that socket. Root in a container is root to the host, so
	raise it with care. One of: public, monitor, admin.

# [history]

What is kept, and where.

*directory* = (empty)
	Where history is kept across restarts, in a folder named history that hwmond
	makes there. As a service the default is /var/lib/hwmond. A change needs a
	restart.

*memory* = 512MiB
	The most memory that the ring may grow to. With too many series for it,
	history gets shorter.

*keep_seconds* = 15m
	How long steps of 1 s are kept.

*keep_ten_seconds* = 3h
	How long steps of 10 s are kept.

*keep_minutes* = 24h
	How long steps of 1 minute are kept.

# [system]

CPUs, load, memory, disks, network, pressure and temperatures, from /proc and
/sys.

*enabled* = yes
	Whether this source runs.

*frequency* = yes
	Whether to read each CPU's frequency from cpufreq.

*numa* = yes
	Whether to read the memory of each NUMA node.

*pressure* = yes
	Whether to read pressure stall information.

*temperatures* = yes
	Whether to read temperatures from hwmon and thermal zones.

*temperature_interval* = 5s
	How often temperatures are read. Reading a core's sensor interrupts that
	core. A sensor that is slow to answer is read less often, but at least every
	30 s or at this interval.

*ignore_sensors* = drivetemp nvme
	Glob patterns, separated by spaces, for the hwmon chips and the types of
	thermal zone that are not read. Asking a drive for its temperature can wake
	it. GPUs are always left to the gpu source.

*ignore_disks* = stacked loop\* ram\* dm-\* md\*
	Glob patterns for the disks that are left out. The word stacked stands for
	every device that the kernel lists as resting on a disk that is shown, so the
	default keeps the rates safe to add. Partitions are never shown.

*ignore_interfaces* = veth\* cali\* lxc\* vnet\* tap\*
	Glob patterns for the network interfaces that are left out. The default names
	the host's end of containers and virtual machines.

*max_disks* = 4096
	The most disks to follow. A disk is followed from its first request on. Of
	too many, hardware is kept first, then the busiest.

*max_interfaces* = 8192
	The most network interfaces to follow. An interface is followed from its
	first packet on. Of too many, hardware is kept first, then the busiest.

*max_sensors* = 4096
	The most temperature sensors to read. Of too many, each chip's first is kept,
	then each chip's second, and so on.

*exclude_cpus* = isolated
	CPUs that this source never interrupts: a list such as 2-5,8, nothing, or
	isolated for those in isolcpus=, nohz\_full= and isolated cpuset partitions.
	Their frequencies and the temperatures of their cores are not read.

# [sched]

Context switches, migrations, and waits for a CPU with who caused them, from
BPF or ftrace.

*enabled* = yes
	Whether this source runs.

*method* = auto
	How switches and waits are counted. bpf counts in the kernel and sees them
	all under any load. ftrace reads a trace, within the budgets below. auto is
	bpf where the kernel accepts it, and else ftrace. Single events always come
	from ftrace. One of: auto, bpf, ftrace.

*max_threads* = 0
	The size of the BPF program's table of threads, which is rounded up to a
	power of two and to at least 64. It should be twice the number that run
	within two seconds. Each takes 128 bytes, and 8 more for every 64 CPUs. 0
	means 256 for each CPU, from 8192 to 131072.

*overhead_budget* = 3%
	The share of the busiest CPU that tracing may cost. Above it, hwmond traces
	only part of the time and reports the coverage. With off it traces every
	switch, whatever that costs. While BPF counts, this affects only single
	events.

*reader_budget* = 20%
	The share of one CPU that hwmond may spend on reading the trace of all CPUs.
	Above it, hwmond traces only part of the time. It does not apply while
	overhead\_budget is off.

*event_cost_ns* = 300
	The nanoseconds that the kernel takes to record one switch or wake-up. The
	budget and the cost in status rest on this figure.

*buffer_size* = 0
	The kernel's trace buffer for each CPU. 0 means 1M each and at most 64M in
	all, or 8M each and at most 256M in all when overhead\_budget is off. Raise it
	if events are lost.

*events_size* = 8M
	The most memory for the latest single switches and wake-ups, which root can
	fetch with hwmonctl trace. Each takes 16 bytes. 0 keeps none, and BPF then
	needs no ftrace.

*events_age* = 30s
	How long single events are kept if events\_size has room. Older ones give
	their memory back.

*exclude_cpus* = isolated
	CPUs that this source never interrupts: a list such as 2-5,8, nothing, or
	isolated for those in isolcpus=, nohz\_full= and isolated cpuset partitions.
	They are not traced.

# [tasks]

Processes and threads, with CPU, memory, wait, switches, disk traffic,
workload and affinity.

*enabled* = yes
	Whether this source runs.

*sweep* = 10m
	The longest time between readings of a process that does not run. Its memory,
	nice value, affinity, cgroup and parent can be this old. What runs is read
	every second.

*max_tasks* = 262144
	The most threads that are followed, counting each process's first. Beyond
	that, one that is running takes the place of an idle one, and status says how
	many are left out.

*inspect* = yes
	Read each process's disk traffic and pid namespace. For that, the sched
	worker keeps CAP\_SYS\_PTRACE and CAP\_DAC\_READ\_SEARCH. Without it, a caller in
	a container sees no processes.

*command_lines* = no
	Read the first 255 bytes of command lines and keep them in history, for their
	owner and root. They can hold passwords, and a process whose memory is stuck
	can hold up the reading.

# [workloads]

Services, sessions, containers, pods, virtual machines and jobs, from their
cgroups.

*enabled* = yes
	Whether this source runs.

*max_cgroups* = 8192
	The most workloads and slices that are followed. The CPU time of those beyond
	counts towards their slice, and status says how many they are.

# [core]

Instructions per cycle, real frequency, cache and branch misses and top-down,
from each CPU's counters.

*enabled* = yes
	Whether this source runs.

*topdown* = no
	Measures top-down level 1. On Skylake, Zen and efficiency cores this takes
	the counters that other programs need, so it is counted only for
	core.turn\_share of the time.

*events* = (empty)
	Up to 64 further events to count on each CPU, separated by spaces: libpfm4
	names such as L2\_RQSTS:MISS, which `hwmonctl describe --events` finds, or
	perf's form, such as cpu/event=0x24,umask=0x3f/.

*turn_share* = 2%
	The share of the time in which branch and cache misses are counted. For the
	rest, their counters are free for other programs, such as perf stat. With
	100% they are counted all the time, and with off never.

*max_interrupts* = 640
	The most interrupts a second that this source sends to all CPUs together. If
	that is too few to read every counter at each tick, a value is repeated until
	its next reading.

*exclude_cpus* = isolated
	CPUs that this source never interrupts: a list such as 2-5,8, nothing, or
	isolated for those in isolcpus=, nohz\_full= and isolated cpuset partitions.
	They are left out of each socket's sums.

# [uncore]

Memory bandwidth, socket links, PCIe traffic and the state of PCIe links.

*enabled* = yes
	Whether this source runs.

*pcie_ports* = no
	Measures each port of each PCIe stack. The ports take turns on the stack's
	four counters.

*ddio* = no
	Measures how often devices miss the last-level cache, on the counters of
	Intel's caching agents.

*numa* = no
	Measures local against remote memory traffic, on the counters of Intel's
	caching agents.

*optane* = auto
	Measures Optane traffic, which takes each memory controller's last two
	counters. With auto, only where the kernel lists an NVDIMM or a memory-side
	cache. One of: auto, yes, no.

*dram_peak* = 0
	The DRAM bandwidth that one socket can reach, in GB/s. With 0, the busiest
	second seen stands in for it.

*link_speed* = 0
	The speed of the UPI links in GT/s, such as 16. With 0, it is worked out from
	each link's clock.

*events* = (empty)
	Up to 64 further events, separated by spaces: libpfm4 names such as
	skx\_unc\_imc0::UNC\_M\_ACT\_COUNT:RD, or perf's form, such as
	uncore\_imc/event=0x1,umask=0x1/, which counts in every box of that kind.

*max_interrupts* = 1024
	The most interrupts a second that this source sends to all CPUs together. If
	that is too few to read every counter at each tick, a value is repeated until
	its next reading.

*exclude_cpus* = isolated
	CPUs that this source never interrupts: a list such as 2-5,8, nothing, or
	isolated for those in isolcpus=, nohz\_full= and isolated cpuset partitions. A
	socket's counters belong to one CPU, usually its first, and are left out with
	it.

*isolated_sockets* = no
	Keeps the counters of a socket whose first CPU is isolated, where another CPU
	can read them. The kernel then interrupts the isolated CPU to open and close
	them, and with a slow overflow timer.

# [power]

Power of the RAPL domains, and C-state residency.

*enabled* = yes
	Whether this source runs.

*core_cstates* = yes
	Measures the C-state residency of cores, which wakes each core once a tick.

*max_interrupts* = 256
	The most interrupts a second that this source sends to all CPUs together. If
	that is too few to read every counter at each tick, a value is repeated until
	its next reading.

*exclude_cpus* = isolated
	CPUs that this source never interrupts: a list such as 2-5,8, nothing, or
	isolated for those in isolcpus=, nohz\_full= and isolated cpuset partitions. A
	socket's power belongs to one CPU, usually its first, and is left out with
	it.

*isolated_sockets* = no
	Keeps the counters of a socket whose first CPU is isolated, where another CPU
	can read them. The kernel then interrupts the isolated CPU to open and close
	them, and with a slow overflow timer.

# [gpu]

Load, clocks, memory, power, temperature and errors of Intel, AMD, NVIDIA and
other GPUs, and which processes use them.

*enabled* = yes
	Whether this source runs.

*processes* = yes
	Find out which processes use each GPU. Without it the worker gives up the
	right to look into other processes, and xe and unknown drivers report no
	load.

*jobs* = yes
	Trace the kernel's GPU scheduler, for how long each process's jobs wait and
	for the jobs in hwmonctl trace. It needs gpu.processes.

*nvml_library* = libnvidia-ml.so.1
	NVIDIA's management library, as a file name or an absolute path. If it is
	empty or not installed, the NVML worker does not run.

*exclude_cpus* = isolated
	CPUs that this source never interrupts: a list such as 2-5,8, nothing, or
	isolated for those in isolcpus=, nohz\_full= and isolated cpuset partitions.
	If the kernel counts an Intel GPU's load on one of them, the load comes from
	the GPU's clients instead.

# [oa]

Intel GPU performance counters, from the observation architecture (OA) of i915
and xe.

*enabled* = yes
	Whether this source runs.

*mode* = auto
	When to hold the OA stream, which keeps the GPU awake and locks out
	profilers. With on-demand: while a monitor or root watches OA metrics. With
	auto: also while the GPU's engines have work, unless the machine has a
	battery. With always: all the time that the machine is awake. One of: auto,
	always, on-demand.

*hold* = 10s
	How long the stream stays open after the work or the watching has ended.

*set* = (empty)
	The metric set to run, by its symbol name, such as ComputeBasic. Empty means
	the best that is available: RenderBasic, then ComputeBasic, then the built-in
	set.

*definitions* = (empty)
	The directory that has Intel's oa-\*.xml files, in it or one level below.
	Empty means /etc/hwmond/oa, where hwmond-install-oa puts them.

# [gpuperf]

Performance counters of NVIDIA and AMD GPUs, which show what a busy GPU is
doing.

*enabled* = yes
	Whether this source runs.

# [npu]

Load, memory and clock of neural processing units and other devices in
/sys/class/accel.

*enabled* = yes
	Whether this source runs.

# [fabric]

Traffic, congestion and errors of InfiniBand, RoCE, EFA and Omni-Path ports.

*enabled* = yes
	Whether this source runs.

*ignore_devices* = (empty)
	Glob patterns, separated by spaces, for the adapters in /sys/class/infiniband
	that are left out. So are virtual functions whose adapter is in this machine.

# [health]

Memory and PCIe errors, links that fail, thermal throttling and OOM kills, as
incidents.

*enabled* = yes
	Whether this source runs.

# SEE ALSO

*hwmond*(8), *hwmonctl*(1), *hwmond-protocol*(7)
