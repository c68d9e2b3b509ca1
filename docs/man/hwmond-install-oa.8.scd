hwmond-install-oa(8)

# NAME

hwmond-install-oa - install Intel's GPU metric definitions for hwmond

# SYNOPSIS

*hwmond-install-oa* _SOURCE_ [_DIRECTORY_]

# DESCRIPTION

Copies the files _oa-\*.xml_, unmodified, from _SOURCE_ to _DIRECTORY_. They give
*hwmond*(8) GPU memory traffic, cache and sampler counters and a choice of
metric sets. Haswell, Xe2 and Xe3 GPUs have no OA counters without them.

_SOURCE_ is a source tree or tarball of Mesa or IGT (igt-gpu-tools). Where it
has several files of one name, the largest is taken. Nothing is downloaded.

_DIRECTORY_ is _/etc/hwmond/oa_ by default, as is the setting *oa.definitions*.
Files of the same name there are replaced, and others stay. The daemon reads
them when it starts.

# EXAMPLE

```
apt-get source mesa
sudo hwmond-install-oa mesa_*.orig.tar.?z
sudo systemctl restart hwmond
```

# EXIT STATUS

0 on success, 1 on failure, 2 for wrong usage.

# SEE ALSO

*hwmond*(8), *hwmond.conf*(5)
