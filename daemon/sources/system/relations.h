/* What sysfs says about a disk or an interface: whether it is hardware, and who else counts its work. */
#pragma once

#include "sources/system/proc.h"

enum device_kind {
	DEVICE_PLAIN,     /* its work is its own, as far as the kernel says */
	DEVICE_PARTITION, /* also counted by its disk */
	DEVICE_STACKED,   /* also counted by the devices below it */
	DEVICE_PATH,      /* one of the hidden paths to an NVMe namespace, which may count it too */
	DEVICE_LOOPBACK,
	DEVICE_VIRTUAL, /* an interface with no device of its own, and none listed below it */
};

struct device_facts {
	char name[DEVICE_NAME_MAX];
	enum device_kind kind;
	bool hardware;
	bool named_like_partition; /* which decides only where sysfs is silent */
};

/*
 * Both fill in `kind` and `hardware`. `ignore` has the patterns of the devices that are not shown: a disk
 * that rests on those alone does not count as stacked.
 */
void relations_inspect_disk(int root_fd, const char *ignore, struct device_facts *facts);
void relations_inspect_interface(int root_fd, const char *ignore, struct device_facts *facts);

/* The name of a path's namespace: nvme0n1 for nvme0c2n1. Linux has no link between the two before 6.15. */
bool relations_path_head(const char *path, char ret[static DEVICE_NAME_MAX]);
