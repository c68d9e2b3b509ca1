#include "analysis/holders.h"

#include <string.h>

#include "analysis/blame.h"
#include "base/report.h"

#define SEEN_SHARE_MIN 0.3 /* of a wait, for its named holders to stand for the rest */
#define SUSPECT_CPUS_MIN 0.3
#define ONE_THREAD 1.05

static bool is_text(struct json_object *row, const char *column, const char *text)
{
	return strcmp(field_string(row, column, ""), text ?: "") == 0;
}

static bool is_wait_of(const struct evidence *evidence, const struct party *victim, struct json_object *row)
{
	const struct question *question = &evidence->inquiry->question;
	double pid = field_number(row, "pid");

	if (question->pid_count > 0 && pid > 0)
		return question_has_pid(question, pid);
	if (victim->pid && pid > 0)
		return pid == victim->pid;
	return is_text(row, "workload", victim->workload) &&
	       (!victim->name || is_text(row, "name", victim->name));
}

/* `row` stands in for a row of `tasks`, with what tells whose work it is. */
static struct party holder_in(const struct evidence *evidence, struct json_object *wait,
                              struct json_object **row)
{
	struct party holder = party_of_workload(evidence, row_text(wait, "by_workload"));

	holder.name = row_text(wait, "by_name");
	holder.pid = (pid_t)fmin(row_amount(wait, "by_pid"), INT32_MAX);
	if (row)
		holder.row = *row = field_set_number(*row, "uid", field_number(wait, "by_uid"));
	return holder;
}

/* 0 for a wait of someone else's, or one that is not behind foreign work. */
static double foreign_wait(const struct evidence *evidence, const struct party *victim,
                           struct json_object *wait)
{
	AUTO_JSON struct json_object *row = NULL;
	struct party holder;

	if (!is_wait_of(evidence, victim, wait) || is_text(wait, "cause", "quota") ||
	    field_is_true(wait, "remainder"))
		return 0;
	holder = holder_in(evidence, wait, &row);
	return party_is_own(evidence, victim, &holder) ? 0 : row_amount(wait, "wait_seconds");
}

/* The row whose `column` has the largest sum, among those that agree with `among` in the column `within`. */
static struct json_object *chief_row(struct listing waits, const double *seconds, const char *column,
                                     struct json_object *among, const char *within, double *ret_sum)
{
	AUTO_JSON struct json_object *sums = NULL;
	struct json_object *chief = NULL;

	*ret_sum = 0;
	FOREACH_ROW(row, waits) {
		double sum;

		if (seconds[row_index] <= 0 || (among && !is_text(row, within, row_text(among, within))))
			continue;
		sum = tally_add(&sums, row_text(row, column), seconds[row_index]);
		if (sum > *ret_sum) {
			*ret_sum = sum;
			chief = !chief || !is_text(chief, column, row_text(row, column)) ? row : chief;
		}
	}
	return chief;
}

static void name_chief(const struct evidence *evidence, struct listing waits, const double *seconds,
                       struct holders *holders)
{
	double by_workload, by_program;
	struct json_object *workload = chief_row(waits, seconds, "by_workload", NULL, NULL, &by_workload);
	struct json_object *program =
		chief_row(waits, seconds, "by_name", workload, "by_workload", &by_program);

	/* Rows come longest first, so this is the chief process of that name. */
	FOREACH_ROW(row, waits)
		if (program && !holders->chief.name && seconds[row_index] > 0 &&
		    is_text(row, "by_workload", row_text(program, "by_workload")) &&
		    is_text(row, "by_name", row_text(program, "by_name")))
			holders->chief = holder_in(evidence, row, NULL);
	holders->behind_chief = (party_is_loose(&holders->chief) ? by_program : by_workload) / waits.seconds;
}

/* Returns the rate of the waits whose holder is known. */
static double read_waits(const struct evidence *evidence, const struct party *victim, struct holders *holders)
{
	struct listing waits = evidence_rows(evidence, "waits");
	AUTO_FREE double *seconds = must(calloc(field_count(waits.list) + 1, sizeof(*seconds)));

	FOREACH_ROW(row, waits) {
		double rate = row_amount(row, "wait_seconds") / waits.seconds;

		seconds[row_index] = foreign_wait(evidence, victim, row);
		if (seconds[row_index] > 0)
			holders->foreign += rate;
		else if (is_wait_of(evidence, victim, row) && !field_is_true(row, "remainder"))
			*(is_text(row, "cause", "quota") ? &holders->quota : &holders->own) += rate;
	}
	name_chief(evidence, waits, seconds, holders);
	holders->chief_share = holders->foreign > 0 ? holders->behind_chief / holders->foreign : 1;
	return holders->foreign + holders->own + holders->quota;
}

/* One thread cannot wait for itself. Several wait for each other as much as they use the CPUs. */
static void guess(const struct evidence *evidence, const struct party *victim, struct holders *holders)
{
	struct suspect suspect = blame_likeliest(evidence, row_cpu, victim);
	double used = fmax(party_use(evidence, victim, row_cpu), row_cpu(victim->row));
	double wanted = used + fmax(party_use(evidence, victim, row_wait), holders->waited);

	*holders = (struct holders){ holders->waited, .chief = suspect.party, .chief_share = 1,
		                     .certainty = LIKELIEST };
	if (suspect.use >= SUSPECT_CPUS_MIN)
		holders->foreign =
			holders->waited * (wanted <= ONE_THREAD ? 1 : suspect.use / (suspect.use + used));
	holders->behind_chief = holders->foreign;
}

struct holders holders_of(const struct evidence *evidence, const struct party *victim)
{
	struct holders holders = { row_wait(victim->row), .certainty = CERTAIN };
	double seen = read_waits(evidence, victim, &holders), scale;
	double throttled =
		row_amount(party_of_workload(evidence, victim->workload).row, "throttled_seconds_per_second");

	/* Kernels differ in whether the time under a quota counts as waiting. */
	if (holders.quota > 0 || throttled > holders.waited / 5) {
		holders.waited = holders.foreign + holders.own;
	} else if (seen < SEEN_SHARE_MIN * holders.waited) {
		guess(evidence, victim, &holders);
	} else if (seen > 0) {
		scale = fmax(holders.waited / seen, 1);
		holders.waited = seen * scale;
		holders.foreign *= scale;
		holders.own *= scale;
	}
	return holders;
}
