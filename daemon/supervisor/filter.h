/* A child's seccomp filter. */
#pragma once

#include "sources/sampler.h"

/*
 * Allows memory, the event loop, sending on connected sockets, and what `privileges` declares. All else fails
 * with ENOSYS. Without `opens_files`, the process is left with the descriptors that it has.
 */
int filter_install(const struct privileges *privileges, bool opens_files);
