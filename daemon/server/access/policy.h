/* The one place that decides who may see and do what. docs/security.md gives the reasons. */
#pragma once

#include "server/access/identity.h"
#include "settings/settings.h"
#include "store/store.h"

/* What a method needs. The zero value denies. */
enum right {
	RIGHT_UNDECLARED,
	RIGHT_GREET,   /* anyone, even while the public tier is closed */
	RIGHT_READ,    /* data, through the caller's lens */
	RIGHT_CONTROL, /* pause, faster sampling, starting OA */
	RIGHT_ADMIN,
};

struct policy {
	const struct general_settings *settings;
	uid_t admin_uid;
	uid_t unmapped_uid; /* stands for everyone outside our user namespace, so for nobody in particular */
	bool hidepid;
	gid_t hidepid_exempt_gid;
};

/* Whose rows a caller sees, besides those of the host. */
enum row_view {
	SEES_NONE,
	SEES_OWN,
	SEES_ALL,
};

/* Worked out again for every request, so new settings apply to old connections. */
struct caller {
	uid_t uid;
	enum tier tier;
	enum row_view rows;
	bool shut_out;
	struct lens sensitive_lens;
	const struct caller_place *place; /* NULL if it is in doubt */
	bool confined;    /* it sees nothing outside its place, and no sums of what is there */
	bool may_glimpse; /* ps shows it other users' processes */
	bool glimpses;    /* and it has asked for that */
};

struct caller policy_caller(const struct policy *policy, const struct identity *identity);
bool policy_grants(const struct caller *caller, enum right right);

/* Says why not, and what would help. */
void policy_explain(const struct policy *policy, const struct identity *identity, enum right right, char *ret,
                    size_t size);

bool policy_serves(const struct metric *metric);
struct lens policy_lens(const struct policy *policy, enum tier tier, enum visibility visibility);

/* Gives every family its lenses, one for each tier. Whatever reads the store takes them from there. */
void policy_fit_lenses(const struct policy *policy, struct store *store);

/* The longest pause that the caller may ask for at once. */
int64_t policy_pause_max_ms(const struct caller *caller);
