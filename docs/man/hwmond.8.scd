hwmond(8)

# NAME

hwmond - hardware counters and scheduler activity for unprivileged users

# SYNOPSIS

*hwmond* [_OPTION_]...

# DESCRIPTION

hwmond samples GPU counters, memory, socket link and PCIe bandwidth, power and
context switches on one clock. It keeps them in a ring buffer and serves them as
JSON on a Unix socket, giving each caller the detail that suits who they are. It
changes no sysctl. *hwmonctl*(1) is its client.

It stays in the foreground, and is usually run with *systemctl start hwmond*.
Several daemons with different sockets run side by side. Started without root,
it serves what that user can read, says in *status* what is missing, and treats
that user as admin.

The process that reads requests has no capabilities, and runs as *hwmond*. The
workers run as *hwmond-worker*. Where these accounts do not exist, unallocated
ids from 60601 up are used.

# OPTIONS

*--config* _FILE_
	Read the settings from _FILE_ and _FILE.d_. See *hwmond.conf*(5).

*--set* _SECTION.KEY=VALUE_
	Override a setting. Repeatable.

*--socket* _PATH_
	Listen there, unless systemd passes a socket. The default is
	_/run/hwmond/hwmond.sock_.

*--sysroot* _DIR_
	Read _DIR/sys_, _DIR/proc_ and _DIR/dev_: a host seen from a container, or
	a captured machine. Whatever is missing there makes that source absent.

*--check-config*
	Check the settings and exit.

*--clean-up*
	Remove the trace instances of daemons that were killed, and exit. The
	service does this after every stop, and the daemon at every start.

*--decode-oa* _FILE_
	Decode a file from *i915-perf-recorder* with the live decoder and exit.
	Each pair of consecutive reports gives one line, in Intel's names and
	units: {"counters":{"GpuBusy":41.2,...}}

*--version*, *--help*
	Print that and exit.

# SIGNALS

*SIGHUP*
	Read the settings again. Only the workers whose settings changed are
	restarted.

*SIGTERM*, *SIGINT*
	Tell the clients, save the history and exit.

# EXIT STATUS

0 after a clean stop, 1 for bad settings or another failure, 2 for wrong usage.

# JOURNAL FIELDS

*HWMOND_ROLE* names the process. A change of a source's state has
*HWMOND_SOURCE* and *HWMOND_STATE*. A pause, a speed-up or a change of OA set has
*HWMOND_CALLER_UID*. Each kind of message is limited to 20 in 10 s, for each
source and each caller.

# FILES

_/etc/hwmond/hwmond.conf_
	The settings.

_/run/hwmond/hwmond.sock_, _/run/hwmond-public/hwmond.sock_
	The main socket, and the capped one for containers.

_/var/lib/hwmond/history_
	The history.

# SEE ALSO

*hwmonctl*(1), *hwmond.conf*(5), *hwmond-protocol*(7)
