#include "sources/health/oom_log.h"

#include "base/array.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#define RECORD_MAX 8192      /* CONSOLE_EXT_LOG_MAX */
#define RECORDS_MOST 1000000 /* in one reading, should the kernel write as fast as they are read */
#define PRIORITIES 8         /* a higher number has a facility, so the line came from a program */

/* Returns what follows the prefix, or NULL. */
static char *after(char *text, const char *prefix)
{
	return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Ends the text at the last marker, and returns what follows that, or NULL. Users' text comes before it. */
static char *cut_at_last(char *text, const char *marker)
{
	char *last = NULL;

	for (char *at = text; at && (at = strstr(at, marker)); at++)
		last = at;
	if (!last)
		return NULL;
	*last = '\0';
	return last + strlen(marker);
}

/* The log has \xNN for a backslash and for all that is not printable ASCII. */
static void unescape(const char *text, char *ret, size_t size)
{
	char *end = ret + size - 1;

	for (; *text && ret < end; text++)
		if (text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
		    isxdigit((unsigned char)text[3])) {
			*ret++ = (char)strtoul((char[]){ text[2], text[3], '\0' }, NULL, 16);
			text += 3;
		} else {
			*ret++ = *text;
		}
	*ret = '\0';
}

/* "CONSTRAINT_MEMCG,nodemask=(null),...,task_memcg=/a/b,task=name,pid=12,uid=0" */
static void add_summary(struct oom_log *log, char *text)
{
	char *pid = cut_at_last(text, ",pid="), *cgroup = after(strstr(text, ",task_memcg="), ",task_memcg=");
	char *name = cgroup ? strstr(cgroup, ",task=") : NULL;

	log->cgroup_for_all = false;
	log->cgroup_pid = pid && name ? strtoul(pid, NULL, 10) : 0;
	if (!log->cgroup_pid)
		return;
	*name = '\0';
	unescape(cgroup, log->cgroup, sizeof(log->cgroup));
}

/* "12 (name) total-vm:1kB, anon-rss:1kB, file-rss:0kB, shmem-rss:0kB, UID:0 pgtables:..." */
static void add_kill(struct oom_log *log, char *text, bool at_limit)
{
	char *uid = cut_at_last(text, ", UID:"), *name;
	struct oom_victim victim = { strtoul(text, &name, 10), .at_limit = at_limit };

	name = after(name, " (");
	if (!uid || !cut_at_last(name, ") total-vm:") || log->count == OOM_VICTIMS_MAX ||
	    ARRAY_RESERVE(log->victims, log->capacity, log->count + 1) < 0)
		return;
	victim.uid = strtoul(uid, NULL, 10);
	unescape(name, victim.name, sizeof(victim.name));
	if (log->cgroup_for_all || (victim.pid > 0 && log->cgroup_pid == victim.pid))
		memcpy(victim.cgroup, log->cgroup, sizeof(victim.cgroup));
	log->victims[log->count++] = victim;
}

void oom_log_add(struct oom_log *log, char *record)
{
	char *text = after(strchr(record, ';'), ";"), *rest;

	if (!text || !isdigit((unsigned char)record[0]) || strtoul(record, NULL, 10) >= PRIORITIES)
		return;
	if ((rest = after(text, "oom-kill:constraint="))) {
		add_summary(log, rest);
	} else if ((rest = after(text, "Tasks in ")) &&
	           cut_at_last(rest, " are going to be killed due to memory.oom.group")) {
		unescape(rest, log->cgroup, sizeof(log->cgroup));
		log->cgroup_for_all = true;
	} else if ((rest = after(text, "Memory cgroup out of memory: Killed process "))) {
		add_kill(log, rest, true);
	} else if ((rest = after(text, "Out of memory: Killed process ")
	                           ?: after(text,
	                                    "Out of memory (oom_kill_allocating_task): Killed process "))) {
		add_kill(log, rest, false);
	}
}

void oom_log_read(struct oom_log *log, int fd)
{
	char buffer[RECORD_MAX + 1];

	for (size_t i = 0; i < RECORDS_MOST; i++) {
		ssize_t size = read(fd, buffer, RECORD_MAX);

		/* The kernel has overwritten records that were not read. The next read goes on from the
		 * oldest. */
		if (size < 0 && errno == EPIPE)
			continue;
		if (size <= 0)
			return;
		buffer[size] = '\0';
		for (char *rest = buffer; rest;)
			oom_log_add(log, strsep(&rest, "\n"));
	}
}
