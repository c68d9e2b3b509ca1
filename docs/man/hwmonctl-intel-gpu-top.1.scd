hwmonctl-intel-gpu-top(1)

# NAME

hwmonctl-intel-gpu-top - stand in for intel_gpu_top, without privilege

# SYNOPSIS

*hwmonctl intel-gpu-top* [_OPTION_...]++
*intel_gpu_top* [_OPTION_...]

# DESCRIPTION

Prints what *intel_gpu_top*(1) prints, from the figures of *hwmond*(8). It works
for any user, and on xe as well as i915. *hwmonctl* does the same when it is
called under the name *intel_gpu_top*.

The first sample comes at once. Each later one is the mean of the daemon's
samples since the one before, or a repeat if there were none: ordinary users get
a new one each second, and power every 10 s.

# OPTIONS

*-l*, *-c*, *-J*
	Print a table (the default), CSV or JSON.

*-s* _MS_
	The time between samples. The default is 1000.

*-n* _COUNT_
	Stop after this many samples.

*-o* _FILE_
	Write to this file. *-* is standard output.

*-d* _FILTER_
	Choose the GPU, of any vendor: *drm:/dev/dri/*_NODE_, *sys:*_PATH_, a PCI
	address, *pci:* with any of *vendor=*, *device=*, *card=* and *slot=*,
	or *sriov*, which also takes *pf=* and *vf=*. The default is the first
	discrete Intel GPU, or else the integrated one.

*-L*
	List the GPUs.

*-p*
	Show each engine, not each class.

*-m*
	Accepted. A client has one memory region either way.

*--dialect* _VERSION_
	*1.27* prints JSON objects separated by commas, without brackets, and
	names each engine, as in "Video/0". *1.28* prints an array, which is
	closed on SIGINT and SIGTERM too, and names classes, as in "Video". The
	default is *HWMOND_GPU_TOP_DIALECT*; without that, 1.28 if *-c*, *-n*,
	*-p* or *-m* is given, and otherwise 1.27.

# DIFFERENCES

- There is no interactive screen; use *hwmonctl top*.
- An unknown figure is left out of JSON, empty in CSV and *-* in the table. xe
  has no interrupts, _sema_ or _wait_, and one entry for each class of engine.
- A suspended GPU shows no load and an _rc6_ of 100.
- An open OA stream keeps the GPU out of RC6. While one is open, and always on
  xe, _rc6_ is at least the share of the time that the busiest engine was idle,
  so that 100 - _rc6_ does not show an idle GPU as busy.
- A client is a process that the caller may see, keyed by its pid. The 24
  busiest are listed. Their memory has only _resident_, and characters of their
  names that are not plain ASCII become *?*.

# EXIT STATUS

As for *hwmonctl*(1). It is 1 if no GPU matches.

# SEE ALSO

*hwmonctl*(1), *hwmond*(8)
