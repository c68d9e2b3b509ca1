/*
 * What one socket's callers may hold together, and each user's share of it. A container has any number of
 * uids, so shares for each user alone would not keep it from taking everything.
 */
#pragma once

#include "base/map.h"

#include <stdbool.h>
#include <sys/queue.h>
#include <sys/types.h>

#define CONNECTIONS_FOR_ROOT 64
#define USER_CONNECTIONS_MAX 512
#define USER_QUEUED_MAX (32u << 20)

struct connection;

/* Container root is not host root, so each pool has its own record for a uid. */
struct user {
	struct pool *pool;
	uid_t uid;
	bool admin;
	size_t connection_count, subscription_count, queued_bytes;
	bool costly; /* the last turn took long, so the next is not taken out of order */
	TAILQ_HEAD(, connection) ready;
	TAILQ_ENTRY(user) turn;
};

struct pool {
	bool container;
	size_t connection_count, connection_limit;
	size_t queued_bytes, queued_limit; /* output that waits. Root is not held to the limit */
	bool costly;                       /* as for a user */
	struct map users;
	TAILQ_HEAD(, user) ready;
};

/* Divides what the descriptors allow. Without a container socket, pass NULL for its pool. */
void pools_init(struct pool *host, struct pool *container, size_t descriptors);
void pool_destroy(struct pool *pool);

/* Counts a new connection and returns its user. Else returns NULL, with what to tell the client. */
struct user *pool_admit(struct pool *pool, uid_t uid, bool admin, const char **ret_objection);

/* A connection ended. The user's last one takes the record with it. */
void user_release(struct user *user);

/* Whether `more` bytes of output may wait, on top of what does. */
bool user_has_room(const struct user *user, size_t more);

/* Some output that waits has changed its size. */
void user_charge(struct user *user, size_t old_size, size_t new_size);
