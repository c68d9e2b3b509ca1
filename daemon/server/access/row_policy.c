#include "server/access/row_policy.h"

#include "common/workload.h"
#include "model/place.h"

#include <math.h>
#include <string.h>

#define PS_DIGITS 100 /* ps counts time in hundredths of a second */

struct judged {
	const struct caller *caller;
	const struct table *table;
	union field *row;
};

static union field field_of(const struct judged *judged, const struct column *column, union field fallback)
{
	return column ? table_field(judged->table, judged->row, column) : fallback;
}

static double uid_of(const struct judged *judged, const struct owner *owner)
{
	return field_of(judged, owner->uid, (union field){ NAN }).number;
}

static const char *text_of(const struct judged *judged, const struct column *column)
{
	return field_of(judged, column, (union field){ .text = NULL }).text ?: "";
}

static bool find_level(const struct judged *judged, const struct owner *owner, struct place_level *ret)
{
	return place_find(text_of(judged, owner->place), judged->caller->place->namespace, ret);
}

static bool is_own_workload(const struct caller *caller, const char *cgroup)
{
	return caller->place && *cgroup && strcmp(cgroup, caller->place->workload) == 0;
}

/* Whether a confined caller's walls leave the row in sight. */
static bool is_within_walls(const struct judged *judged, const struct owner *owner)
{
	const char *workload = text_of(judged, owner->workload);

	if (!judged->caller->confined)
		return true;
	if (owner->place)
		return judged->caller->place && find_level(judged, owner, &(struct place_level){ 0 });
	return *workload ? is_own_workload(judged->caller, workload) : uid_of(judged, owner) == UID_HOST;
}

/* An owner or a guard that is unknown denies. */
static bool owns(const struct judged *judged, const struct owner *owner)
{
	const struct caller *caller = judged->caller;
	bool open = field_of(judged, owner->guarded, (union field){ 0 }).number == 0;

	if (!is_within_walls(judged, owner))
		return false;
	if (caller->confined && caller->place &&
	    (owner->place ? caller->place->runs_namespace : caller->place->in_container))
		return true;
	return open && (uid_of(judged, owner) == UID_HOST ||
	                (caller->rows != SEES_NONE && uid_of(judged, owner) == caller->uid));
}

static bool may_see(const struct judged *judged, const struct owner *owner)
{
	return judged->caller->rows == SEES_ALL || owns(judged, owner);
}

/* /sys/fs/cgroup shows anyone how busy the system's own workloads are. `uid` is that of a process in it. */
static bool may_name_workload(const struct caller *caller, const char *cgroup, double uid)
{
	struct workload workload;

	if (caller->confined || !*cgroup)
		return is_own_workload(caller, cgroup);
	workload_of(cgroup, &workload);
	if (workload.user != WORKLOAD_NO_USER)
		return caller->rows != SEES_NONE && workload.user == caller->uid;
	return workload.kind == KIND_CGROUP ? uid == 0 && strcmp(workload.cgroup, "/") != 0
	                                    : workload.kind != KIND_JOB;
}

/* From the last column to the first, since a workload's key comes before its name. */
static enum row_verdict mask(const struct judged *judged)
{
	const struct table *table = judged->table;
	double uid = uid_of(judged, &table->second_owner);
	enum row_verdict verdict = ROW_WHOLE;

	for (size_t i = table->column_count; i-- > 0;) {
		const struct column *column = &table->columns[i];

		if (!column->second_owner ||
		    (column->named_in && may_name_workload(judged->caller, text_of(judged, column - 1), uid)))
			continue;
		judged->row[i] = field_unknown(column);
		verdict = ROW_MASKED;
	}
	if (table->masked)
		judged->row[table->masked - table->columns].number = !isnan(uid);
	return verdict;
}

static bool may_glimpse(const struct judged *judged)
{
	const struct owner *owner = &judged->table->owner;

	return judged->caller->glimpses && owner->pid && owner->pid->in_ps &&
	       is_within_walls(judged, owner) &&
	       !isnan(table_field(judged->table, judged->row, owner->pid).number);
}

static void glimpse(const struct judged *judged)
{
	const struct table *table = judged->table;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (column->named_in ? !may_name_workload(judged->caller, text_of(judged, column - 1),
		                                          uid_of(judged, &table->owner))
		                     : !column->in_ps && !column->hidden)
			judged->row[i] = field_unknown(column);
		else if (column->type == COLUMN_REAL || column->type == COLUMN_EXACT)
			judged->row[i].number = round(judged->row[i].number * PS_DIGITS) / PS_DIGITS;
	}
}

static void keep_secrets(const struct judged *judged)
{
	const struct table *table = judged->table;

	if (judged->caller->tier == TIER_ADMIN && judged->caller->rows == SEES_ALL)
		return;
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].secret && field_is_known(&table->columns[i], judged->row[i]) &&
		    !owns(judged, &table->owner))
			judged->row[i] = field_unknown(&table->columns[i]);
}

static void replace_id(const struct judged *judged, const struct column *column, double id)
{
	if (column && !isnan(judged->row[column - judged->table->columns].number))
		judged->row[column - judged->table->columns].number = id;
}

/* As in /proc, a parent outside the namespace is 0. */
static void renumber(const struct judged *judged, const struct owner *owner)
{
	struct place_level level = { 0 };
	bool inside = find_level(judged, owner, &level);

	replace_id(judged, owner->pid, level.pid ?: NAN);
	replace_id(judged, owner->tid, level.tid ?: NAN);
	replace_id(judged, owner->parent_pid, inside ? (double)level.parent_pid : NAN);
}

enum row_verdict policy_row(const struct caller *caller, const struct table *table, union field *row)
{
	const struct judged judged = { caller, table, row };
	enum row_verdict verdict = ROW_WHOLE;

	if (!may_see(&judged, &table->owner)) {
		if (!may_glimpse(&judged))
			return ROW_HIDDEN;
		glimpse(&judged);
		verdict = ROW_GLIMPSED;
	} else if (table->second_owner.uid && !may_see(&judged, &table->second_owner)) {
		verdict = mask(&judged);
	}
	keep_secrets(&judged);
	if (caller->place && caller->place->namespace) {
		renumber(&judged, &table->owner);
		renumber(&judged, &table->second_owner);
	}
	return verdict;
}

/* What a step lacks could be told from its neighbours, or from the longer step around it. */
bool policy_step_reveals(const struct caller *caller, enum level level, uint32_t seconds)
{
	const struct lens *lens = &caller->sensitive_lens;

	return level >= lens->floor && (!lens->whole_only || seconds + 1 >= level_step_ms(level) / 1000);
}

void policy_coarsen_row(const struct caller *caller, const struct table *table, union field *row)
{
	bool coarse = caller->tier == TIER_PUBLIC && caller->sensitive_lens.floor > LEVEL_SECONDS;

	for (size_t i = 0; coarse && i < table->column_count; i++)
		if (table->columns[i].coarse)
			row[i] = table_field(table, row, table->columns[i].coarse);
}

void policy_blur_row(const struct caller *caller, const struct table *table, bool revealed, union field *row)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].sensitive && !revealed)
			row[i].number = NAN;
		else if (table->columns[i].sensitive && caller->sensitive_lens.rounded &&
		         !isnan(row[i].number))
			row[i].number = round_to_three_digits(row[i].number);
}
