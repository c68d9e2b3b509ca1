hwmond(8)

# NAME

hwmond - hardware counters and scheduler activity for unprivileged users

# SYNOPSIS

*hwmond* [_OPTION_]...

# DESCRIPTION

hwmond samples GPU counters, memory and PCIe bandwidth, power and context
switches, and keeps their history. It serves them as JSON on a Unix socket, so
ordinary users can read them while *kernel.perf_event_paranoid* stays closed.
Ordinary users get coarse figures and their own processes. Root and the members
of the group *hwmond-monitor* get fine figures and all processes.

Start it as a service, and look at the data with *hwmonctl*(1):

```
systemctl enable --now hwmond
hwmonctl top
```

hwmond stays in the foreground. Several daemons can run side by side if each has
its own socket. A daemon that is started without root serves what its user can
read, and gives that user full access. *hwmonctl status* says what is missing.

# PROCESSES

The process that you start is the supervisor. It stays root, reads the settings,
and starts the others again when they end. Each of them has a seccomp filter.

*hwmond-server*, *hwmond-archiver*
	Answer requests and write the history files. They run as the user
	*hwmond*, without capabilities.

*hwmond-system*, *hwmond-sched*, *hwmond-cgroups*, *hwmond-counters*, *hwmond-gpu*, *hwmond-nvml*, *hwmond-oa*
	The workers, which take the samples. They run as the user
	*hwmond-worker*, each with only the capabilities that it needs.

If these two users do not exist, hwmond takes unused ids from 60601 up.

The processes keep off the CPUs that are isolated by *isolcpus=*, *nohz_full=* or
a cpuset partition. To run them there all the same, give the service a
*CPUAffinity=* that has only isolated CPUs.

If you upgrade hwmond while it runs, it goes on with the old program, even for
workers that it starts later. Restart the service to use the new one.

# OPTIONS

*--config* _FILE_
	Read the settings from _FILE_ and _FILE.d_. See *hwmond.conf*(5).

*--set* _SECTION.KEY=VALUE_
	Override a setting. This option can be repeated.

*--socket* _PATH_
	Listen on _PATH_, unless systemd passes a socket. The default is
	_/run/hwmond/hwmond.sock_.

*--sysroot* _DIR_
	Read _DIR/sys_, _DIR/proc_ and _DIR/dev_ in place of the machine's own. Use
	this to watch a host from a container, or to read a captured machine. A
	source whose files are missing there is reported as absent.

*--check-config*
	Check the settings and exit.

*--clean-up*
	Remove the ftrace instances that killed daemons have left, and exit. The
	service does this after every stop, and the daemon at every start.

*--guard-sleep*
	Make every running daemon close its streams of Intel GPU counters (OA), and
	keep them closed until this process is stopped. An open stream can hang a
	suspend, so _hwmond-sleep.service_ runs this whenever systemd puts the
	machine to sleep. Writing to _/sys/power/state_ bypasses that service.

*--decode-oa* _FILE_
	Decode a file from *i915-perf-recorder* as hwmond decodes live data, and
	exit.
	Each pair of consecutive reports gives one line, in Intel's names and
	units: {"counters":{"GpuBusy":41.2,...}}

*--version*, *--help*
	Print the version or a summary of the options, and exit.

# SIGNALS

*SIGHUP*
	Read the settings again. Only the workers whose settings changed are
	restarted. If the new settings are bad, the old ones stay in force.

*SIGTERM*, *SIGINT*
	Tell the clients, save the history and exit.

# EXIT STATUS

0 after a clean stop, 1 for bad settings or another failure, 2 for wrong usage.

# JOURNAL FIELDS

*HWMOND_ROLE*
	The process that wrote the entry, such as *server*.

*HWMOND_SOURCE*, *HWMOND_STATE*
	A source whose state changed, and its new state.

*HWMOND_CALLER_UID*
	The user who paused sampling, made it faster, or chose other OA counters.

For example, *journalctl HWMOND_SOURCE=gpu* shows what happened to the GPU source.
hwmond logs each kind of message at most 20 times in 10 seconds for each source
and each caller.

# FILES

_/etc/hwmond/hwmond.conf_
	The settings.

_/run/hwmond/hwmond.sock_
	The main socket.

_/run/hwmond-public/hwmond.sock_
	The socket for containers, on which even root is an ordinary user. Mount
	its directory into a container.

_/var/lib/hwmond/history_
	The history.

# SEE ALSO

*hwmonctl*(1), *hwmond.conf*(5), *hwmond-protocol*(7)
