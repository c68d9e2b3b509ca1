#include "config.h"
#include "server/methods/locate.h"

#define PROTOCOL_VERSION 1

static const char *view_of(const struct caller *caller)
{
	static const char *const views[] = { [SEES_NONE] = "none", [SEES_OWN] = "own", [SEES_ALL] = "all" };

	return views[caller->confined && !(caller->place && caller->place->namespace) ? SEES_NONE
	                                                                              : caller->rows];
}

static int run_hello(struct call *call)
{
	const struct service *service = call->service;
	struct json_out *out = call->out;
	enum tier tier = call->caller.tier;

	if (call->connection->identity.container && !call->caller.shut_out && call_locate(call) == CALL_WAIT)
		return CALL_WAIT;
	json_integer(out, "protocol", PROTOCOL_VERSION);
	json_string(out, "version", HWMOND_VERSION);
	json_string(out, "host", service->host);
	json_string(out, "boot_id", service->boot_id);
	json_string(out, "tier", tier_names[tier]);
	json_integer(out, "uid", call->caller.uid);
	json_string(out, "monitor_group", service->settings->monitor_group);
	json_seconds(out, "started", service->started_ms);
	json_seconds(out, "period", service->settings->period_ms);
	json_seconds(out, "step", level_step_ms(policy_lens(service->policy, tier, VISIBILITY_NORMAL).floor));
	json_seconds(out, "sensitive_step",
	             level_step_ms(policy_lens(service->policy, tier, VISIBILITY_SENSITIVE).floor));
	json_string(out, "tasks", view_of(&call->caller));
	if (call->connection->identity.container)
		json_boolean(out, "container", true);
	if (call->caller.rows == SEES_OWN && !call->caller.may_glimpse)
		json_boolean(out, "hidepid", true);
	return 0;
}

const struct method method_hello = { "hello", RIGHT_GREET, run_hello };
