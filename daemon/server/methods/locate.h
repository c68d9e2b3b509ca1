/* Finds out in which pid namespace and workload a caller is. */
#pragma once

#include "server/methods/service.h"

/* Returns CALL_WAIT, or 0 once call->caller is as good as it gets. A caller that is not found has no place.
 */
int call_locate(struct call *call);
