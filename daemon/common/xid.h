/* The codes under which NVIDIA's driver reports errors. */
#pragma once

#include <stdbool.h>

/* A few words for the codes that operators meet most, and general ones for the rest. */
const char *xid_meaning(unsigned code);

/* Whether it is only a notice, by which no work or data was lost. */
bool xid_is_notice(unsigned code);
