#include "sources/sched/roster.h"

#include "base/array.h"
#include "common/tables/tasks.h"

#include <hwmond/cleanup.h>
#include <linux/bpf.h>
#include <string.h>

#define PATH_OFFSET offsetof(struct hook_record, path)

int roster_init(struct roster *roster, const struct hook_maps *maps)
{
	*roster = (struct roster){ maps, calloc(maps->sizes.threads, sizeof(*roster->by_slot)) };
	__atomic_store_n(maps->consumed, __atomic_load_n(maps->produced, __ATOMIC_ACQUIRE), __ATOMIC_RELEASE);
	return roster->by_slot ? 0 : -ENOMEM;
}

/* The names are in reverse order, and each has a terminator where the path has a slash before it. */
static struct seen_cgroup *cgroup_new(uint64_t id, const char *names, size_t size)
{
	struct seen_cgroup *cgroup = malloc(sizeof(*cgroup) + size + sizeof("/"));

	if (!cgroup)
		return NULL;
	*cgroup = (struct seen_cgroup){ id };
	memset(cgroup->path, '/', size + 1);
	cgroup->path[size ?: 1] = '\0';
	for (size_t at = 0, length; at < size; at += length + 1) {
		length = strnlen(names + at, size - at - 1);
		memcpy(cgroup->path + size - at - length, names + at, length);
	}
	return cgroup;
}

static void set_cgroup(struct thread_facts *facts, struct seen_cgroup *cgroup)
{
	if (cgroup)
		cgroup->users++;
	if (facts->cgroup)
		facts->cgroup->users--;
	facts->cgroup = cgroup;
}

static struct seen_cgroup *find_cgroup(struct roster *roster, const struct hook_record *record, size_t size)
{
	struct seen_cgroup *cgroup = map_get(&roster->cgroups, record->cgroup_id);

	if (cgroup || !record->has_path)
		return cgroup;
	cgroup = cgroup_new(record->cgroup_id, record->path, size - PATH_OFFSET);
	if (cgroup && map_put(&roster->cgroups, cgroup->id, cgroup) < 0)
		free(TAKE(cgroup));
	return cgroup;
}

static void copy_name(char name[static THREAD_NAME_SIZE], const char *from)
{
	memcpy(name, from, THREAD_NAME_SIZE - 1);
}

static void note_facts(struct roster *roster, struct thread_facts *facts, const struct hook_record *record,
                       size_t size)
{
	facts->known = true;
	facts->guarded = record->thread.kind & 1;
	facts->kernel_thread = record->kernel_thread;
	facts->pid = (int32_t)record->pid;
	facts->parent_pid = (int32_t)record->parent_pid;
	facts->uid = record->uid;
	facts->process_start_ns = record->process_start_ns;
	copy_name(facts->name, record->name);
	copy_name(facts->thread_name, record->thread_name);
	set_cgroup(facts, find_cgroup(roster, record, size));
}

void roster_forget(struct roster *roster, struct followed *followed)
{
	if (followed->slot != HOOK_NO_SLOT && roster->by_slot[followed->slot] == followed)
		roster->by_slot[followed->slot] = NULL;
	followed->next_gone = roster->gone[0];
	roster->gone[0] = followed;
}

/* What it does from this record on will be reported. */
static struct followed *begin(struct roster *roster, const struct hook_record *record)
{
	struct followed *followed = malloc(sizeof(*followed));

	if (!followed || map_put(&roster->by_tid, (uint32_t)record->thread.tag, followed) < 0) {
		free(followed);
		return NULL;
	}
	*followed = (struct followed){
		.facts.tid = (int32_t)record->thread.tag,
		.totals = { record->thread.run_ns, record->thread.wait_ns, record->voluntary_switches,
		            record->preempted_switches },
		.waits = record->thread.waits,
		.slot = record->slot,
	};
	memcpy(followed->bins, record->thread.bins, sizeof(followed->bins));
	if (record->slot != HOOK_NO_SLOT)
		roster->by_slot[record->slot] = followed;
	return followed;
}

static bool take_record(struct roster *roster, const struct hook_record *record, size_t size)
{
	struct followed *followed = record->slot != HOOK_NO_SLOT ? roster->by_slot[record->slot] : NULL;
	bool full = roster->ending_count >= TASKS_MAX ||
	            ARRAY_RESERVE(roster->endings, roster->ending_capacity, roster->ending_count + 1) < 0;

	if (followed && followed->ending)
		followed = NULL;
	if (followed && (record->news == HOOK_BEGIN || followed->facts.tid != (int32_t)record->thread.tag))
		roster_forget(roster, TAKE(followed));
	if (!followed && (full || !(followed = begin(roster, record))))
		return false;
	note_facts(roster, &followed->facts, record, size);
	if (record->news != HOOK_END)
		return true;
	if (full) {
		roster_forget(roster, followed);
		return false;
	}
	followed->ending = true;
	followed->totals.read_bytes = record->read_bytes;
	followed->totals.write_bytes = record->write_bytes;
	roster->endings[roster->ending_count++] =
		(struct ending){ followed, record->thread, record->process_ended };
	return true;
}

/* Documentation/bpf/ringbuf.rst has the format. It stops at what was there, so no storm can hold it. */
void roster_drain(struct roster *roster)
{
	const struct hook_maps *maps = roster->maps;
	unsigned long at = *maps->consumed, end = __atomic_load_n(maps->produced, __ATOMIC_ACQUIRE);

	while (at != end) {
		const char *header = maps->ring + (at & (maps->sizes.ring_bytes - 1));
		uint32_t size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);

		if (size & BPF_RINGBUF_BUSY_BIT)
			break;
		roster->dropped += !take_record(roster, (const void *)(header + BPF_RINGBUF_HDR_SZ), size);
		at += BPF_RINGBUF_HDR_SZ + (size + 7) / 8 * 8;
		__atomic_store_n(maps->consumed, at, __ATOMIC_RELEASE);
	}
}

static void free_unused_cgroups(struct roster *roster)
{
	struct seen_cgroup *cgroup;

	/* A removal can move another entry behind the cursor. That one goes next time. */
	for (size_t cursor = 0; (cgroup = map_next(&roster->cgroups, &cursor));)
		if (cgroup->users == 0)
			free(map_remove(&roster->cgroups, cgroup->id));
}

void roster_age(struct roster *roster)
{
	for (struct followed *followed = roster->gone[1], *next; followed; followed = next) {
		next = followed->next_gone;
		if (map_get(&roster->by_tid, (uint32_t)followed->facts.tid) == followed)
			map_remove(&roster->by_tid, (uint32_t)followed->facts.tid);
		set_cgroup(&followed->facts, NULL);
		free(followed);
	}
	roster->gone[1] = TAKE(roster->gone[0]);
	free_unused_cgroups(roster);
}

void roster_done(struct roster *roster)
{
	for (size_t i = 0; i < roster->ending_count; i++)
		roster_forget(roster, roster->endings[i].followed);
	for (size_t slot = 0; roster->by_slot && slot < roster->maps->sizes.threads; slot++)
		if (roster->by_slot[slot])
			roster_forget(roster, roster->by_slot[slot]);
	roster_age(roster);
	roster_age(roster);
	map_clear(&roster->by_tid, NULL);
	map_clear(&roster->cgroups, free);
	free(roster->endings);
	free(roster->by_slot);
}
