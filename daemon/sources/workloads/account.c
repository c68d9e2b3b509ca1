#include "sources/workloads/account.h"

#include "base/counter.h"
#include "base/file.h"
#include "sources/workloads/members.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define SWEEP_SECONDS 30       /* between looks at the memory of a workload that does not run */
#define COUNTED_EACH_SECOND 64 /* processes. A larger workload is counted less often */
#define SETTLING_SECONDS 3     /* in which a new workload may still give up root */
#define STEP_MAX (UINT64_C(1) << 50)

/* The root's CPU time is sampled at the kernel's ticks, so it can fall behind its children's for good. */
#define OWED_MAX_US 50000

static bool has_children(const struct node *node)
{
	return !node->parent || !LIST_EMPTY(&node->children);
}

static void find_owner(const struct tree *tree, struct node *node, const struct members *members)
{
	bool job = node->kind == KIND_JOB;

	if (node->user != WORKLOAD_NO_USER) {
		node->uid = node->user;
		return;
	}
	if (workload_is_walled(node->kind) || has_children(node)) {
		node->uid = isnan(node->uid) ? 0 : node->uid;
		return;
	}
	if (node->uid > 0 || (node->uid == 0 && !job && node->age >= SETTLING_SECONDS))
		return;
	/* A job's helpers are root's, and have cgroups of their own within it. */
	for (size_t i = 0;
	     i < (job ? members->elder_count : MIN(members->elder_count, 1)) && !(node->uid > 0); i++) {
		long long uid = process_status_number(tree->root_fd, members->elders[i], "Uid");

		if (uid >= 0)
			node->uid = (double)uid;
		/* Slurm holds a job's extern step open with sleep(1). */
		node->at_work |= job && uid == 0 &&
		                 !process_is_called(tree->root_fd, members->elders[i], "slurmstepd") &&
		                 !process_is_called(tree->root_fd, members->elders[i], "sleep");
	}
}

static void count_members(const struct tree *tree, struct node *node, int dir_fd)
{
	struct members members;

	if (!node->changed && node->age - node->counted_age < node->count_every)
		return;
	members_read(dir_fd, !node->branch, &members);
	node->processes = (double)members.count;
	node->counted_age = node->age;
	node->count_every = MIN(members.cost / COUNTED_EACH_SECOND, SWEEP_SECONDS);
	find_owner(tree, node, &members);
}

static double growth_of(uint64_t before, uint64_t now)
{
	uint64_t step;

	if (before == CGROUP_UNKNOWN || now == CGROUP_UNKNOWN)
		return NAN;
	return counter_step(before, now, COUNTER_NEVER_WRAPS, STEP_MAX, &step) ? (double)step : NAN;
}

static void read_node(struct tree *tree, struct disks *disks, struct node *node, const char *cpu_stat,
                      bool first)
{
	AUTO_CLOSE int dir_fd = tree_open_directory(tree, node);
	const struct node *parent = node->parent;
	struct cgroup_reading now;

	if (dir_fd < 0) {
		tree_lose(tree, node);
		return;
	}
	cgroup_read(dir_fd, cpu_stat, has_children(node) ? EXTENT_SHARED : EXTENT_ALL, disks, &now);
	if (!node->branch)
		cgroup_add_inner_throttling(dir_fd, &now);
	count_members(tree, node, dir_fd);
	node->warm = now.dirty;
	for (size_t i = 0; i < CGROUP_COUNTER_COUNT; i++) {
		uint64_t before = node->born ? 0 : first ? now.counters[i] : node->reading.counters[i];

		node->growth[i] = growth_of(before, now.counters[i]);
		node->warm |= before != now.counters[i] && now.counters[i] != CGROUP_UNKNOWN;
	}
	if (parent) {
		now.cpu_limit = fmin(now.cpu_limit, parent->reading.cpu_limit);
		now.memory_limit_bytes = fmin(now.memory_limit_bytes, parent->reading.memory_limit_bytes);
	}
	node->reading = now;
	node->read = true;
	node->born = node->changed = false;
}

/* What does not run can still lose memory. Each second it is the turn of other workloads. */
static bool sweep_finds_change(const struct tree *tree, const struct node *node)
{
	uint64_t bytes;

	if ((node->age + (uint32_t)node->cpu_fd) % SWEEP_SECONDS != 0)
		return false;
	return node->watch < 0 ||
	       (!isnan(node->reading.memory_bytes) &&
	        (file_read_u64(tree->mount_fd, &bytes, ".%s/memory.current", node->cgroup) < 0 ||
	         (double)bytes != node->reading.memory_bytes));
}

static void look_at(struct tree *tree, struct disks *disks, struct node *node)
{
	bool first = !node->attached, ran = false;
	char cpu_stat[512] = "";

	tree_visit(tree, node);
	if (node->cpu_fd >= 0 && file_reread_text(node->cpu_fd, cpu_stat, sizeof(cpu_stat)) == -ENODEV) {
		tree_lose(tree, node);
		/* If it has been made again, the event that said so may have been lost. */
		(node->parent ?: node)->unlisted = true;
	}
	if (!node->present)
		return;
	ran = cgroup_parse_key(cpu_stat, "usage_usec") != node->reading.counters[CGROUP_CPU_US];
	if (ran || node->warm || node->changed || sweep_finds_change(tree, node))
		read_node(tree, disks, node, cpu_stat, first);
}

static void add_known(double *sum, double amount)
{
	*sum = number_merge(MERGE_SUM, *sum, amount);
}

/* What an heir did in the second before is the best guide to its last one. */
static double claim_of(const struct node *heir, enum cgroup_counter counter)
{
	return heir->lost ? fmax(heir->before[counter], 0) + 1 : 0;
}

/*
 * A removed cgroup takes its files with it, but its parent still counts what it used. Returns how much of
 * `amount` went to the children that were removed in this second.
 */
static double bequeath(struct node *node, enum cgroup_counter counter, double amount)
{
	double claims = 0;
	size_t heirs = 0;

	FOREACH_CHILD(child, node) {
		claims += claim_of(child, counter);
		heirs += child->lost;
	}
	if (heirs == 0 || !(amount > 0) || (counter == CGROUP_OOM_KILLS && heirs > 1))
		return 0;
	if (node->processes > 0 && counter != CGROUP_OOM_KILLS)
		amount = fmin(amount, claims);
	FOREACH_CHILD(child, node) {
		double part = child->lost ? amount * claim_of(child, counter) / claims : 0;

		if (part == 0)
			continue;
		add_known(&child->own[counter], part - bequeath(child, counter, part));
		child->split |= node->split || heirs > 1 || node->processes > 0;
	}
	return amount;
}

/*
 * A branch's own share is what its children do not explain. It was read before them, so they can be ahead
 * of it; that is made up for in the next second.
 */
static void settle(struct node *node, const double children[static CGROUP_COUNTER_COUNT], bool any_lost)
{
	for (size_t i = 0; i <= CGROUP_WRITTEN_BYTES; i++) {
		bool carried = i < ARRAY_SIZE(node->owed);
		double rest = node->growth[i] - children[i] + (carried ? node->owed[i] : 0);

		if (carried && !isnan(rest))
			node->owed[i] = fmax(fmin(rest, 0), -OWED_MAX_US);
		if (rest < 0)
			rest = 0;
		if (any_lost)
			rest -= bequeath(node, i, rest);
		/* Disk traffic of a sleeping child is seen late, so the rest need not be the branch's. */
		node->own[i] = carried ? rest : NAN;
	}
	node->own[CGROUP_LIMIT_HITS] = NAN;
}

/* A quota on a branch holds back all below it, each by its share of the CPU time. */
static void inherit_throttling(struct node *node, double throttled_per_us)
{
	double own_us = node->growth[CGROUP_THROTTLED_US], cpu_us = node->growth[CGROUP_CPU_US];

	if (has_children(node)) {
		add_known(&throttled_per_us, cpu_us > 0 ? own_us / cpu_us : own_us * 0);
		node->own[CGROUP_THROTTLED_US] = NAN;
	}
	add_known(&node->own[CGROUP_THROTTLED_US], throttled_per_us * fmax(node->own[CGROUP_CPU_US], 0));
	FOREACH_CHILD(child, node)
		if (child->read)
			inherit_throttling(child, throttled_per_us);
}

static void begin_second(struct node *node)
{
	memcpy(node->before, node->growth, sizeof(node->before));
	for (size_t i = 0; i < CGROUP_COUNTER_COUNT; i++)
		node->growth[i] = node->age > 0 && node->reading.counters[i] != CGROUP_UNKNOWN ? 0 : NAN;
	node->read = node->split = false;
}

static bool limits_differ(const struct cgroup_reading *a, const struct cgroup_reading *b)
{
	return fmax(a->cpu_limit, -1) != fmax(b->cpu_limit, -1) ||
	       fmax(a->memory_limit_bytes, -1) != fmax(b->memory_limit_bytes, -1);
}

static void account(struct tree *tree, struct disks *disks, struct node *node)
{
	double children[CGROUP_COUNTER_COUNT] = { 0 };
	struct cgroup_reading earlier = node->reading;
	bool any_lost = false, new_limits;

	if (node->read || node->lost || node->age == 0)
		begin_second(node);
	look_at(tree, disks, node);
	node->age++;
	node->read |= node->lost;
	if (node->read)
		memcpy(node->own, node->growth, sizeof(node->own));
	if (!has_children(node))
		return;
	new_limits = limits_differ(&earlier, &node->reading);
	FOREACH_CHILD(child, node) {
		child->changed |= new_limits;
		account(tree, disks, child);
		any_lost |= child->lost;
		for (size_t i = 0; child->read && i <= CGROUP_WRITTEN_BYTES; i++)
			add_known(&children[i], child->growth[i]);
		node->read |= child->read;
	}
	if (node->read)
		settle(node, children, any_lost);
}

void account_second(struct tree *tree, struct disks *disks)
{
	tree_follow_events(tree);
	if (tree->root->age % SWEEP_SECONDS == 0) {
		disks_forget(disks);
		if (tree->refused > 0)
			tree_distrust(tree);
	}
	account(tree, disks, tree->root);
	inherit_throttling(tree->root, NAN);
}
