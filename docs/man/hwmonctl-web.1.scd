hwmonctl-web(1)

# NAME

hwmonctl-web - serve a live system analyzer to a browser

# SYNOPSIS

*hwmonctl web* [*--port* _PORT_] [*--replay* _FILE_] [*--at* _TIME_]

# DESCRIPTION

Prints an address, and serves a dashboard there until it is interrupted. The page
opens on the findings of *hwmonctl why* and on incidents, for the time on screen.
Below them are a diagram of the machine coloured by load, charts that zoom and
pan through the daemon's history, and the workloads, their processes and their
waits. The page loads nothing from elsewhere.

All figures are of one step of time, which the time axis names. A step of a
second or less is named by its end, as in *hwmonctl history*. When samples stop
coming, the page says since when, and it recovers by itself.

What follows *#* in the address is the view, so a link restores it. *Copy link*
also fixes the moment, and keeps the sort order and the time zone.

# OPTIONS

*--port* _PORT_, *--listen* [_HOST_:]_PORT_
	Where to listen. The default is any free port on 127.0.0.1. _HOST_ must be
	a loopback address.

*--replay* _FILE_, *--at* _TIME_
	Play a recording in place of the daemon, from that moment. Alone, *--at*
	plays the daemon's history.

*--socket* _PATH_
	The daemon's socket, as in *hwmonctl*(1).

# POINTER AND KEYS

Drag to zoom, drag with Shift to pan, click to pin the cursor, and double-click
to follow the clock again. With the charts in focus, the arrow keys move the
cursor, and with Shift they pan; *+* and *-* zoom; Space holds or follows; Esc
unpins.

A click on a finding, or on its mark under the time axis, goes to its moment. Its
culprit and victims open in the view of workloads. A workload opens into its
processes, and a process into its waits. A click on a part of the machine, or on
the name of a line, opens its charts.

# SECURITY

Whoever has the address sees what the caller's tier sees. The address holds a
random token, new in each run. Requests without it, or with a foreign *Host* or
*Origin*, are refused. Only the methods that read are forwarded; a caller above
the public tier can also speed sampling up while the page is visible. At most 32
pages stream at once.

# EXAMPLE

Watch another machine, by opening the printed address on this one:

```
ssh -t -L 8947:127.0.0.1:8947 server hwmonctl web --port 8947
```

# EXIT STATUS

0 after SIGINT, SIGTERM or SIGHUP, 1 if it cannot listen or find its files, 2
for wrong usage, 3 if the daemon cannot be reached at the start, 4 if it denies
access.

# FILES

_/usr/share/javascript/dygraphs/dygraph.min.js_
	The chart library, unless _share/hwmond/www_ has a copy.

# SEE ALSO

*hwmonctl*(1), *hwmonctl-prometheus*(1), *hwmond-protocol*(7)
