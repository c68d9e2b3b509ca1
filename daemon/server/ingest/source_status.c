#include "server/ingest/source_status.h"

#include <string.h>

enum state sampler_state(struct workers_view view, const struct worker_link *link,
                         const struct remote_sampler *sampler)
{
	int64_t patience_ms = sampler->state == STATE_PENDING ? OPENING_STALLED_AFTER_MS : STALLED_AFTER_MS;

	if (remote_sampler_is_off(sampler, view.settings))
		return STATE_DISABLED;
	return worker_link_silence_ms(link, view.now_ms) > patience_ms ? STATE_STALLED : sampler->state;
}

/* A source runs if any part of it does, and is absent only if every part is. */
static int rank(enum state state)
{
	return state == STATE_RUNNING ? 3 : state == STATE_PENDING ? 1 : state == STATE_ABSENT ? 0 : 2;
}

enum state source_state(struct workers_view view, int source)
{
	enum state best = STATE_PENDING;
	bool any = false;

	if (source == SOURCE_DAEMON)
		return STATE_RUNNING;
	if (!view.settings->enabled[source])
		return STATE_DISABLED;
	FOREACH_LINK(link, view.links)
		FOREACH_SAMPLER(sampler, link)
			if (sampler->source_index == source && link->ever_attached) {
				enum state state = sampler_state(view, link, sampler);

				best = !any || rank(state) > rank(best) ? state : best;
				any = true;
			}
	return best;
}

static void add_part(struct source_status *status, const struct worker_link *link,
                     const struct remote_sampler *sampler, enum state state)
{
	size_t used = strlen(status->detail);
	const char *separator = used > 0 ? "; " : "", *remedy = sampler->remedy;

	if (state == STATE_STALLED && sampler->state != STATE_STALLED) {
		snprintf(status->detail + used, sizeof(status->detail) - used,
		         "%sthe %s worker has stalled, and is replaced if that lasts a minute", separator,
		         link->role->name);
		remedy = "look for a stuck driver in dmesg";
	} else if (*sampler->detail) {
		snprintf(status->detail + used, sizeof(status->detail) - used, "%s%s", separator,
		         sampler->detail);
	}
	if (!*status->remedy)
		snprintf(status->remedy, sizeof(status->remedy), "%s", remedy);
}

static void add_left_out(struct source_status *status, const struct cap *cap, uint64_t count)
{
	if (count > 0)
		status->left_out[status->left_out_count++] =
			(struct left_out){ cap->what, cap->setting, cap->affects, count };
}

static void list_left_out(struct workers_view view, int source, struct source_status *ret)
{
	uint64_t counts[SOURCE_CAPS_MAX] = { 0 }, series = 0, rows = 0;

	FOREACH_LINK(link, view.links)
		FOREACH_SAMPLER(sampler, link) {
			if (sampler->source_index != source)
				continue;
			for (size_t i = 0; i < SOURCE_CAPS_MAX; i++)
				counts[i] += sampler->left_out[i];
			series += sampler->left_out[SOURCE_CAPS_MAX] + sampler->refused.count;
			rows += sampler->writer.refused;
		}
	ret->left_out_count = 0;
	for (size_t i = 0; i < registry_source(source)->cap_count; i++)
		add_left_out(ret, &registry_source(source)->caps[i], counts[i]);
	/* Every metric's name has an underscore, and no table's has. */
	add_left_out(ret, &(struct cap){ "series", .affects = "*_*" }, series);
	add_left_out(ret, &(struct cap){ "rows", .affects = "+([a-z])" }, rows);
}

void source_describe(struct workers_view view, int source, struct source_status *ret)
{
	ret->state = source_state(view, source);
	ret->detail[0] = ret->remedy[0] = '\0';
	list_left_out(view, source, ret);
	if (!view.settings->enabled[source]) {
		snprintf(ret->detail, sizeof(ret->detail), "it is switched off in the settings");
		snprintf(ret->remedy, sizeof(ret->remedy),
		         "set %s.enabled = yes, then systemctl reload hwmond", registry_source(source)->name);
		return;
	}
	FOREACH_LINK(link, view.links)
		FOREACH_SAMPLER(sampler, link) {
			enum state state = sampler_state(view, link, sampler);

			if (sampler->source_index == source && link->ever_attached &&
			    (state != STATE_ABSENT || ret->state == STATE_ABSENT))
				add_part(ret, link, sampler, state);
		}
}
