#include <grp.h>
#include <pwd.h>
#include <string.h>

#include "base/units.h"
#include "doctor/check.h"

/* By the user database, which a running login does not follow. */
static bool is_listed(const struct group *group, const struct passwd *user)
{
	for (char **member = group->gr_mem; user && *member; member++)
		if (strcmp(*member, user->pw_name) == 0)
			return true;
	return user && user->pw_gid == group->gr_gid;
}

static bool is_held(gid_t gid)
{
	return getegid() == gid || group_member(gid);
}

static const struct group *find_group(const char *name)
{
	if (*name && !name[strspn(name, "0123456789")])
		return getgrgid((gid_t)strtoul(name, NULL, 10));
	return getgrnam(name);
}

void access_check_tier(struct json_object *checks, struct json_object *hello)
{
	const char *tier = field_string(hello, "tier", "public"),
		   *name = field_string(hello, "monitor_group", "hwmond-monitor");
	const struct passwd *user = getpwuid(geteuid());
	const struct group *group = find_group(name);
	bool privileged = geteuid() == 0 || (group && is_held(group->gr_gid));
	char remedy[256];

	if (strcmp(tier, "public") != 0) {
		check_add(checks, GRADE_OK, "access", tier, NULL,
		          "all processes, and steps as fine as they are sampled");
	} else if (privileged && hello) {
		check_add(checks, GRADE_INFO, "access", tier,
		          "use the main socket, /run/hwmond/hwmond.sock, on the host",
		          "this socket is capped at the public tier, or the daemon sees you as another user");
	} else if (!privileged && group && is_listed(group, user)) {
		snprintf(remedy, sizeof(remedy), "log in again, or run: newgrp %s", group->gr_name);
		check_add(checks, GRADE_WARN, "access", tier, remedy,
		          "you joined the group %s after this login began, so it does not count yet",
		          group->gr_name);
	} else if (hello) {
		if (group)
			snprintf(remedy, sizeof(remedy), "sudo usermod -aG %s %s, then log in again",
			         group->gr_name, user ? user->pw_name : "$USER");
		else
			snprintf(remedy, sizeof(remedy),
			         "the group %s does not exist; sudo systemd-sysusers creates it", name);
		check_add(checks, GRADE_INFO, "access", tier, remedy,
		          "your own processes, in steps of %s, and %s for power, OA and core counters; the "
		          "group %s sees more",
		          units_format(field_number(hello, "step"), UNITS_SECONDS).text,
		          units_format(field_number(hello, "sensitive_step"), UNITS_SECONDS).text, name);
	}
}
