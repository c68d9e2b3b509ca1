#include "sources/health/watcher.h"

#include <string.h>

static const struct watcher *const watchers[] = { &watcher_oom, &watcher_memory, &watcher_pcie,
	                                          &watcher_network, &watcher_thermal };

struct health {
	struct watcher_context context;
	void *states[ARRAY_SIZE(watchers)];
};

static void health_close(void *state)
{
	struct health *health = state;

	for (size_t i = 0; i < ARRAY_SIZE(watchers) && health->states[i]; i++) {
		watchers[i]->release(health->states[i]);
		free(health->states[i]);
	}
	free(health);
}
DEFINE_CLEANUP(struct health *, health_close)

/* What is not watched is named too, since there silence does not mean health. */
static int report_state(const struct health *health)
{
	char lists[2][192] = { "", "" };

	for (size_t i = 0; i < ARRAY_SIZE(watchers); i++)
		for (size_t k = 0; k < ARRAY_SIZE(watchers[i]->topics) && watchers[i]->topics[k].name; k++) {
			const struct topic *topic = &watchers[i]->topics[k];
			char *list = lists[topic->shown(health->states[i])];

			snprintf(list + strlen(list), sizeof(lists[0]) - strlen(list), "%s%s",
			         *list ? ", " : "", topic->name);
		}
	if (!*lists[true])
		return output_fail(health->context.out, STATE_ABSENT, NULL, "cannot see %s", lists[false]);
	output_state(health->context.out, STATE_RUNNING, NULL, "watching %s%s%s", lists[true],
	             *lists[false] ? "; cannot see " : "", lists[false]);
	return 0;
}

static int health_rescan(void *state)
{
	struct health *health = state;

	for (size_t i = 0; i < ARRAY_SIZE(watchers); i++) {
		health->states[i] = health->states[i] ?: calloc(1, watchers[i]->size);
		if (!health->states[i] || watchers[i]->scan(health->states[i], &health->context) < 0)
			return output_fail(health->context.out, STATE_FAILED, NULL, "out of memory");
	}
	return report_state(health);
}

static int health_open(const struct sampler_context *context, void **ret_state)
{
	AUTO(health_close) struct health *health = calloc(1, sizeof(*health));
	int r;

	if (!health)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	health->context = (struct watcher_context){ context->root_fd, context->out, context->shared };
	r = health_rescan(health);
	if (r == 0)
		*ret_state = TAKE(health);
	return r;
}

static int health_sample(void *state, const struct tick *tick)
{
	struct health *health = state;

	health->context.seconds += tick->whole_second;
	for (size_t i = 0; i < ARRAY_SIZE(watchers); i++)
		watchers[i]->sample(health->states[i], &health->context, tick);
	return tick->whole_second ? report_state(health) : 0;
}

/* Interfaces are found by a regular search, because containers make too many events for "net". */
const struct sampler sampler_health = {
	.source = &source_health,
	.open = health_open,
	.sample = health_sample,
	.close = health_close,
	.rescan = health_rescan,
	.subsystems = (const char *const[]){ "pci", "cpu", NULL },
};
