#include "sources/workloads/names.h"

#include "base/clock.h"
#include "sources/lane.h"
#include "sources/workloads/registries.h"

#include <fcntl.h>
#include <hwmond/cleanup.h>
#include <string.h>

#define BATCH_MAX 64
#define TRIES_MAX 8 /* after 1, 2, 4, ... seconds: a runtime can note the name after it made the cgroup */
#define PATIENCE_NS (100 * NS_PER_MS)

/* The lane's, which may outlive the tree. */
struct batch {
	int root_fd, mount_fd;
	size_t count;
	struct workload *workloads; /* one whose name was found has REGISTRY_NONE afterwards */
};

struct names {
	struct lane *lane;
	struct batch *batch;
};

static void look_up(void *data)
{
	struct batch *batch = data;

	for (struct workload *workload = batch->workloads; workload < batch->workloads + batch->count;
	     workload++)
		if (registries_find_name(batch->root_fd, batch->mount_fd, workload))
			workload->registry = REGISTRY_NONE;
}

static void release(void *data)
{
	struct batch *batch = data;

	close_fd(&batch->mount_fd);
	free(batch->workloads);
	free(batch);
}

struct names *names_new(const struct tree *tree)
{
	static const struct lane_job job = { look_up, release };
	AUTO_FREE struct names *names = calloc(1, sizeof(*names));

	if (!names || !(names->batch = calloc(1, sizeof(*names->batch))))
		return NULL;
	*names->batch = (struct batch){ tree->root_fd, fcntl(tree->mount_fd, F_DUPFD_CLOEXEC, 0) };
	names->lane = lane_new("names", &job, names->batch);
	return names->lane ? TAKE(names) : NULL;
}

void names_free(struct names *names)
{
	if (names)
		lane_free(names->lane);
	free(names);
}

static void take_answers(struct batch *batch, struct tree *tree)
{
	AUTO_FREE struct workload *workloads = TAKE(batch->workloads);

	for (; batch->count > 0; batch->count--) {
		const struct workload *answer = &workloads[batch->count - 1];
		struct node *node = tree_find(tree, answer->cgroup);
		char *name = node && answer->registry == REGISTRY_NONE ? strdup(answer->name) : NULL;

		if (!name)
			continue;
		free(node->name);
		node->name = name;
		node->registry = REGISTRY_NONE;
		node->changed = true;
	}
}

static void collect_questions(struct batch *batch, struct node *node)
{
	if (node->registry != REGISTRY_NONE && node->name_tries < TRIES_MAX &&
	    node->age >= 1u << node->name_tries && batch->count < BATCH_MAX &&
	    (batch->workloads ||
	     (batch->workloads = reallocarray(NULL, BATCH_MAX, sizeof(*batch->workloads))))) {
		struct workload *question = &batch->workloads[batch->count++];

		workload_of(node->cgroup, question);
		question->user = node->user;
		node->name_tries++;
	}
	FOREACH_CHILD(child, node)
		collect_questions(batch, child);
}

void names_update(struct names *names, struct tree *tree)
{
	if (!lane_idle(names->lane))
		return;
	take_answers(names->batch, tree);
	collect_questions(names->batch, tree->root);
	if (names->batch->count > 0 && lane_start(names->lane) == 0 &&
	    lane_wait(names->lane, clock_now_ns(CLOCK_MONOTONIC) + PATIENCE_NS))
		take_answers(names->batch, tree);
}
