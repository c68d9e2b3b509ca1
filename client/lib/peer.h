/* Who may be at the other end of the socket. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* True for root and the caller and, inside a user namespace, for the uid under which root appears there. */
bool peer_is_trusted(uid_t uid);
