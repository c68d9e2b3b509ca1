#include "server/state.h"

#include <string.h>

enum state feed_state(const struct link *link, const struct feed *feed, int64_t now_ms)
{
	int64_t patience_ms = feed->state == STATE_PENDING ? OPENING_STALLED_AFTER_MS : STALLED_AFTER_MS;

	if (feed->source && !link->server->settings.enabled[feed->source_index])
		return STATE_DISABLED;
	return link_silence_ms(link, now_ms) > patience_ms ? STATE_STALLED : feed->state;
}

/* A source runs if any part of it does, and is absent only if every part is. */
static int rank(enum state state)
{
	return state == STATE_RUNNING ? 3 : state == STATE_PENDING ? 1 : state == STATE_ABSENT ? 0 : 2;
}

enum state source_state(struct server *server, int source, int64_t now_ms)
{
	enum state best = STATE_PENDING;
	bool any = false;

	if (registry_source(source) == &source_daemon)
		return STATE_RUNNING;
	if (!server->settings.enabled[source])
		return STATE_DISABLED;
	FOREACH_LINK(link, server)
		FOREACH_FEED(feed, link)
			if (feed->source_index == source && link->ever_attached) {
				enum state state = feed_state(link, feed, now_ms);

				best = !any || rank(state) > rank(best) ? state : best;
				any = true;
			}
	return best;
}

static void add_part(struct source_status *status, const struct link *link, const struct feed *feed,
                     enum state state)
{
	size_t used = strlen(status->detail);
	const char *separator = used > 0 ? "; " : "", *remedy = feed->remedy;

	if (state == STATE_STALLED && feed->state != STATE_STALLED) {
		snprintf(status->detail + used, sizeof(status->detail) - used,
		         "%sthe %s worker has stalled, and is replaced if that lasts a minute", separator,
		         link->role->name);
		remedy = "look for a stuck driver in dmesg";
	} else if (*feed->detail) {
		snprintf(status->detail + used, sizeof(status->detail) - used, "%s%s", separator,
		         feed->detail);
	}
	if (!*status->remedy)
		snprintf(status->remedy, sizeof(status->remedy), "%s", remedy);
}

void source_describe(struct server *server, int source, int64_t now_ms, struct source_status *ret)
{
	ret->state = source_state(server, source, now_ms);
	ret->detail[0] = ret->remedy[0] = '\0';
	if (!server->settings.enabled[source]) {
		snprintf(ret->detail, sizeof(ret->detail), "it is switched off in the settings");
		snprintf(ret->remedy, sizeof(ret->remedy),
		         "set %s.enabled = yes, then systemctl reload hwmond", registry_source(source)->name);
		return;
	}
	FOREACH_LINK(link, server)
		FOREACH_FEED(feed, link) {
			enum state state = feed_state(link, feed, now_ms);

			if (feed->source_index == source && link->ever_attached &&
			    (state != STATE_ABSENT || ret->state == STATE_ABSENT))
				add_part(ret, link, feed, state);
		}
}
