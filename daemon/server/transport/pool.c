#include "server/transport/pool.h"

#include <hwmond/cleanup.h>
#include <sys/param.h>

#define HOST_CONNECTIONS_MAX 4096
#define HOST_QUEUED_MAX (256u << 20)
#define CONTAINER_CONNECTIONS_MAX 1024
#define CONTAINER_QUEUED_MAX (64u << 20)
#define DESCRIPTORS_FOR_WORKERS 32

void pools_init(struct pool *host, struct pool *container, size_t descriptors)
{
	size_t available = MAX(descriptors, 2 * DESCRIPTORS_FOR_WORKERS) - DESCRIPTORS_FOR_WORKERS;

	if (container) {
		*container = (struct pool){ .container = true,
			                    .connection_limit = MIN(available / 5, CONTAINER_CONNECTIONS_MAX),
			                    .queued_limit = CONTAINER_QUEUED_MAX };
		TAILQ_INIT(&container->ready);
		available -= container->connection_limit;
	}
	*host = (struct pool){ .connection_limit = MIN(available, HOST_CONNECTIONS_MAX),
		               .queued_limit = HOST_QUEUED_MAX };
	TAILQ_INIT(&host->ready);
}

void pool_destroy(struct pool *pool)
{
	map_clear(&pool->users, NULL);
}

static const char *find_objection(const struct pool *pool, const struct user *user, bool admin)
{
	size_t reserved =
		admin || pool->container ? 0 : MIN(CONNECTIONS_FOR_ROOT, pool->connection_limit / 4);
	/* With few descriptors, one user still gets only part of them. */
	size_t share = MIN(USER_CONNECTIONS_MAX, pool->connection_limit * 2 / 3);

	if (user && user->connection_count >= share)
		return "this user has too many connections; close some, or send many requests over one";
	if (pool->connection_count >= pool->connection_limit - reserved)
		return "the server has too many connections; try again later";
	return NULL;
}

static struct user *add_user(struct pool *pool, uid_t uid, bool admin)
{
	AUTO_FREE struct user *user = calloc(1, sizeof(*user));

	if (!user || map_put(&pool->users, uid, user) < 0)
		return NULL;
	*user = (struct user){ pool, uid, admin };
	TAILQ_INIT(&user->ready);
	return TAKE(user);
}

struct user *pool_admit(struct pool *pool, uid_t uid, bool admin, const char **ret_objection)
{
	struct user *user = map_get(&pool->users, uid);

	admin &= !pool->container;
	*ret_objection = find_objection(pool, user, admin);
	if (*ret_objection)
		return NULL;
	user = user ?: add_user(pool, uid, admin);
	if (!user) {
		*ret_objection = "the server is out of memory; try again later";
		return NULL;
	}
	user->connection_count++;
	pool->connection_count++;
	return user;
}

void user_release(struct user *user)
{
	user->pool->connection_count--;
	if (--user->connection_count == 0)
		free(map_remove(&user->pool->users, user->uid));
}

bool user_has_room(const struct user *user, size_t more)
{
	return user->queued_bytes + more <= USER_QUEUED_MAX &&
	       (user->admin || user->pool->queued_bytes + more <= user->pool->queued_limit);
}

void user_charge(struct user *user, size_t old_size, size_t new_size)
{
	user->queued_bytes += new_size - old_size;
	user->pool->queued_bytes += new_size - old_size;
}
