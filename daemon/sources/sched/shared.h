/* What the source `sched` keeps for the life of its worker, and offers to the other samplers there. */
#pragma once

#include "sources/sampler.h"
#include "sources/sched/hook.h"
#include "sources/sched/lookup.h"

struct sched_shared {
	/* Each is NULL if it is not wanted, or if its problem says why there is none. */
	struct hook *hook;
	struct trace_instance *instance;
	struct trace_problem hook_problem, instance_problem;

	struct lookup lookup;      /* the role sets it */
	struct observer *observer; /* while `sched` is open */
	bool running;              /* `sched` is open */

	/*
	 * For the samplers that follow `sched` in a tick on a whole second. NULL if that second was not
	 * traced. It, and all that it points to, lasts until the next tick.
	 */
	const struct activity *activity;

	/* Set by the source `tasks` while it is open. */
	const char *(*find_place)(void *finder, const struct thread_facts *facts);
	void *finder;
};

/* The text of model/place.h for the thread's process, or NULL. It lasts until the next tick. */
static inline const char *sched_shared_place(const struct sched_shared *shared,
                                             const struct thread_facts *facts)
{
	return shared->find_place ? shared->find_place(shared->finder, facts) : NULL;
}

/* For the role's `prepare`: loads the BPF program and makes the trace instance, which needs root. */
void sched_shared_init(struct sched_shared *shared, int root_fd, const struct sched_settings *settings,
                       struct privileges *privileges);

/* Reads what the kernel has gathered. For work that keeps the event loop waiting. */
void sched_shared_drain(struct sched_shared *shared);

/* The role's `shared` must begin with a struct sched_shared. */
extern const struct sampler sampler_sched;
