/* events: workers keep the single events, and hand over a page when asked. One request is served at a time.
 */
#pragma once

#include "server/methods/service.h"

/* Ends the fetch of this connection's page, if there is one, so that the next request can have its turn. */
void events_release(struct service *service, const struct connection *connection);
