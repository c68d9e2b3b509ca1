#include "server/access/policy.h"

#include <hwmond/cleanup.h>
#include <sys/param.h>

#define MONITOR_PAUSE_MAX_MS 3600000
#define ADMIN_PAUSE_MAX_MS (INT64_C(366) * 86400000)

_Static_assert(TIER_COUNT <= TIERS_MAX, "the store keeps a total for each tier");

static bool is_member(const struct identity *identity, gid_t gid)
{
	for (size_t i = 0; gid != (gid_t)-1 && i < identity->group_count; i++)
		if (identity->groups[i] == gid)
			return true;
	return false;
}

static bool is_in_doubt(const struct policy *policy, const struct identity *identity)
{
	return identity->uid == (uid_t)-1 || identity->uid == policy->unmapped_uid;
}

static enum tier tier_of(const struct policy *policy, const struct identity *identity)
{
	enum tier tier = TIER_PUBLIC;

	if (is_in_doubt(policy, identity))
		return TIER_PUBLIC;
	if (identity->uid == 0 || identity->uid == policy->admin_uid)
		tier = TIER_ADMIN;
	else if (is_member(identity, policy->settings->monitor_gid))
		tier = TIER_MONITOR;
	return identity->container ? MIN(tier, (enum tier)policy->settings->container_tier) : tier;
}

struct caller policy_caller(const struct policy *policy, const struct identity *identity)
{
	struct caller caller = { identity->uid, tier_of(policy, identity), SEES_OWN };
	bool hidden = policy->hidepid && !is_member(identity, policy->hidepid_exempt_gid);

	caller.shut_out = caller.tier == TIER_PUBLIC && !policy->settings->public_open;
	caller.sensitive_lens = policy_lens(policy, caller.tier, VISIBILITY_SENSITIVE);
	if (identity->search == SEARCH_SETTLED && !is_in_doubt(policy, identity))
		caller.place = identity->place;
	if (is_in_doubt(policy, identity) || caller.shut_out || (identity->container && !caller.place))
		caller.rows = SEES_NONE;
	else if (!identity->container &&
	         (caller.tier == TIER_ADMIN || (caller.tier == TIER_MONITOR && !hidden)))
		caller.rows = SEES_ALL;
	caller.confined =
		identity->container || (caller.rows == SEES_OWN && caller.place && caller.place->namespace);
	caller.may_glimpse = caller.rows == SEES_OWN && !hidden;
	return caller;
}

bool policy_grants(const struct caller *caller, enum right right)
{
	switch (right) {
	case RIGHT_GREET:
		return true;
	case RIGHT_READ:
		return !caller->shut_out;
	case RIGHT_CONTROL:
		return caller->tier >= TIER_MONITOR;
	case RIGHT_ADMIN:
		return caller->tier == TIER_ADMIN;
	default:
		return false;
	}
}

void policy_explain(const struct policy *policy, const struct identity *identity, enum right right, char *ret,
                    size_t size)
{
	const struct general_settings *settings = policy->settings;
	enum tier needed = right == RIGHT_ADMIN ? TIER_ADMIN : TIER_MONITOR;
	const char *cause = right == RIGHT_READ ? "the public tier is closed, so it needs" : "it needs";

	if (identity->container && (enum tier)settings->container_tier < needed)
		snprintf(ret, size, "%s the %s tier, and this socket is capped at %s; use the main socket",
		         cause, tier_names[needed], tier_names[settings->container_tier]);
	else if (needed == TIER_ADMIN)
		snprintf(ret, size, "%s the admin tier; run it as root", cause);
	else
		snprintf(ret, size, "%s the monitor tier; join the group %s and log in again", cause,
		         settings->monitor_group);
}

bool policy_serves(const struct metric *metric)
{
	return metric->visibility != VISIBILITY_UNDECLARED && metric->kind != METRIC_HISTOGRAM;
}

struct lens policy_lens(const struct policy *policy, enum tier tier, enum visibility visibility)
{
	const struct general_settings *settings = policy->settings;
	bool sensitive = visibility != VISIBILITY_NORMAL;

	if (tier == TIER_ADMIN)
		return (struct lens){ LEVEL_FINE };
	if (tier == TIER_MONITOR)
		return (struct lens){ level_dividing(settings->monitor_step_ms) };
	return (struct lens){
		.floor = level_dividing(
			MAX(settings->public_step_ms, sensitive ? settings->sensitive_step_ms : 0)),
		.rounded = true,
		.whole_only = sensitive,
	};
}

void policy_fit_lenses(const struct policy *policy, struct store *store)
{
	for (struct family *family = store->families; family < store->families + store->family_count;
	     family++)
		for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
			struct lens lens = policy_lens(policy, tier, family->metric->visibility);

			lens.rounded &= !family->metric->capacity;
			family_set_lens(family, tier, lens);
		}
}

int64_t policy_pause_max_ms(const struct caller *caller)
{
	return caller->tier == TIER_ADMIN ? ADMIN_PAUSE_MAX_MS : MONITOR_PAUSE_MAX_MS;
}
