#include "server/join/workloads.h"

#include "base/array.h"
#include "common/tables/tasks.h"
#include "server/join/coarse_shares.h"
#include "server/join/groups.h"
#include "server/methods/topology.h"

#include <string.h>
#include <sys/param.h>

#define LAYOUT_SECONDS 60 /* between looks at which CPU is in which socket */

/* The cgroups and the tasks are read some milliseconds apart, so their CPU times never quite agree. */
#define UNPLACED_SHARE_MIN 0.1

struct workloads_join {
	const struct ingest *ingest;
	struct stored_table *workloads, *cgroups, *tasks;
	struct groups groups;
	struct hardware hardware;
	struct coarse_shares coarse;
	uint32_t cgroups_second; /* the last that was joined; 0 if the table is empty */
	uint32_t layout_second;
	unsigned parts; /* a bit for each that had figures in that second */

	/* Of this second. */
	bool legacy, counts_cpus, has_gpus;
	struct claims claims;
	double strays;      /* the CPU time of workloads that only the tasks know */
	workload_row *rows; /* for each group that is due, the sums of its tasks */
	size_t row_count, row_capacity;
};

/* Columns of a workload that come from those of its tasks. */
static const struct {
	enum workload_column into;
	enum task_column from;
	enum column_merge merge;
} from_tasks[] = {
	{ WORKLOAD_CPU, TASK_CPU, MERGE_SUM },
	{ WORKLOAD_WAIT, TASK_WAIT, MERGE_SUM },
	{ WORKLOAD_WAIT_LONGEST, TASK_WAIT_LONGEST, MERGE_MAX },
	{ WORKLOAD_WAIT_P99, TASK_WAIT_P99, MERGE_MAX },
	{ WORKLOAD_DISK_READ, TASK_DISK_READ, MERGE_SUM },
	{ WORKLOAD_DISK_WRITE, TASK_DISK_WRITE, MERGE_SUM },
	{ WORKLOAD_GPU_MEMORY, TASK_GPU_MEMORY, MERGE_SUM },
};

static const struct held_row *find_cgroup(const struct workloads_join *join, const char *cgroup)
{
	return table_rows_find(&join->cgroups->rows, &(union field){ .text = cgroup });
}

/* Gives every group that is due its row of sums. What the tasks could have told starts at 0. */
static bool make_rows(struct workloads_join *join)
{
	double zero = join->tasks->fresh ? 0 : NAN;

	if (ARRAY_RESERVE(join->rows, join->row_capacity, join->groups.due_count) < 0)
		return false;
	for (; join->row_count < join->groups.due_count; join->row_count++) {
		union field *sums = join->rows[join->row_count];

		for (size_t i = 0; i < WORKLOAD_COLUMN_COUNT; i++)
			sums[i] = field_unknown(&table_workloads.columns[i]);
		for (size_t i = 0; i < ARRAY_SIZE(from_tasks); i++)
			sums[from_tasks[i].into].number = from_tasks[i].merge == MERGE_SUM ? zero : NAN;
		sums[WORKLOAD_GPU].number = sums[WORKLOAD_GPU_MEMORY].number = join->has_gpus ? zero : NAN;
		join->groups.due[join->row_count]->gpus[0] = '\0';
	}
	return true;
}

/* On cgroup v2, a workload that the source does not follow is part of the nearest one above it. */
static struct group *group_of_task(struct workloads_join *join, const char *task_cgroup)
{
	char cgroup[FIELD_TEXT_MAX], *slash;

	snprintf(cgroup, sizeof(cgroup), "%s", task_cgroup);
	while (!join->legacy && !find_cgroup(join, cgroup) && (slash = strrchr(cgroup, '/')))
		*slash = '\0';
	return groups_touch(&join->groups, *cgroup ? cgroup : "/");
}

static void note_gpu(struct group *group, const char *gpu)
{
	size_t length = strlen(group->gpus);

	if (!strstr(group->gpus, gpu) && length + strlen(gpu) + 2 <= sizeof(group->gpus))
		snprintf(group->gpus + length, sizeof(group->gpus) - length, "%s%s", length ? "," : "", gpu);
}

static void add_gpu_uses(struct workloads_join *join, struct group *group, const union field *task)
{
	const struct table_rows *uses = join->tasks->rows.nested;
	double *seconds = &join->rows[group->position - 1][WORKLOAD_GPU].number;
	union field use[COLUMNS_MAX];

	for (const struct held_row *held = table_rows_first_child(uses, task); held; held = held->next) {
		double busy = NAN;

		table_rows_read(uses, held, use);
		for (size_t engine = GPU_USE_RENDER; engine <= GPU_USE_COMPUTE; engine++)
			busy = fmax(busy, use[engine].number);
		*seconds = number_merge(MERGE_SUM, *seconds, busy);
		note_gpu(group, use[GPU_USE_GPU].text);
		claims_use_gpu(&join->claims, group->position - 1, use[GPU_USE_GPU].text, busy);
	}
}

static void add_task(struct workloads_join *join, const union field *task)
{
	struct group *group = group_of_task(join, task[TASK_WORKLOAD_CGROUP].text);
	union field *sums;

	if (!group || !make_rows(join))
		return;
	sums = join->rows[group->position - 1];
	for (size_t i = 0; i < ARRAY_SIZE(from_tasks); i++)
		sums[from_tasks[i].into].number =
			number_merge(from_tasks[i].merge, sums[from_tasks[i].into].number,
		                     task[from_tasks[i].from].number);
	add_gpu_uses(join, group, task);
	if (join->counts_cpus)
		hardware_claim_cpus(&join->hardware, &join->claims, group->position - 1,
		                    task[TASK_CPU].number, task[TASK_CPUS].text);
}

/* The source's row, or on cgroup v1 one made from the path. False if there is neither. */
static bool read_cgroup(const struct workloads_join *join, const struct group *group, union field *ret,
                        struct workload *storage)
{
	const struct held_row *held = find_cgroup(join, group->cgroup);
	bool named;

	if (held) {
		table_rows_read(&join->cgroups->rows, held, ret);
		return true;
	}
	if (!join->legacy)
		return false;
	workload_of(group->cgroup, storage);
	named = storage->user != WORKLOAD_NO_USER;
	workload_row_init(group->cgroup, storage->kind, storage->name,
	                  named                                                  ? storage->user
	                  : workload_is_walled(storage->kind) || storage->branch ? 0
	                                                                         : group->uid,
	                  named, ret);
	ret[WORKLOAD_FROM_TASKS].number = 1;
	return true;
}

/* Time that the cgroup counted and no task explains is taken to have run where its tasks last did. */
static void claim_unplaced_time(struct workloads_join *join, size_t party)
{
	struct group *group = join->groups.due[party];
	const struct held_row *held = find_cgroup(join, group->cgroup);
	union field row[COLUMNS_MAX];
	double unplaced;

	if (!held)
		return;
	table_rows_read(&join->cgroups->rows, held, row);
	if (join->rows[party][WORKLOAD_CPU].number > 0)
		claims_list_cpus(&join->claims, party, group->cpus, sizeof(group->cpus));
	unplaced = row[WORKLOAD_CPU].number - fmax(join->rows[party][WORKLOAD_CPU].number, 0);
	if (unplaced > UNPLACED_SHARE_MIN * row[WORKLOAD_CPU].number)
		hardware_claim_cpus(&join->hardware, &join->claims, party, unplaced, group->cpus);
}

static void complete(const struct workloads_join *join, const struct group *group, const union field *sums,
                     union field *row)
{
	for (size_t i = 0; i < WORKLOAD_COLUMN_COUNT; i++) {
		const struct column *column = &table_workloads.columns[i];
		bool the_cgroups = i == WORKLOAD_CPU || i == WORKLOAD_DISK_READ || i == WORKLOAD_DISK_WRITE;

		if (column->type == COLUMN_FLAG)
			row[i].number = fmax(row[i].number, sums[i].number);
		else if (column->type != COLUMN_TEXT && isnan(row[i].number) &&
		         (join->legacy || !the_cgroups))
			row[i] = sums[i];
	}
	if (join->legacy && join->tasks->time_ms) {
		row[WORKLOAD_PROCESSES].number = group->processes;
		row[WORKLOAD_MEMORY].number = group->rss_bytes;
	}
	/* Of a job that was over before the source could look into it, only the tasks know the owner. */
	if (row[WORKLOAD_ENDED].number > 0 && !group->listed && !(row[WORKLOAD_UID].number > 0) &&
	    group->uid > 0 && strcmp(row[WORKLOAD_KIND].text, workload_kind_name(KIND_JOB)) == 0)
		row[WORKLOAD_UID].number = row[WORKLOAD_AUDIENCE].number = group->uid;
	row[WORKLOAD_MEMORY_PEAK] = row[WORKLOAD_MEMORY];
	row[WORKLOAD_GPUS].text = group->gpus;
}

static bool has_use(const union field *row)
{
	for (size_t i = 0; i < WORKLOAD_COLUMN_COUNT; i++)
		if ((table_workloads.columns[i].merge == MERGE_MEAN || i == WORKLOAD_GPU_MEMORY) &&
		    row[i].number > 0)
			return true;
	return false;
}

static void unlist(struct workloads_join *join, struct group *group)
{
	if (group->listed)
		table_rows_remove(&join->workloads->rows,
		                  (union field[]){ { .text = group->cgroup }, { group->listed_uid } });
	group->listed = false;
}

/* Returns whether the row must be written again, to take its rates back to 0. */
static bool write_row(struct workloads_join *join, size_t party)
{
	struct group *group = join->groups.due[party];
	const struct held_row *held = find_cgroup(join, group->cgroup);
	union field row[COLUMNS_MAX];
	struct workload storage;
	bool only_tasks, over;

	if (!read_cgroup(join, group, row, &storage)) {
		unlist(join, group);
		return false;
	}
	only_tasks = join->legacy && isnan(row[WORKLOAD_CPU].number);
	over = only_tasks ? group->processes <= 0 && party > 0 : held && held->gone;
	complete(join, group, join->rows[party], row);
	/* With a hybrid layout, the unified root has counted what only a v1 hierarchy tells apart. */
	if (only_tasks)
		join->strays += fmax(row[WORKLOAD_CPU].number, 0);
	else if (party == 0 && row[WORKLOAD_CPU].number > 0)
		row[WORKLOAD_CPU].number = fmax(row[WORKLOAD_CPU].number - join->strays, 0);
	if (field_compare(table_workloads.second_owner.uid, row[WORKLOAD_UID],
	                  (union field){ group->listed_uid }) != 0)
		unlist(join, group);
	if (over && only_tasks)
		row[WORKLOAD_ENDED].number = 1;
	if (!over || has_use(row) || row[WORKLOAD_OOM_KILLS].number > 0) {
		group->listed |= table_rows_put(&join->workloads->rows, join, row) == 0;
		group->listed_uid = row[WORKLOAD_UID].number;
	}
	if (over)
		unlist(join, group);
	return !over && (has_use(row) || row[WORKLOAD_OOM_KILLS].number > 0);
}

static void start_afresh(struct workloads_join *join)
{
	table_rows_destroy(&join->workloads->rows);
	groups_touch_all(&join->groups);
	for (size_t i = 0; i < join->groups.due_count; i++)
		join->groups.due[i]->listed = false;
	join->workloads->time_ms = 0;
	join->cgroups_second = 0;
}

static void touch_cgroups(struct workloads_join *join)
{
	const struct table_rows *cgroups = &join->cgroups->rows;
	struct active_cursor active = { 0 };
	const struct held_row *held;
	union field row[COLUMNS_MAX];
	size_t cursor = 0;
	unsigned parts = join->tasks->fresh | join->counts_cpus << 1 | join->has_gpus << 2;
	/* A second that was never joined may have had any news, and a new part turns unknown into 0. */
	bool all =
		!join->cgroups_second || cgroups->second != join->cgroups_second + 1 || parts != join->parts;

	if (all)
		groups_touch_all(&join->groups);
	while ((held = all ? map_next(&cgroups->by_key, &cursor)
	                   : table_rows_next_active(cgroups, &active))) {
		table_rows_read(cgroups, held, row);
		groups_touch(&join->groups, row[WORKLOAD_CGROUP].text);
	}
	join->cgroups_second = cgroups->second;
	join->parts = parts;
}

static void follow_layout(struct workloads_join *join)
{
	AUTO(json_object_put) struct json_object *topology = NULL;

	if (join->layout_second++ % LAYOUT_SECONDS != 0 && join->hardware.cpu_count > 0)
		return;
	topology = topology_merge(join->ingest);
	hardware_set_layout(&join->hardware, topology);
}

static bool begin_second(struct workloads_join *join)
{
	const struct held_row *root = find_cgroup(join, "/");
	union field row[COLUMNS_MAX];

	if (!root || !groups_put_first(&join->groups, "/"))
		return false;
	table_rows_read(&join->cgroups->rows, root, row);
	join->legacy = row[WORKLOAD_FROM_TASKS].number > 0;
	join->counts_cpus = hardware_counts_cpus(&join->hardware);
	join->has_gpus = hardware_has_gpus(&join->hardware);
	join->row_count = 0;
	join->strays = 0;
	if (join->counts_cpus)
		follow_layout(join);
	touch_cgroups(join);
	return make_rows(join);
}

static void book_claims(struct workloads_join *join)
{
	AUTO_FREE uint64_t *keys = calloc(join->row_count, sizeof(*keys));

	for (size_t party = 0; keys && party < join->row_count; party++) {
		const struct group *group = join->groups.due[party];

		keys[party] = row_key(&table_workloads,
		                      (union field[]){ { .text = group->cgroup }, { group->listed_uid } },
		                      table_workloads.key_count);
	}
	if (keys)
		coarse_shares_add(&join->coarse, &join->claims, keys);
}

static void join_second(void *user)
{
	struct workloads_join *join = user;
	const struct table_rows *tasks = &join->tasks->rows;
	struct active_cursor cursor = { 0 };
	AUTO_FREE bool *again = NULL;
	const struct held_row *held;
	union field task[COLUMNS_MAX];

	if (join->cgroups->time_ms == 0) {
		if (join->cgroups_second)
			start_afresh(join);
		groups_end_second(&join->groups, NULL);
	}
	if (!join->cgroups->fresh || !begin_second(join))
		return;
	while (join->tasks->fresh && (held = table_rows_next_active(tasks, &cursor))) {
		table_rows_read(tasks, held, task);
		add_task(join, task);
	}
	for (size_t party = 1; join->counts_cpus && party < join->row_count; party++)
		claim_unplaced_time(join, party);
	hardware_divide(&join->hardware, LEVEL_SECONDS, &join->claims, join->rows, join->row_count);
	table_rows_begin(&join->workloads->rows, join);
	again = calloc(join->groups.due_count, sizeof(*again));
	for (size_t party = join->row_count; again && party-- > 0;)
		again[party] = write_row(join, party);
	if (join->counts_cpus || join->has_gpus)
		book_claims(join);
	claims_forget(&join->claims);
	groups_end_second(&join->groups, again);
	join->workloads->time_ms = join->cgroups->time_ms;
	join->workloads->span = join->cgroups->span;
	join->workloads->fresh = true;
}

static void close_step(void *user, enum level level)
{
	struct workloads_join *join = user;
	struct lens lens = policy_lens(join->ingest->intake.policy, TIER_PUBLIC, VISIBILITY_SENSITIVE);

	if (level == MAX(lens.floor, LEVEL_TENS))
		coarse_shares_close(&join->coarse, &join->hardware, level,
		                    &join->workloads->history.levels[level].open);
}

int workloads_join_new(const struct ingest *ingest, struct workloads_join **ret)
{
	struct store *store = ingest->intake.store;
	struct workloads_join made = { ingest, store_table(store, table_id(&table_workloads)),
		                       store_table(store, table_id(&table_cgroups)),
		                       store_table(store, table_id(&table_tasks)), .hardware = { store } },
			      *join;

	if (!made.workloads || !made.tasks) {
		*ret = NULL;
		return 0;
	}
	join = malloc(sizeof(*join));
	if (!join)
		return -ENOMEM;
	*join = made;
	join->workloads->join = (struct table_join){ join_second, close_step, join };
	join->tasks->rows.observer = (struct row_observer){ groups_observe_task, &join->groups };
	*ret = join;
	return 0;
}

void workloads_join_free(struct workloads_join *join)
{
	if (!join)
		return;
	groups_free(&join->groups);
	hardware_free(&join->hardware);
	claims_free(&join->claims);
	coarse_shares_clear(&join->coarse);
	free(join->rows);
	free(join);
}
