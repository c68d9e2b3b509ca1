#include "sources/workloads/rows.h"

#include "common/tables/workloads.h"

#include <string.h>

#define OWNER_PATIENCE_SECONDS 30

/* Below this, what a branch has beyond its children is the time between the readings. */
#define BRANCH_NOISE_US 1000

static bool was_active(const struct node *node)
{
	bool active = node->own[CGROUP_CPU_US] > (LIST_EMPTY(&node->children) ? 0 : BRANCH_NOISE_US);

	for (size_t i = CGROUP_CPU_US + 1; i < CGROUP_COUNTER_COUNT; i++)
		active |= node->own[i] > 0;
	return active || node->held_back;
}

static double share_of_time(double microseconds, double seconds)
{
	return microseconds > seconds * 1e6 ? 1 : microseconds / 1e6 / seconds;
}

static void send_row(const struct node *node, const double *amounts, struct rows_round *round)
{
	double uid = node->user == WORKLOAD_NO_USER ? node->uid : node->user, seconds = round->seconds;
	union field row[WORKLOAD_COLUMN_COUNT];

	workload_row_init(node->cgroup, node->kind, node->name, uid, node->user != WORKLOAD_NO_USER, row);
	row[WORKLOAD_PROCESSES].number = node->present ? node->processes : 0;
	row[WORKLOAD_CPU].number = amounts[CGROUP_CPU_US] / 1e6 / seconds;
	row[WORKLOAD_CPU_LIMIT].number = node->reading.cpu_limit;
	row[WORKLOAD_THROTTLED].number = amounts[CGROUP_THROTTLED_US] / 1e6 / seconds;
	row[WORKLOAD_MEMORY].number = node->reading.memory_bytes;
	row[WORKLOAD_MEMORY_LIMIT].number = node->reading.memory_limit_bytes;
	row[WORKLOAD_LIMIT_HITS].number = amounts[CGROUP_LIMIT_HITS] / seconds;
	row[WORKLOAD_RECLAIMED].number = amounts[CGROUP_RECLAIMED_PAGES] * getpagesize() / seconds;
	row[WORKLOAD_OOM_KILLS].number = amounts[CGROUP_OOM_KILLS];
	row[WORKLOAD_CPU_STALL].number = share_of_time(amounts[CGROUP_CPU_STALL_US], seconds);
	row[WORKLOAD_MEMORY_STALL].number = share_of_time(amounts[CGROUP_MEMORY_STALL_US], seconds);
	row[WORKLOAD_IO_STALL].number = share_of_time(amounts[CGROUP_IO_STALL_US], seconds);
	row[WORKLOAD_DISK_READ].number = amounts[CGROUP_READ_BYTES] / seconds;
	row[WORKLOAD_DISK_WRITE].number = amounts[CGROUP_WRITTEN_BYTES] / seconds;
	row[WORKLOAD_ESTIMATE].number = node->split;
	row[WORKLOAD_FROM_TASKS].number = round->legacy;
	row[WORKLOAD_ENDED].number =
		!node->present || (!node->branch && node->processes == 0 && node->cpu_fd >= 0);
	output_row(round->out, &table_cgroups, row);
	for (size_t i = 0; i < CGROUP_COUNTER_COUNT; i++)
		round->totals[i] = number_merge(MERGE_SUM, round->totals[i], amounts[i]);
}

/* Slurm makes a job's cgroup before any process of its owner exists. What it uses until then is kept. */
static bool awaits_owner(const struct node *node)
{
	return node->kind == KIND_JOB && node->present && !node->listed && node->user == WORKLOAD_NO_USER &&
	       !(node->uid > 0) && !node->at_work && node->age < OWNER_PATIENCE_SECONDS;
}

static void report(struct node *node, struct rows_round *round)
{
	/* Without cpu.stat nothing tells when a workload starts, and its row is there for the name. */
	bool stays = node->present &&
	             (node->processes > 0 || !node->parent || (node->cpu_fd < 0 && !node->branch));
	bool active = was_active(node);

	for (size_t i = 0; i < CGROUP_COUNTER_COUNT; i++)
		node->unsent[i] =
			number_merge(MERGE_SUM, node->held_back ? node->unsent[i] : NAN, node->own[i]);
	node->held_back = !round->all && awaits_owner(node);
	node->changed |= node->held_back;
	if (node->held_back || !(stays || active || node->listed))
		return;
	send_row(node, node->unsent, round);
	node->listed = stays;
	if (!stays)
		output_row_gone(round->out, &table_cgroups, &(union field){ .text = node->cgroup });
}

static void report_all(struct tree *tree, struct node *node, struct rows_round *round)
{
	if (node->read || round->all)
		report(node, round);
	FOREACH_CHILD(child, node)
		report_all(tree, child, round);
	node->lost = false;
	if (!node->present && node->parent)
		tree_remove(tree, node);
}

void workload_rows_send(struct tree *tree, struct rows_round *round)
{
	for (size_t i = 0; i < CGROUP_COUNTER_COUNT; i++)
		round->totals[i] = NAN;
	report_all(tree, tree->root, round);
}
