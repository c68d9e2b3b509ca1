#include "sources/gpu/drm_clients.h"

#include "base/array.h"
#include "base/counter.h"
#include "sources/gpu/figures.h"
#include "sources/gpu/sleep.h"

#include <hwmond/cleanup.h>
#include <math.h>
#include <string.h>

/* How far an engine's counter can run ahead of the clock, by jitter, or where its queues count side by side.
 */
#define JITTER_MAX 1.25
#define QUEUES_MAX 64

struct counter {
	uint64_t busy, total;
	bool known;
	float load;       /* over the last interval, or NAN */
	enum state fault; /* STATE_RESET or STATE_IMPOSSIBLE, if that is why it is NAN */
};

struct client {
	uint64_t id;
	uint32_t round;
	int32_t pid;
	uint64_t start_ticks;
	int64_t read_ns; /* 0 before the first reading */
	double memory_bytes;
	struct counter counters[FDINFO_ENGINES_MAX]; /* in the order of the card's engines */
};

int drm_clients_add_engine(struct drm_clients *clients, const char *name)
{
	struct gpu_engine *engine = &clients->engines[clients->engine_count];

	for (size_t i = 0; i < clients->engine_count; i++)
		if (strcmp(clients->engines[i].name, name) == 0)
			return (int)i;
	if (clients->engine_count == FDINFO_ENGINES_MAX)
		return -1;
	*engine = (struct gpu_engine){ .class = fdinfo_engine_class(name), .load = NAN };
	snprintf(engine->name, sizeof(engine->name), "%s", name);
	return (int)clients->engine_count++;
}

static uint64_t saturated(double count)
{
	return count < 0x1p63 ? (uint64_t)count : INT64_MAX;
}

static void advance(struct counter *counter, const struct fdinfo_engine *now, int64_t elapsed_ns,
                    double overrun)
{
	struct counter before = *counter;
	uint64_t span = (uint64_t)elapsed_ns, step;
	double full;

	*counter = (struct counter){ now->busy, now->total, .known = true, .load = NAN };
	if (!before.known)
		return;
	if (now->has_total &&
	    !counter_step(before.total, now->total, COUNTER_NEVER_WRAPS, INT64_MAX, &span)) {
		counter->fault = STATE_RESET;
		return;
	}
	full = (double)span * now->capacity;
	/* A driver may report a little less than before, and then catch up: the largest value so far stands.
	 */
	if (now->busy < before.busy && before.busy - now->busy <= saturated(full))
		counter->busy = before.busy;
	if (span == 0)
		return;
	if (counter_step(before.busy, counter->busy, COUNTER_NEVER_WRAPS, saturated(full * overrun), &step))
		counter->load = (float)fmin((double)step / full, 1);
	else
		counter->fault = counter->busy < before.busy ? STATE_RESET : STATE_IMPOSSIBLE;
}

static void update(struct drm_clients *clients, struct client *client, const struct fdinfo *info,
                   int64_t now_ns)
{
	bool zero_if_omitted = clients->omits_unused_engines && client->read_ns != 0;

	for (size_t i = 0; i < FDINFO_ENGINES_MAX; i++) {
		client->counters[i].load = zero_if_omitted ? 0 : NAN;
		client->counters[i].fault = STATE_PENDING;
		client->counters[i].known |= zero_if_omitted;
	}
	for (size_t i = 0; i < info->engine_count; i++) {
		int position = drm_clients_add_engine(clients, info->engines[i].name);

		if (position >= 0)
			advance(&client->counters[position], &info->engines[i], now_ns - client->read_ns,
			        clients->states_capacity ? JITTER_MAX : QUEUES_MAX);
	}
	client->read_ns = now_ns;
	client->memory_bytes = gpu_possible_memory(clients->shares_memory || isnan(info->local_memory_bytes)
	                                                   ? info->memory_bytes
	                                                   : info->local_memory_bytes);
}

static struct client *add_client(struct drm_clients *clients, uint64_t id)
{
	AUTO_FREE struct client *client = calloc(1, sizeof(*client));

	if (!client || clients->by_id.count >= DRM_CLIENTS_MAX || map_put(&clients->by_id, id, client) < 0)
		return NULL;
	client->id = id;
	client->round = clients->round - 1;
	return TAKE(client);
}

static bool is_younger(int32_t pid, uint64_t start_ticks, const struct client *client)
{
	return start_ticks != client->start_ticks ? start_ticks > client->start_ticks : pid > client->pid;
}

void drm_clients_take(struct drm_clients *clients, const struct fdinfo *info, int32_t pid,
                      uint64_t start_ticks, int64_t now_ns)
{
	struct client *client =
		map_get(&clients->by_id, info->client_id) ?: add_client(clients, info->client_id);

	if (!client)
		return;
	if (client->round != clients->round)
		update(clients, client, info, now_ns);
	else if (!is_younger(pid, start_ticks, client))
		return;
	client->round = clients->round;
	client->pid = pid;
	client->start_ticks = start_ticks;
}

/* NAN is unknown, and adds nothing. */
static double add_known(double sum, double value)
{
	return isnan(sum) ? value : isnan(value) ? sum : sum + value;
}

/* A process's load in a class is that on the busiest engine of the class. */
static void add_use(struct drm_clients *clients, struct client *const *own, size_t count)
{
	struct task_gpu use = { .pid = own[0]->pid, .start_ticks = own[0]->start_ticks, .memory_bytes = NAN };

	for (size_t i = 0; i < ENGINE_CLASS_COUNT; i++)
		use.busy_ratio[i] = NAN;
	for (size_t i = 0; i < count; i++)
		use.memory_bytes = add_known(use.memory_bytes, own[i]->memory_bytes);
	for (size_t position = 0; position < clients->engine_count; position++) {
		struct gpu_engine *engine = &clients->engines[position];
		double load = NAN;

		for (size_t i = 0; i < count; i++) {
			load = add_known(load, own[i]->counters[position].load);
			if (own[i]->counters[position].fault != STATE_PENDING)
				engine->reason = own[i]->counters[position].fault;
		}
		use.busy_ratio[engine->class] =
			fmaxf(use.busy_ratio[engine->class], load > 1 ? 1 : (float)load);
		engine->load = add_known(engine->load, load);
	}
	if (ARRAY_RESERVE(clients->uses, clients->use_capacity, clients->use_count + 1) == 0)
		clients->uses[clients->use_count++] = use;
}

static int compare_owners(const void *a, const void *b)
{
	const struct client *left = *(struct client *const *)a, *right = *(struct client *const *)b;

	return (left->pid > right->pid) - (left->pid < right->pid);
}

/* Fills `list` with the clients of this round, frees the others, and returns how many are left. */
static size_t collect(struct drm_clients *clients, struct client **list)
{
	size_t total = 0, count = 0;
	struct client *client;

	for (size_t cursor = 0; (client = map_next(&clients->by_id, &cursor));)
		list[total++] = client;
	for (size_t i = 0; i < total; i++) {
		if (list[i]->round == clients->round)
			list[count++] = list[i];
		else
			free(map_remove(&clients->by_id, list[i]->id));
	}
	return count;
}

void drm_clients_finish(struct drm_clients *clients)
{
	struct client *list[DRM_CLIENTS_MAX];
	size_t count = collect(clients, list);

	clients->use_count = 0;
	for (size_t i = 0; i < clients->engine_count; i++) {
		clients->engines[i].load = count == 0 ? 0 : NAN;
		clients->engines[i].reason = STATE_PENDING;
	}
	qsort(list, count, sizeof(*list), compare_owners);
	for (size_t first = 0, next = 0; first < count; first = next) {
		while (next < count && list[next]->pid == list[first]->pid)
			next++;
		add_use(clients, list + first, next - first);
	}
	/* The sum would pass for the whole, though a client that was at work is missing from it. */
	for (struct gpu_engine *engine = clients->engines; engine < clients->engines + clients->engine_count;
	     engine++)
		if (engine->reason != STATE_PENDING)
			engine->load = NAN;
		else if (engine->load > 1)
			engine->load = 1;
	clients->round++;
}

void drm_clients_doubt(struct drm_clients *clients, enum engine_class class)
{
	for (struct gpu_engine *engine = clients->engines; engine < clients->engines + clients->engine_count;
	     engine++) {
		if (engine->class != class || clients->use_count == 0 || !(engine->load < IDLE_BELOW_RATIO))
			continue;
		engine->load = NAN;
		engine->reason = STATE_BUSY;
		for (size_t i = 0; i < clients->use_count; i++)
			clients->uses[i].busy_ratio[class] = NAN;
	}
}

void drm_clients_suspend(struct drm_clients *clients)
{
	map_clear(&clients->by_id, free);
	for (struct task_gpu *use = clients->uses; use && use < clients->uses + clients->use_count; use++)
		for (size_t i = 0; i < clients->engine_count; i++)
			use->busy_ratio[clients->engines[i].class] = 0;
}

void drm_clients_clear(struct drm_clients *clients)
{
	map_clear(&clients->by_id, free);
	free(clients->uses);
	memset(clients, 0, sizeof(*clients));
}
