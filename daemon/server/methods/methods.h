/* The layer that answers: every method, and what happens to lessees as time and settings move on. */
#pragma once

#include "server/methods/service.h"

/* Ends with NULL. Each table has a method besides, which needs RIGHT_READ. */
extern const struct method *const methods[];

struct handler methods_handler(struct service *service);

/* A tick was closed: subscriptions come due, requests that wait are tried again, and leases may end. */
void methods_tick(struct service *service);

/* New settings apply to old connections too. */
void methods_apply_settings(struct service *service);
