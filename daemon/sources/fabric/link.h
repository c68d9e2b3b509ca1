/* What sysfs says of a port's link. */
#pragma once

#include <stdbool.h>

enum fabric_kind {
	FABRIC_INFINIBAND,
	FABRIC_ROCE,
	FABRIC_IWARP,
	FABRIC_EFA,
	FABRIC_OMNIPATH,
	FABRIC_OTHER,
};

/* From the name of the adapter's driver, or else its own, and the files node_type and link_layer. */
enum fabric_kind fabric_kind_of(const char *driver, const char *node_type, const char *link_layer);
const char *fabric_kind_name(enum fabric_kind kind);

/* Decodes the file `state`: "4: ACTIVE" gives "active". NULL if it is none of the kernel's. */
const char *fabric_state_parse(const char *text);

/* Decodes the file `rate`, "100 Gb/sec (4X EDR)", into the bytes a second that it carries, or NAN. */
double fabric_rate_parse(const char *text, enum fabric_kind kind);
