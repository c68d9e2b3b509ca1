#include "common/workload.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEX "0123456789abcdef"
#define ID_DIGITS 64
#define SHORT_ID_DIGITS 12
#define NUMBER "+([0-9])"

/* How a name is taken from the part of a directory's name that lies between a rule's prefix and suffix. */
enum naming {
	NAME_WHOLE,
	NAME_PART,
	NAME_SHORT_ID,
	NAME_POD_UID,
	NAME_AFTER_NUMBER, /* libvirt's "3-web" */
	NAME_SLOT,         /* HTCondor's "condor_var_lib_condor_execute_slot1_1@host" */
};

struct rule {
	const char *parent; /* a glob over the path of the parent; NULL for any */
	const char *prefix, *suffix;
	const char *part; /* a glob over what lies between them; NULL for any */
	enum workload_kind kind;
	enum naming naming;
	enum workload_registry registry;
	bool for_users; /* it also holds where a user chooses the names */
	bool branch;
	bool names_user;
};

#define CONTAINER(prefix, suffix)                                                                            \
	{                                                                                                    \
		NULL, prefix, suffix, NULL, KIND_CONTAINER, NAME_SHORT_ID, REGISTRY_CONTAINERS,              \
			.for_users = true                                                                    \
	}
#define UNIT(suffix, kind)                                                                                   \
	{                                                                                                    \
		NULL, "", suffix, NULL, kind, .for_users = true                                              \
	}
#define SLURM_V2 "*slurmstepd.scope"
#define SLURM_V1 "/slurm*([!/])"

/* The first that matches holds. A directory that none matches is a branch. */
static const struct rule rules[] = {
	{ "/user.slice", "user-", ".slice", NUMBER, .branch = true, .names_user = true },
	{ "/user.slice/user-" NUMBER ".slice", "user@", ".service", NUMBER, KIND_SERVICE, .for_users = true,
	  .branch = true },
	{ "/user.slice/user-" NUMBER ".slice", "session-", ".scope", NULL, KIND_SESSION, .for_users = true },

	{ NULL, "", ".scope", "*slurmstepd", .branch = true },
	{ SLURM_V2, "job_", "", NUMBER, KIND_JOB, NAME_PART },
	{ SLURM_V2, "s", "", "+([0-9A-Z])", KIND_JOB, NAME_WHOLE, REGISTRY_SLURM },
	{ SLURM_V1, "uid_", "", NUMBER, .branch = true, .names_user = true },
	{ SLURM_V1 "/uid_" NUMBER, "job_", "", NUMBER, KIND_JOB, NAME_PART, .for_users = true },
	{ NULL, "pbs_jobs.service", "", "", .branch = true },
	{ "*/pbs_jobs.service/jobid", "", "", NULL, KIND_JOB },
	{ "*/htcondor", "", ".slice", "*slot*", KIND_JOB, NAME_SLOT },
	{ "*/htcondor", "", "", "*slot*", KIND_JOB, NAME_SLOT },

	{ "*kubepods*", "", ".slice", "*-pod+([0-9a-f_])", KIND_POD, NAME_POD_UID, REGISTRY_KUBELET },
	{ "*kubepods*", "", "", "pod+([0-9a-f-])", KIND_POD, NAME_POD_UID, REGISTRY_KUBELET },
	CONTAINER("docker-", ".scope"),
	CONTAINER("libpod-", ".scope"),
	CONTAINER("nerdctl-", ".scope"),
	CONTAINER("cri-containerd-", ".scope"),
	CONTAINER("crio-", ".scope"),
	CONTAINER("libpod-", ""),
	CONTAINER("", ""),
	{ NULL, "lxc.payload.", "", NULL, KIND_CONTAINER, NAME_PART, .for_users = true },
	{ NULL, "lxc.monitor.", "", NULL, .for_users = true },
	{ "/lxc", "", "", NUMBER, KIND_CONTAINER, NAME_WHOLE, REGISTRY_PROXMOX },
	{ "/lxc?(.payload)", "", "", NULL, KIND_CONTAINER },
	{ "/qemu.slice", "", ".scope", NUMBER, KIND_VM, NAME_PART, REGISTRY_PROXMOX },
	{ NULL, "machine-qemu-", ".scope", NULL, KIND_VM, NAME_AFTER_NUMBER },
	{ NULL, "qemu-", ".libvirt-qemu", NULL, KIND_VM, NAME_AFTER_NUMBER },
	{ NULL, "", ".libvirt-qemu", NULL, KIND_VM, NAME_PART },
	{ NULL, "systemd-vmspawn@", ".service", NULL, KIND_VM, NAME_PART },
	{ NULL, "machine-lxc-", ".scope", NULL, KIND_CONTAINER, NAME_AFTER_NUMBER },
	{ NULL, "systemd-nspawn@", ".service", NULL, KIND_CONTAINER, NAME_PART },
	{ "/machine.slice", "machine-", ".scope", NULL, KIND_CONTAINER, NAME_PART },

	{ NULL, "", ".slice", .for_users = true, .branch = true },
	UNIT(".service", KIND_SERVICE),
	UNIT(".socket", KIND_SERVICE),
	UNIT(".mount", KIND_SERVICE),
	UNIT(".swap", KIND_SERVICE),
	UNIT(".scope", KIND_CGROUP),
};

const char *workload_kind_name(enum workload_kind kind)
{
	static const char *const names[KIND_COUNT] = { "cgroup", "service", "session", "container",
		                                       "pod",    "vm",      "job" };

	return names[kind];
}

/* Undoes systemd's \xNN. */
static void unescape(const char *text, size_t length, char *ret)
{
	for (const char *end = text + length; text < end; ret++) {
		bool escape =
			end - text >= 4 && text[0] == '\\' && text[1] == 'x' && strspn(text + 2, HEX) >= 2;
		long code = escape ? strtol((char[]){ text[2], text[3], '\0' }, NULL, 16) : 0;

		*ret = (char)(code ?: *text);
		text += code ? 4 : 1;
	}
	*ret = '\0';
}

static bool matches(const struct rule *rule, const struct workload *parent, const char *name, char *ret_part)
{
	size_t length = strlen(name), prefix = strlen(rule->prefix), suffix = strlen(rule->suffix);

	if ((parent->user != WORKLOAD_NO_USER && !rule->for_users) || length < prefix + suffix ||
	    strncmp(name, rule->prefix, prefix) != 0 || strcmp(name + length - suffix, rule->suffix) != 0)
		return false;
	length -= prefix + suffix;
	*(char *)mempcpy(ret_part, name + prefix, length) = '\0';
	if (rule->naming == NAME_SHORT_ID && (length != ID_DIGITS || strspn(ret_part, HEX) != ID_DIGITS))
		return false;
	return (!rule->parent || fnmatch(rule->parent, parent->cgroup, FNM_EXTMATCH) == 0) &&
	       (rule->part ? fnmatch(rule->part, ret_part, FNM_EXTMATCH) == 0 : length > 0);
}

static const char *last_occurrence(const char *text, const char *word)
{
	for (const char *next; (next = strstr(text + 1, word));)
		text = next;
	return text;
}

static const char *name_by(const struct rule *rule, const char *whole, char *part, char ret_id[static 65])
{
	size_t digits = strspn(part, "0123456789");

	switch (rule->naming) {
	case NAME_SHORT_ID:
		snprintf(ret_id, ID_DIGITS + 1, "%.64s", part);
		part[SHORT_ID_DIGITS] = '\0';
		return part;
	case NAME_POD_UID:
		snprintf(ret_id, ID_DIGITS + 1, "%.64s", last_occurrence(part, "pod") + strlen("pod"));
		for (char *at = ret_id; (at = strchr(at, '_'));)
			*at = '-';
		return ret_id;
	case NAME_AFTER_NUMBER:
		return digits > 0 && part[digits] == '-' && part[digits + 1] ? part + digits + 1 : part;
	case NAME_SLOT:
		return last_occurrence(part, "slot");
	default:
		return rule->naming == NAME_PART ? part : whole;
	}
}

static void apply(const struct rule *rule, const char *name, char *part, struct workload *workload)
{
	unsigned long long user = rule->names_user ? strtoull(part, NULL, 10) : workload->user;

	workload->kind = rule->kind;
	workload->registry = rule->registry;
	workload->branch = rule->branch;
	/* A number that is no uid still marks the place as not the system's. */
	workload->user = rule->names_user && user >= WORKLOAD_NO_USER ? 0 : (uid_t)user;
	snprintf(workload->name, sizeof(workload->name), "%s", name_by(rule, name, part, workload->id));
}

/* A plain cgroup is named by its path from the last slice on. */
static void make_plain(const char *name, struct workload *workload)
{
	size_t length = strlen(workload->name);

	if (strcmp(workload->name, "/") == 0 || fnmatch("*.slice", workload->name, 0) == 0)
		length = 0;
	snprintf(workload->name + length, sizeof(workload->name) - length, "%s%s", length ? "/" : "", name);
	workload->kind = KIND_CGROUP;
}

static void descend(struct workload *workload, const char *directory, size_t length)
{
	const struct rule *rule = rules, *end = rules + sizeof(rules) / sizeof(*rules);
	char name[NAME_MAX + 1], part[NAME_MAX + 1], *at = strchr(workload->cgroup, '\0');

	unescape(directory, length, name);
	while (rule < end && !matches(rule, workload, name, part))
		rule++;
	if (rule < end)
		apply(rule, name, part, workload);
	else
		make_plain(name, workload);
	if (at[-1] != '/')
		*at++ = '/';
	*(char *)mempcpy(at, directory, length) = '\0';
}

/* The kernel adds a remark to the path of a zombie whose cgroup has been removed. */
static size_t length_of_name(const char *name)
{
	static const char remark[] = " (deleted)";
	size_t length = strcspn(name, "/");

	while (length >= strlen(remark) &&
	       memcmp(name + length - strlen(remark), remark, strlen(remark)) == 0)
		length -= strlen(remark);
	return length;
}

void workload_of(const char *cgroup, struct workload *ret)
{
	const char *start = cgroup;

	ret->kind = KIND_CGROUP;
	ret->registry = REGISTRY_NONE;
	ret->user = WORKLOAD_NO_USER;
	ret->branch = true;
	memcpy(ret->cgroup, "/", sizeof("/"));
	memcpy(ret->name, "/", sizeof("/"));
	ret->id[0] = '\0';
	for (int depth = 0; ret->branch && *cgroup == '/' && depth < WORKLOAD_DEPTH_MAX; depth++) {
		size_t length = length_of_name(++cgroup);

		/* A path that fills the field may have been cut. ".." leads out of a cgroup namespace. */
		if (length == 0 || length > NAME_MAX || cgroup + length - start >= FIELD_TEXT_MAX - 1 ||
		    (length == 2 && strncmp(cgroup, "..", 2) == 0))
			return;
		descend(ret, cgroup, length);
		cgroup += length;
	}
}
