/* subscribe and unsubscribe: the newest data, at every interval. */
#pragma once

#include "server/methods/lessee.h"

void subscriptions_mark_due(struct service *service, struct lessee *lessee);

/* Sends the sample of one subscription that is due. */
void subscriptions_notify(struct service *service, struct lessee *lessee, struct json_out *out);
