#include "server/transport/turns.h"

#define CHEAP_TURN_NS 200000

void turns_add(struct connection *connection)
{
	struct user *user = connection->user;

	if (connection->queued)
		return;
	if (TAILQ_EMPTY(&user->ready))
		TAILQ_INSERT_TAIL(&user->pool->ready, user, turn);
	TAILQ_INSERT_TAIL(&user->ready, connection, turn);
	connection->queued = true;
}

void turns_remove(struct connection *connection)
{
	struct user *user = connection->user;

	if (!connection->queued)
		return;
	connection->queued = false;
	TAILQ_REMOVE(&user->ready, connection, turn);
	TAILQ_REMOVE(&user->pool->ready, user, turn);
	if (!TAILQ_EMPTY(&user->ready))
		TAILQ_INSERT_TAIL(&user->pool->ready, user, turn);
}

bool turns_any(const struct turns *turns)
{
	for (size_t i = 0; i < POOL_COUNT; i++)
		if (!TAILQ_EMPTY(&turns->pools[i].ready))
			return true;
	return false;
}

struct connection *turns_next(struct turns *turns)
{
	for (size_t i = 0; i < POOL_COUNT; i++) {
		struct connection *connection;
		struct user *user;

		turns->last_pool = (turns->last_pool + 1) % POOL_COUNT;
		user = TAILQ_FIRST(&turns->pools[turns->last_pool].ready);
		if (!user)
			continue;
		connection = TAILQ_FIRST(&user->ready);
		turns_remove(connection);
		return connection;
	}
	return NULL;
}

bool turns_allow_at_once(const struct connection *connection)
{
	const struct user *user = connection->user;

	/* A container can come with a fresh uid each time, so its socket counts as one user here. */
	if (user->pool->container && (user->pool->costly || !TAILQ_EMPTY(&user->pool->ready)))
		return false;
	return !user->costly && TAILQ_EMPTY(&user->ready);
}

void turns_note_cost(struct connection *connection, int64_t spent_ns)
{
	connection->user->costly = connection->user->pool->costly = spent_ns > CHEAP_TURN_NS;
}
