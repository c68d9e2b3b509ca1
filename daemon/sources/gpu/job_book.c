#include "sources/gpu/job_book.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/pci.h"

#include <hwmond/cleanup.h>
#include <string.h>
#include <sys/param.h>

#define RINGS_MAX 4096 /* xe makes one for each of its clients' queues */

struct job {
	int64_t times_ns[EVENT_JOBS_LOST + 1]; /* by enum job_trace_event; 0 for what has not happened */
	int64_t handed_ns, charged_ns;
	uint64_t fence;
	uint32_t number;
	uint16_t cpu;
	char ring[16];
	struct job_owner owner;
};

struct ring {
	int64_t free_ns;   /* when its last job was done */
	struct job *first; /* while settling: the oldest that it has been handed */
};

struct moment {
	const struct job *job;
	enum job_trace_event kind;
};

static uint64_t key_of(const char *gpu, uint64_t within)
{
	return map_hash(gpu, strlen(gpu)) ^ within;
}

static void *find_or_add(struct map *map, uint64_t key, size_t size)
{
	void *found = map_get(map, key);
	AUTO_FREE void *added = found ? NULL : calloc(1, size);

	return added && map_put(map, key, added) == 0 ? TAKE(added) : found;
}

static struct ring *ring_of(struct job_book *book, const struct job *job)
{
	return find_or_add(&book->rings, key_of(job->owner.gpu, map_hash(job->ring, strlen(job->ring))),
	                   sizeof(struct ring));
}

static void charge(struct job_book *book, struct job *job, int64_t until_ns, bool is_new)
{
	struct job_tally *tally;

	if (until_ns <= job->charged_ns && !is_new)
		return;
	tally = find_or_add(&book->tallies, key_of(job->owner.gpu, job->owner.pid), sizeof(*tally));
	if (!tally)
		return;
	tally->owner = job->owner;
	tally->jobs += is_new;
	tally->wait_ns += until_ns - job->charged_ns;
	job->charged_ns = until_ns;
}

static void start(struct job_book *book, struct job *job, const struct ring *ring)
{
	if (job->times_ns[EVENT_JOB_START])
		return;
	job->times_ns[EVENT_JOB_START] = MAX(job->handed_ns, ring->free_ns);
	charge(book, job, job->times_ns[EVENT_JOB_START], false);
}

/* It takes the place of the oldest. */
static struct job *add_job(struct job_book *book)
{
	struct job *job;

	if (!book->jobs && !(book->jobs = calloc(JOB_BOOK_JOBS, sizeof(*book->jobs))))
		return NULL;
	job = &book->jobs[book->added % JOB_BOOK_JOBS];
	if (map_get(&book->unfinished, job->fence) == job)
		map_remove(&book->unfinished, job->fence);
	*job = (struct job){ .number = (uint32_t)++book->added };
	return job;
}

static void submit(struct job_book *book, const struct job_event *event, const struct job_owner *owner)
{
	struct job *job = add_job(book);

	if (!job)
		return;
	job->times_ns[EVENT_JOB_SUBMIT] = job->charged_ns = event->time_ns;
	job->fence = event->fence;
	job->cpu = event->cpu;
	job->owner = *owner;
	memcpy(job->ring, event->ring, sizeof(job->ring));
	map_put(&book->unfinished, job->fence, job);
	charge(book, job, event->time_ns, true);
}

static void finish(struct job_book *book, struct job *job, int64_t time_ns)
{
	struct ring *ring = ring_of(book, job);

	map_remove(&book->unfinished, job->fence);
	if (!ring || !job->handed_ns)
		return;
	start(book, job, ring);
	job->times_ns[EVENT_JOB_END] = ring->free_ns = time_ns;
}

/* Any unfinished job may have ended unseen. */
static void lose_track(struct job_book *book, int64_t time_ns)
{
	struct job *mark = add_job(book);

	if (mark)
		mark->times_ns[EVENT_JOBS_LOST] = time_ns;
	map_clear(&book->unfinished, NULL);
	book->losses++;
}

void job_book_add(struct job_book *book, const struct job_event *event, const struct job_owner *owner)
{
	struct job *job = map_get(&book->unfinished, event->fence);

	if (event->step == JOB_EVENTS_LOST)
		lose_track(book, event->time_ns);
	else if (event->step == JOB_SUBMITTED)
		submit(book, event, owner);
	else if (job && event->step == JOB_HANDED_OVER)
		job->handed_ns = event->time_ns;
	else if (job)
		finish(book, job, event->time_ns);
}

static void drop_forgotten(struct job_book *book, int64_t now_ns)
{
	struct map kept = { 0 };
	struct job *job;

	for (size_t cursor = 0; (job = map_next(&book->unfinished, &cursor));)
		if (now_ns - job->times_ns[EVENT_JOB_SUBMIT] < JOB_LIFE_MAX_MS * NS_PER_MS)
			map_put(&kept, job->fence, job);
	map_clear(&book->unfinished, NULL);
	book->unfinished = kept;
	if (book->rings.count > RINGS_MAX)
		map_clear(&book->rings, free);
}

void job_book_settle(struct job_book *book, int64_t now_ns)
{
	struct ring *ring;
	struct job *job;

	drop_forgotten(book, now_ns);
	for (size_t cursor = 0; (job = map_next(&book->unfinished, &cursor));)
		if (job->handed_ns && (ring = ring_of(book, job)) &&
		    (!ring->first || job->handed_ns < ring->first->handed_ns))
			ring->first = job;
	for (size_t cursor = 0; (ring = map_next(&book->rings, &cursor));)
		if (ring->first)
			start(book, TAKE(ring->first), ring);
	for (size_t cursor = 0; (job = map_next(&book->unfinished, &cursor));)
		if (!job->times_ns[EVENT_JOB_START])
			charge(book, job, now_ns, false);
}

const struct job_tally *job_book_tally(const struct job_book *book, int32_t pid, const char *gpu)
{
	return map_get(&book->tallies, key_of(gpu, pid));
}

void job_book_clear_tallies(struct job_book *book)
{
	map_clear(&book->tallies, free);
	book->losses = 0;
}

/* At one instant the older job comes first, so a job ends before the next on its ring starts. */
static int compare_moments(const void *a, const void *b)
{
	const struct moment *left = a, *right = b;
	int64_t left_ns = left->job->times_ns[left->kind], right_ns = right->job->times_ns[right->kind];

	if (left_ns != right_ns)
		return left_ns < right_ns ? -1 : 1;
	return left->job == right->job ? (int)left->kind - (int)right->kind
	                               : (int32_t)(left->job->number - right->job->number);
}

static struct trace_event event_of(const struct moment *moment)
{
	const struct job *job = moment->job;
	struct trace_event event = { .time_ns = job->times_ns[moment->kind],
		                     .device = TRACE_NO_DEVICE,
		                     .number = job->number,
		                     .pid = job->owner.pid,
		                     .cpu = job->cpu,
		                     .kind = moment->kind };

	if (!job->owner.guessed)
		pci_address_parse(job->owner.gpu, &event.device);
	memcpy(event.name, job->owner.name, sizeof(event.name));
	memcpy(event.next_name, job->ring, sizeof(event.next_name));
	return event;
}

void job_book_read(const struct job_book *book, int64_t since_ns, int64_t until_ns,
                   bool (*take)(void *user, const struct trace_event *event), void *user)
{
	AUTO_FREE struct moment *moments = NULL;
	size_t count = 0, capacity = 0;

	for (size_t i = 0; i < MIN(book->added, JOB_BOOK_JOBS); i++)
		for (enum job_trace_event kind = 0; kind <= EVENT_JOBS_LOST; kind++) {
			int64_t time_ns = book->jobs[i].times_ns[kind];

			if (time_ns && time_ns >= since_ns && time_ns < until_ns &&
			    ARRAY_RESERVE(moments, capacity, count + 1) == 0)
				moments[count++] = (struct moment){ &book->jobs[i], kind };
		}
	if (count > 0)
		qsort(moments, count, sizeof(*moments), compare_moments);
	for (size_t i = 0; i < count; i++) {
		struct trace_event event = event_of(&moments[i]);

		if (!take(user, &event))
			return;
	}
}

void job_book_clear(struct job_book *book)
{
	job_book_clear_tallies(book);
	map_clear(&book->unfinished, NULL);
	map_clear(&book->rings, free);
	free(book->jobs);
	memset(book, 0, sizeof(*book));
}
