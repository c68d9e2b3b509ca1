#include "sources/lane.h"

#include "base/clock.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define LANE_NAME_MAX 48

struct lane {
	char name[LANE_NAME_MAX];
	const struct lane_job *job;
	void *data;
	pthread_t thread;
	bool has_thread;

	pthread_cond_t changed;
	bool running, closing, abandoned;
	int64_t started_ns, ended_ns;
	LIST_ENTRY(lane) link;
};

/* An abandoned job outlives the sampler that started it, so these belong to the process. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held during a job */
static LIST_HEAD(, lane) abandoned = LIST_HEAD_INITIALIZER(abandoned);

struct lane *lane_new(const char *name, const struct lane_job *job, void *data)
{
	struct lane *lane = malloc(sizeof(*lane));

	if (!lane) {
		job->release(data);
		return NULL;
	}
	*lane = (struct lane){ .job = job, .data = data, .changed = PTHREAD_COND_INITIALIZER };
	snprintf(lane->name, sizeof(lane->name), "%s", name);
	return lane;
}

static void destroy(struct lane *lane)
{
	lane->job->release(lane->data);
	pthread_cond_destroy(&lane->changed);
	free(lane);
}

static void *serve(void *pointer)
{
	struct lane *lane = pointer;
	bool orphaned;

	pthread_mutex_lock(&lock);
	while (lane->running || !lane->closing) {
		if (!lane->running) {
			pthread_cond_wait(&lane->changed, &lock);
			continue;
		}
		pthread_mutex_unlock(&lock);
		lane->job->run(lane->data);
		pthread_mutex_lock(&lock);
		lane->running = false;
		lane->ended_ns = clock_now_ns(CLOCK_MONOTONIC);
		pthread_cond_broadcast(&lane->changed);
	}
	orphaned = lane->abandoned;
	if (orphaned)
		LIST_REMOVE(lane, link);
	pthread_mutex_unlock(&lock);
	if (orphaned)
		destroy(lane);
	return NULL;
}

void lane_free(struct lane *lane)
{
	bool running;

	if (!lane)
		return;
	pthread_mutex_lock(&lock);
	lane->closing = true;
	lane->abandoned = running = lane->running;
	if (running) {
		LIST_INSERT_HEAD(&abandoned, lane, link);
		pthread_detach(lane->thread);
	}
	pthread_cond_broadcast(&lane->changed);
	pthread_mutex_unlock(&lock);
	if (running)
		return;
	if (lane->has_thread)
		pthread_join(lane->thread, NULL);
	destroy(lane);
}

static int start_thread(struct lane *lane)
{
	const struct lane *other;
	int error;

	LIST_FOREACH(other, &abandoned, link)
		if (strcmp(other->name, lane->name) == 0)
			return -EBUSY;
	error = pthread_create(&lane->thread, NULL, serve, lane);
	lane->has_thread = error == 0;
	return -error;
}

int lane_start(struct lane *lane)
{
	int r;

	pthread_mutex_lock(&lock);
	assert(!lane->running);
	r = lane->has_thread ? 0 : start_thread(lane);
	if (r == 0) {
		lane->running = true;
		lane->started_ns = clock_now_ns(CLOCK_MONOTONIC);
	}
	pthread_mutex_unlock(&lock);
	pthread_cond_broadcast(&lane->changed);
	return r;
}

bool lane_wait(struct lane *lane, int64_t deadline_ns)
{
	const struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };
	bool idle;

	pthread_mutex_lock(&lock);
	while (lane->running && clock_now_ns(CLOCK_MONOTONIC) < deadline_ns)
		pthread_cond_clockwait(&lane->changed, &lock, CLOCK_MONOTONIC, &deadline);
	idle = !lane->running;
	pthread_mutex_unlock(&lock);
	return idle;
}

int64_t lane_duration_ns(struct lane *lane)
{
	int64_t duration_ns;

	pthread_mutex_lock(&lock);
	duration_ns = (lane->running ? clock_now_ns(CLOCK_MONOTONIC) : lane->ended_ns) - lane->started_ns;
	pthread_mutex_unlock(&lock);
	return duration_ns;
}
