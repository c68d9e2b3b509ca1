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
	A second socket, in a directory of its own, for mounting into containers. It
	serves no process rows. As a service the default is
	/run/hwmond-public/hwmond.sock, and a socket that systemd passes takes its
	place. A change needs a restart.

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

# SEE ALSO

*hwmond*(8), *hwmonctl*(1), *hwmond-protocol*(7)
