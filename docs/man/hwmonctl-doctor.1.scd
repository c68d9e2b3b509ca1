hwmonctl-doctor(1)

# NAME

hwmonctl-doctor - say what works, what does not, and what mends it

# SYNOPSIS

*hwmonctl doctor* [*--json* | *--csv*] [*--sysroot* _DIR_]

*hwmonctl doctor --self-test* [*--json*]

# DESCRIPTION

Prints a line for the daemon and each source: a verdict, the state, the cause
and, where there is one, the fix. The verdict is *ok*, *info* (nothing is
broken), *warn* or *fail*. It changes nothing.

A line with the state *capped* warns that a limit leaves something out, and
names the setting that raises it. The line *history reach* says how far back
each step of history goes.

It names the fabric ports that are not active, the devices that have counted
memory or PCIe errors since boot, and each kind of incident of the last day.
These are at most a *warn*.

It also checks this machine's kernel version, whether a paranoid sysctl is open,
which hwmond never needs, and your tier, including a group that you joined after
logging in.

While the daemon is down, it says how to start it and looks at the machine
itself: for a hypervisor that hides counters, modules that are not loaded, a
kernel without tracefs, missing OA definitions and programs that hold an OA
stream. Only root sees other users' streams.

# OPTIONS

*-j*, *--json*
	Print _checks_, a list of _name_, _verdict_, _state_, _detail_ and
	_remedy_; for the self-test, _version_, _kernel_, _cpu_, _oa_ and _gpus_,
	each with _result_, _detail_ and _counters_.

*--csv*
	Print the checks as CSV, with the same columns.

*-r*, *--sysroot* _DIR_
	Look at _DIR/proc_, _DIR/sys_ and _DIR/etc_: a host seen from a
	container, or a captured machine.

*-t*, *--self-test*
	For root. Runs Intel's metric set TestOa on each GPU for three samples,
	and then puts the earlier set back, also when interrupted. The set's
	eight counters must be 0, 1, 1, 1/2, 1/3, 1/3, 1/6 and 2/3 of the GPU's
	clock, within 1%. That proves the configuration, the stream, the report
	format and the equations together. The report names no host or user, and
	can be posted as it is.

	It needs Intel's definitions, which *hwmond-install-oa* installs. A GPU
	without TestOa (Haswell) or without those counters (Ponte Vecchio, Xe2
	and later) is skipped.

# EXIT STATUS

0 if nothing failed, 1 if something did, 2 for wrong usage, 3 if the daemon is
unreachable and 4 if it denies access. The self-test gives 0 only if a GPU
passed and none failed.

# SEE ALSO

*hwmonctl*(1), *hwmond*(8), *hwmond.conf*(5)
