#include "supervisor/sandbox.h"

#include <grp.h>
#include <hwmond/cleanup.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#define GROUPS_MAX 8

DEFINE_CLEANUP(cap_t, cap_free)

static int switch_user(const struct account *account, const char *const *group_names)
{
	gid_t groups[GROUPS_MAX];
	size_t count = 0;

	for (; group_names && *group_names && count < GROUPS_MAX; group_names++) {
		groups[count] = accounts_group(*group_names);
		count += groups[count] != (gid_t)-1;
	}
	if (prctl(PR_SET_KEEPCAPS, 1) < 0 || setgroups(count, groups) < 0 ||
	    setresgid(account->gid, account->gid, account->gid) < 0 ||
	    setresuid(account->uid, account->uid, account->uid) < 0 || prctl(PR_SET_KEEPCAPS, 0) < 0)
		return -errno;
	return 0;
}

/* Keeps those of the wanted capabilities that the process has. */
static int keep_capabilities(uint64_t wanted)
{
	AUTO(cap_free) cap_t held = cap_get_proc(), kept = cap_init();

	if (!held || !kept)
		return -ENOMEM;
	for (cap_value_t capability = 0; capability < 64; capability++) {
		cap_flag_value_t permitted = CAP_CLEAR;

		if ((wanted >> capability & 1) &&
		    cap_get_flag(held, capability, CAP_PERMITTED, &permitted) == 0) {
			cap_set_flag(kept, CAP_PERMITTED, 1, &capability, permitted);
			cap_set_flag(kept, CAP_EFFECTIVE, 1, &capability, permitted);
		}
	}
	return cap_set_proc(kept) < 0 ? -errno : 0;
}

int sandbox_drop(const struct account *account, const struct privileges *privileges)
{
	int r;

	/* This fails without root, where no_new_privs makes the bounding set moot. */
	for (unsigned capability = 0; capability < 64; capability++)
		if (!(privileges->capabilities >> capability & 1))
			prctl(PR_CAPBSET_DROP, capability);
	r = account ? switch_user(account, privileges->groups) : 0;
	if (r == 0)
		r = keep_capabilities(privileges->capabilities);
	if (r == 0 &&
	    (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || (account && prctl(PR_SET_DUMPABLE, 0) < 0)))
		r = -errno;
	return r;
}
