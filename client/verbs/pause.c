#include <math.h>
#include <poll.h>

#include "base/child.h"
#include "base/when.h"
#include "verbs/output.h"

/* Short, so that the counters soon return if this process is stopped. Its death ends the lease at once. */
#define LEASE_SECONDS 60
#define RETRY_SECONDS 1

static const char usage[] =
	"Usage: hwmonctl pause [OPTION...] [--] [COMMAND [ARGUMENT...]]\n"
	"Frees the counters for a command and returns its status. Without one, waits for Ctrl-C.\n\n"
	"  -s, --sources LIST        default: core,uncore,power,oa\n"
	"  -d, --duration DURATION   without a command, resume after this long\n";

/* *ret_seconds is the time until the lease should be renewed. */
static int take_lease(struct session *session, struct json_object *params, double *ret_seconds)
{
	AUTO_JSON struct json_object *result = NULL;
	int r = session_call(session, "pause", json_object_get(params), &result);

	if (r == 0)
		*ret_seconds = fmax(fmin(field_number(result, "seconds"), LEASE_SECONDS) / 3, 0.1);
	return r;
}

/* Holds the lease until the child ends, and takes it again if the daemon restarts. */
static void hold(struct session *session, struct json_object *params, struct child *child,
                 double renew_seconds, double end)
{
	double renew_at = when_monotonic() + renew_seconds;
	bool held = true;

	while (!child_ended(child, 0) && when_monotonic() < end) {
		struct pollfd polled[] = { { child->fd, POLLIN }, { session_fd(session), POLLIN } };
		const char *unused;

		poll(polled, ARRAY_SIZE(polled),
		     (int)ceil(fmax(fmin(renew_at, end) - when_monotonic(), 0) * 1000));
		if (session_next_text(session, 0, &unused) >= 0 && when_monotonic() < renew_at)
			continue;
		if (take_lease(session, params, &renew_seconds) == 0) {
			held = true;
		} else {
			if (held)
				report(0, "the pause has lapsed, and will be taken again: %s",
				       session_error(session));
			held = false;
			renew_seconds = RETRY_SECONDS;
		}
		renew_at = when_monotonic() + renew_seconds;
	}
}

int verb_pause(struct invocation *invocation)
{
	static const struct option options[] = { { "sources", required_argument, NULL, 's' },
		                                 { "duration", required_argument, NULL, 'd' },
		                                 { 0 } };
	AUTO_JSON struct json_object *params = field_set_number(NULL, "seconds", LEASE_SECONDS);
	AUTO(session_free) struct session *session = NULL;
	double duration = INFINITY, renew_seconds = 0;
	struct child child = { .fd = -1 };
	char **command;
	int r;

	while ((r = verb_option(invocation, "+s:d:", options, usage)) != -1) {
		if (r == 'd')
			duration = verb_duration("--duration", optarg);
		else
			params = output_add_list(params, "sources", optarg);
	}
	command = invocation->argv + optind;
	if (*command && isfinite(duration))
		return report(EXIT_USAGE, "give --duration or a command, not both");
	if (invocation->origin.at)
		return report(EXIT_USAGE, "a pause starts now, so it does not go with --at");
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	r = take_lease(session, params, &renew_seconds);
	if (r < 0)
		return session_fail(session, r);
	r = *command ? child_start(&child, command) : child_await_signal(&child);
	if (r != 0)
		return r;
	if (!*command)
		report(0, "paused; Ctrl-C resumes");
	hold(session, params, &child, renew_seconds, when_monotonic() + duration);
	return child.status;
}
