#include "supervisor/accounts.h"

#include "base/file.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>

/* Neither Debian nor systemd hands out ids from here up to 61183. */
#define SPARE_ID_FIRST 60600

static struct account find_account(const char *name, uid_t *spare)
{
	const struct passwd *user = getpwnam(name);

	if (user && user->pw_uid != 0)
		return (struct account){ user->pw_uid, user->pw_gid };
	do
		++*spare;
	while (getpwuid(*spare) || getgrgid(*spare));
	return (struct account){ *spare, *spare };
}

/* How many uids exist in our user namespace. */
static uint64_t count_mapped_uids(void)
{
	char map[4096], *at = map;
	uint64_t count = 0;

	if (file_read_text(AT_FDCWD, map, sizeof(map), "/proc/self/uid_map") <= 0)
		return UINT32_MAX;
	for (unsigned field = 0; *at && field < 3 * 340; field++) {
		uint64_t number = strtoull(at, &at, 10);

		count += field % 3 == 2 ? number : 0;
	}
	return count;
}

void accounts_resolve(struct accounts *ret)
{
	uint64_t mapped = count_mapped_uids(), overflow_uid = 65534;
	uid_t spare = SPARE_ID_FIRST;

	*ret = (struct accounts){ .switchable = geteuid() == 0 && mapped > 1, .unmapped_uid = (uid_t)-1 };
	ret->server = find_account("hwmond", &spare);
	ret->worker = find_account("hwmond-worker", &spare);
	if (mapped < UINT32_MAX) {
		file_read_u64(AT_FDCWD, &overflow_uid, "/proc/sys/kernel/overflowuid");
		ret->unmapped_uid = overflow_uid;
	}
}

gid_t accounts_group(const char *name)
{
	const struct group *group = getgrnam(name);
	uint64_t number;

	if (group)
		return group->gr_gid;
	return parse_u64(name, &number) == 0 && number < UINT32_MAX ? (gid_t)number : (gid_t)-1;
}
