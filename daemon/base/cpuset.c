#include "base/cpuset.h"

#include <ctype.h>
#include <hwmond/cleanup.h>

int cpuset_next(const struct cpuset *set, int from)
{
	while (from < CPUS_MAX) {
		uint64_t rest = set->words[from / 64] >> from % 64;

		if (rest)
			return from + __builtin_ctzll(rest);
		from += 64 - from % 64;
	}
	return -1;
}

unsigned cpuset_count(const struct cpuset *set)
{
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

static int take_cpu(const char **text)
{
	unsigned long cpu;
	char *end;

	if (!isdigit((unsigned char)**text))
		return -EINVAL;
	cpu = strtoul(*text, &end, 10);
	*text = end;
	return cpu < CPUS_MAX ? (int)cpu : -EINVAL;
}

int cpuset_parse(const char *list, struct cpuset *ret)
{
	struct cpuset set = { 0 };

	while (*list) {
		int first = take_cpu(&list), last = first;

		if (*list == '-') {
			list++;
			last = take_cpu(&list);
		}
		if (first < 0 || last < first || (*list && *list != ','))
			return -EINVAL;
		while (first <= last)
			cpuset_add(&set, first++);
		while (*list == ',' || *list == ' ')
			list++;
	}
	*ret = set;
	return 0;
}

void cpuset_format(const struct cpuset *set, char *ret, size_t size)
{
	size_t used = 0;

	ret[0] = '\0';
	for (int first = cpuset_next(set, 0), last; first >= 0; first = cpuset_next(set, last + 1)) {
		const char *comma = used ? "," : "";
		int length;

		for (last = first; cpuset_has(set, last + 1); last++)
			;
		length = last > first ? snprintf(ret + used, size - used, "%s%d-%d", comma, first, last)
		                      : snprintf(ret + used, size - used, "%s%d", comma, first);
		if ((size_t)length >= size - used) {
			ret[used] = '\0';
			return;
		}
		used += length;
	}
}
