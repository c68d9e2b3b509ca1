#include "sources/tasks/parse.h"

#include <hwmond/cleanup.h>
#include <string.h>

#define PF_KTHREAD 0x00200000 /* include/linux/sched.h */

#define RSS_MAX_KIB (UINT64_C(1) << 42) /* all that 52 address bits reach */

/* Fields of stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_FLAGS = 9,
	STAT_CMINFLT = 11,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_NICE = 19,
	STAT_STARTTIME = 22,
	STAT_PROCESSOR = 39,
};

/* Reads a number after blanks, and moves past it. */
static bool take_number(const char **text, uint64_t max, uint64_t *ret)
{
	const char *digit = *text;
	uint64_t value = 0;

	while (*digit == ' ' || *digit == '\t')
		digit++;
	if (*digit < '0' || *digit > '9')
		return false;
	for (; *digit >= '0' && *digit <= '9'; digit++)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *digit - '0', &value))
			return false;
	*text = digit;
	*ret = value;
	return value <= max;
}

static bool read_number(const char *text, uint64_t max, uint64_t *ret)
{
	return take_number(&text, max, ret);
}

/* One odd figure does not cost a process its row. */
static uint64_t read_figure(const char *text, uint64_t max)
{
	uint64_t value;

	return text && read_number(text, max, &value) ? value : PROC_UNKNOWN;
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

int proc_parse_stat(const char *text, struct proc_stat *ret)
{
	/* The name may hold anything, so the fields are counted from the last parenthesis. */
	const char *fields[STAT_PROCESSOR + 1], *at = strrchr(text, ')');
	uint64_t flags, user_ticks, system_ticks, nice, start_ticks, cpu;
	bool favoured;

	for (int i = STAT_STATE; i <= STAT_PROCESSOR; i++) {
		if (!at || !(at = strchr(at, ' ')))
			return -EINVAL;
		fields[i] = ++at;
	}
	favoured = *fields[STAT_NICE] == '-';
	if (!read_number(fields[STAT_FLAGS], UINT32_MAX, &flags) ||
	    !read_number(fields[STAT_UTIME], INT64_MAX, &user_ticks) ||
	    !read_number(fields[STAT_STIME], INT64_MAX, &system_ticks) ||
	    !read_number(fields[STAT_NICE] + favoured, INT8_MAX, &nice) ||
	    !read_number(fields[STAT_STARTTIME], INT64_MAX, &start_ticks) ||
	    !read_number(fields[STAT_PROCESSOR], INT32_MAX, &cpu))
		return -EINVAL;
	*ret = (struct proc_stat){
		.kernel_thread = flags & PF_KTHREAD,
		.cpu_ticks = user_ticks + system_ticks,
		.child_faults = read_figure(fields[STAT_CMINFLT], UINT64_MAX),
		.nice = (int8_t)(favoured ? -(int)nice : (int)nice),
		.start_ticks = start_ticks,
		.last_cpu = (int)cpu,
	};
	return 0;
}

enum status_key {
	KEY_NAME,
	KEY_STATE,
	KEY_TGID,
	KEY_PPID,
	KEY_UID,
	KEY_GID,
	KEY_THREADS,
	KEY_VOLUNTARY, /* this and the rest can be missing */
	KEY_PREEMPTED,
	KEY_RSS,
	KEY_AFFINITY,
	KEY_INNER_IDS,
	KEY_COUNT,
};

/* Points each value at the text after its key and tab. */
static void find_status_values(const char *text, const char *values[static KEY_COUNT])
{
#define KEY(name)                                                                                            \
	{                                                                                                    \
		name ":\t", sizeof(name ":\t") - 1                                                           \
	}
	static const struct {
		const char *text;
		size_t length;
	} keys[KEY_COUNT] = {
		[KEY_NAME] = KEY("Name"),
		[KEY_STATE] = KEY("State"),
		[KEY_TGID] = KEY("Tgid"),
		[KEY_PPID] = KEY("PPid"),
		[KEY_UID] = KEY("Uid"),
		[KEY_GID] = KEY("Gid"),
		[KEY_THREADS] = KEY("Threads"),
		[KEY_VOLUNTARY] = KEY("voluntary_ctxt_switches"),
		[KEY_PREEMPTED] = KEY("nonvoluntary_ctxt_switches"),
		[KEY_RSS] = KEY("VmRSS"),
		[KEY_AFFINITY] = KEY("Cpus_allowed_list"),
		[KEY_INNER_IDS] = KEY("NSpid"),
	};
#undef KEY

	for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
		end = strchrnul(line, '\n');
		for (int i = 0; i < KEY_COUNT; i++)
			if (!values[i] && line[0] == keys[i].text[0] &&
			    (size_t)(end - line) >= keys[i].length &&
			    memcmp(line, keys[i].text, keys[i].length) == 0)
				values[i] = line + keys[i].length;
	}
}

/* The kernel escapes newlines and backslashes in a name, and nothing else. */
static void unescape_name(const char *text, char ret[static PROC_NAME_MAX])
{
	size_t length = 0;

	for (; *text && *text != '\n' && length < PROC_NAME_MAX - 1; text++) {
		if (text[0] == '\\' && (text[1] == 'n' || text[1] == '\\'))
			ret[length++] = *++text == 'n' ? '\n' : '\\';
		else
			ret[length++] = *text;
	}
	ret[length] = '\0';
}

/* A list that is too long loses whole ranges, so that what is left is still true. */
static void copy_cpu_list(const char *text, char ret[static FIELD_TEXT_MAX])
{
	size_t length = strchrnul(text, '\n') - text;

	if (length >= FIELD_TEXT_MAX)
		for (length = FIELD_TEXT_MAX - 1; length > 0 && text[length] != ','; length--)
			;
	memcpy(ret, text, length);
	ret[length] = '\0';
}

/* Reads the real, effective, saved and file system ids. */
static bool read_ids(const char *text, uint64_t *ret_real, bool *mixed)
{
	uint64_t id;

	if (!take_number(&text, UINT32_MAX, ret_real))
		return false;
	for (int i = 0; i < 3; i++) {
		if (!take_number(&text, UINT32_MAX, &id))
			return false;
		*mixed |= id != *ret_real;
	}
	return true;
}

/* The first is its id in this /proc. */
static void read_inner_ids(const char *text, struct proc_status *status)
{
	uint64_t id;

	if (!text || !take_number(&text, INT32_MAX, &id))
		return;
	for (; take_number(&text, INT32_MAX, &id); status->depth++)
		if (status->depth < PLACE_DEPTH_MAX)
			status->inner_ids[status->depth] = (int32_t)id;
}

int proc_parse_status(const char *text, struct proc_status *ret)
{
	uint64_t pid, parent_pid, uid, gid, threads, rss_kib;
	const char *values[KEY_COUNT] = { 0 };
	bool mixed_ids = false;

	find_status_values(text, values);
	for (int i = 0; i < KEY_VOLUNTARY; i++)
		if (!values[i])
			return -EINVAL;
	if (!read_number(values[KEY_TGID], INT32_MAX, &pid) || pid == 0 ||
	    !read_number(values[KEY_PPID], INT32_MAX, &parent_pid) ||
	    !read_ids(values[KEY_UID], &uid, &mixed_ids) || !read_ids(values[KEY_GID], &gid, &mixed_ids) ||
	    !read_number(values[KEY_THREADS], INT32_MAX, &threads))
		return -EINVAL;
	rss_kib = values[KEY_RSS] ? read_figure(values[KEY_RSS], RSS_MAX_KIB) : 0;
	*ret = (struct proc_status){
		.state = *values[KEY_STATE],
		.pid = (int32_t)pid,
		.parent_pid = (int32_t)parent_pid,
		.uid = (uint32_t)uid,
		.mixed_ids = mixed_ids,
		.has_memory = values[KEY_RSS],
		.rss_bytes = rss_kib == PROC_UNKNOWN ? PROC_UNKNOWN : rss_kib * 1024,
		.threads = (uint32_t)threads,
		.voluntary_switches = read_figure(values[KEY_VOLUNTARY], INT64_MAX),
		.preempted_switches = read_figure(values[KEY_PREEMPTED], INT64_MAX),
	};
	unescape_name(values[KEY_NAME], ret->name);
	copy_cpu_list(values[KEY_AFFINITY] ? values[KEY_AFFINITY] : "", ret->affinity);
	read_inner_ids(values[KEY_INNER_IDS], ret);
	return 0;
}

static bool read_keyed(const char *text, const char *key, uint64_t *ret)
{
	text = strstr(text, key);
	return text && read_number(text + strlen(key), INT64_MAX, ret);
}

int proc_parse_io(const char *text, struct proc_io *ret)
{
	struct proc_io io;

	if (!read_keyed(text, "\nread_bytes:", &io.read_bytes) ||
	    !read_keyed(text, "\nwrite_bytes:", &io.write_bytes))
		return -EINVAL;
	*ret = io;
	return 0;
}

int proc_parse_schedstat(const char *text, struct proc_schedstat *ret)
{
	uint64_t run_ns, wait_ns;

	if (!take_number(&text, INT64_MAX, &run_ns) || !take_number(&text, INT64_MAX, &wait_ns))
		return -EINVAL;
	if (strncmp(text, " 0\n", 3) == 0 && run_ns == 0 && wait_ns == 0)
		return -ENODATA;
	*ret = (struct proc_schedstat){ run_ns, wait_ns };
	return 0;
}

/* Finds the item that starts with `prefix` in a list with commas, and returns what follows the prefix. */
static const char *find_item(const char *list, const char *end, const char *prefix)
{
	for (const char *item = list; item < end; item++) {
		if (starts_with(item, prefix))
			return item + strlen(prefix);
		item = strchrnul(item, ',');
	}
	return NULL;
}

static const char *skip_words(const char *text, int count)
{
	while (text && count-- > 0)
		if ((text = strchr(text, ' ')))
			text++;
	return text;
}

int proc_parse_mount(const char *line, struct proc_mount *ret)
{
	/* Blanks within a field are escaped, so the separator cannot be part of a path. */
	const char *type = strstr(line, " - "), *device = skip_words(line, 2), *point = skip_words(line, 4);
	const char *options = skip_words(type, 4), *hidepid, *gid;
	uint64_t major, minor, exempt_gid;

	if (!type || !device || !point || !options || !starts_with(type, " - proc ") ||
	    !take_number(&device, UINT32_MAX, &major) || *device++ != ':' ||
	    !take_number(&device, UINT32_MAX, &minor))
		return -EINVAL;
	hidepid = find_item(options, strchrnul(options, '\n'), "hidepid=");
	gid = find_item(options, strchrnul(options, '\n'), "gid=");
	*ret = (struct proc_mount){
		.major = major,
		.minor = minor,
		.at_proc = starts_with(point, "/proc "),
		.hidden = hidepid && !starts_with(hidepid, "0") && !starts_with(hidepid, "off"),
		.exempt_gid = (uint32_t)-1,
	};
	/* The strictest mode exempts no group. */
	if (hidepid && ret->hidden && !starts_with(hidepid, "4") && !starts_with(hidepid, "ptraceable") &&
	    gid && read_number(gid, UINT32_MAX, &exempt_gid))
		ret->exempt_gid = exempt_gid;
	return 0;
}

/* Higher is better. The controllers run from `list` to the colon at `end`. */
static int rank_hierarchy(const char *list, const char *end)
{
	if (list == end)
		return 4;
	if (find_item(list, end, "name=systemd:"))
		return 3;
	return find_item(list, end, "cpu,") || find_item(list, end, "cpu:") ? 2 : 1;
}

int proc_parse_cgroup(const char *text, char ret[static FIELD_TEXT_MAX])
{
	const char *best = NULL;
	int best_rank = -1;

	for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
		const char *list, *path;
		int rank;

		end = strchrnul(line, '\n');
		list = memchr(line, ':', end - line);
		path = list ? memchr(list + 1, ':', end - list - 1) : NULL;
		if (!path || path[1] != '/')
			continue;
		rank = path + 2 == end ? 0 : rank_hierarchy(list + 1, path);
		if (rank > best_rank) {
			best = path + 1;
			best_rank = rank;
		}
	}
	if (!best)
		return -EINVAL;
	snprintf(ret, FIELD_TEXT_MAX, "%.*s", (int)(strchrnul(best, '\n') - best), best);
	return 0;
}
