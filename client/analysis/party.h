/*
 * Those who can hold each other back. A service, container or job is one party, since its processes work to
 * one end. A login session and a plain cgroup are loose: each program in them is a party of its own.
 */
#pragma once

#include "analysis/evidence.h"

/* Its texts last as the rows do. With neither text, it is work that the caller may not see. */
struct party {
	const char *workload, *kind;
	const char *name;        /* of a process; NULL for a whole workload */
	pid_t pid;               /* 0 for several of that name */
	bool brief;              /* they are short processes, which have ended */
	struct json_object *row; /* of `workloads` or `tasks`; NULL where there is none */
};

struct parties {
	struct party *list;
	size_t count;
	struct json_object *sum; /* the row of the processes that were asked about */
};

#define AUTO_PARTIES __attribute__((cleanup(parties_release)))
void parties_release(struct parties *parties);

/* Those whose losses the question is about. Processes that it names are one party. */
struct parties parties_asked_about(const struct evidence *evidence);
/* The same for what is measured only by workload, such as stalls and limits. */
struct parties workloads_asked_about(const struct evidence *evidence);

struct party party_of_workload(const struct evidence *evidence, const char *name);
struct party party_of_task(const struct evidence *evidence, struct json_object *row);
/* From a finding's victim or culprit. It has no row. */
struct party party_of_entry(struct json_object *entry);

static inline bool party_is_hidden(const struct party *party)
{
	return !party->workload && !party->name;
}

bool party_is_loose(const struct party *party);
bool party_shares_workload(const struct party *a, const struct party *b);
/* Whether `other` is the victim's own work, so that waiting for it is only being busy. */
bool party_is_own(const struct evidence *evidence, const struct party *victim, const struct party *other);

/* How much of something a row of `workloads` or of `tasks` uses. */
typedef double row_measure(struct json_object *row);
row_measure row_cpu, row_wait, row_memory, row_disk, row_gpu;

/*
 * Whether a workload at its memory limit reads about as much as the kernel takes from it. The kernel books
 * most of that as a stall on the disk.
 */
bool row_is_starved_of_cache(struct json_object *workload);
#define STARVED_STALL_MIN 0.01 /* on memory */

/* Its use with that of its kind: the whole workload, or in a loose one the program. NAN without rows. */
double party_use(const struct evidence *evidence, const struct party *party, row_measure *measure);
double party_use_before(const struct evidence *evidence, const struct party *party, row_measure *measure);

struct phrase {
	char text[768];
};

/* "db.service", "job 7341", "gzip in backup.service", "gzip (pid 4711)", "another user's work" */
struct phrase party_phrase(const struct party *party);
/* The same to begin a sentence. A name keeps its case. */
struct phrase party_subject_phrase(const struct party *party);
/* The same for what a remedy acts on: the workload, unless it is loose. */
struct phrase party_owner_phrase(const struct party *party);
/* " (systemctl set-property UNIT SETTING)", or nothing unless it is a unit whose name is safe to paste. */
struct phrase party_unit_command(const struct party *party, const char *setting);
