#include "session/session.h"

#include <hwmond/hwmond.h>
#include <math.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/report.h"
#include "base/when.h"
#include "common/json/check.h"
#include "session/paging.h"
#include "session/past.h"
#include "session/remarks.h"
#include "session/replay.h"

#define RETRY_SECONDS 1.0
/* json-c takes 800 bytes for a container and 100 for a number, so a tree stays below about 300 MiB. */
#define TREE_CONTAINERS_MAX 200000
#define TREE_VALUES_MAX 3000000
/* Any moment in the past. A timer set to 0 would be switched off. */
#define AT_ONCE 1e-6

struct session {
	struct replay *replay;
	struct hwmond *daemon;
	struct past *past; /* With --at, in front of the daemon. */
	char *paged;       /* The last history that came in pages. */
	bool unpaged;      /* During session_call_unpaged(). */
	struct remarks remarks;
	const char *socket;
	unsigned generation;

	struct json_object *subscribed; /* The parameters, for subscribing again. */
	char subscription[32];          /* As the daemon wrote it; empty if this connection has none. */
	double retry_at;

	/* Made on demand. The epoll holds the timer and the socket. */
	int epoll_fd, timer_fd;
	/* The library may hold notifications that the socket no longer signals. */
	bool drained;

	int error_code;
	char error[640];
};

static int fail(struct session *session, int error, const char *message, const char *advice)
{
	snprintf(session->error, sizeof(session->error), "%s%s", message, advice);
	session->error_code = 0;
	return error;
}

static int fail_from_daemon(struct session *session, int error)
{
	fail(session, error, hwmond_error(session->daemon), "");
	session->error_code = hwmond_error_code(session->daemon);
	return error == -ETIMEDOUT ? -ENOTCONN : error;
}

const char *session_error(const struct session *session)
{
	return session->error;
}

int session_error_code(const struct session *session)
{
	return session->error_code;
}

int session_fail(const struct session *session, int error)
{
	int status = error == -ENOTCONN ? EXIT_UNREACHABLE
	             : error == -EACCES ? EXIT_DENIED
	             : error == -EINVAL ? EXIT_USAGE
	                                : EXIT_FAILURE;

	return report(status, "%s", session_error(session));
}

static int prepare_daemon(struct session *session, const struct origin *origin)
{
	const char *trusted = getenv("HWMOND_TRUST_UID");

	session->socket = origin->socket;
	session->daemon = must(hwmond_new());
	if (trusted && *trusted) {
		if (trusted[strspn(trusted, "0123456789")] || strtoull(trusted, NULL, 10) >= (uid_t)-1)
			return report(EXIT_USAGE, "HWMOND_TRUST_UID: '%s' is not a numeric uid", trusted);
		hwmond_trust_uid(session->daemon, (uid_t)strtoul(trusted, NULL, 10));
	}
	return 0;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	replay_free(session->replay);
	past_free(session->past);
	hwmond_free(session->daemon);
	free(session->paged);
	remarks_finish(&session->remarks);
	json_object_put(session->subscribed);
	close_fd(&session->epoll_fd);
	close_fd(&session->timer_fd);
	free(session);
}

static bool is_connected(const struct session *session)
{
	return hwmond_fd(session->daemon) >= 0;
}

static bool must_subscribe_again(const struct session *session)
{
	return session->subscribed && (!is_connected(session) || !*session->subscription);
}

/* When session_next() has work that the socket will not announce. */
static double next_due(const struct session *session)
{
	if (session->replay)
		return replay_due(session->replay);
	if (session->past)
		return past_due(session->past);
	if (must_subscribe_again(session))
		return session->retry_at;
	return session->subscribed && !session->drained ? AT_ONCE : INFINITY;
}

static void set_timer(struct session *session)
{
	struct itimerspec timer = { 0 };
	double due;

	if (session->timer_fd < 0)
		return;
	due = fmax(next_due(session), AT_ONCE);
	if (due < INT32_MAX)
		timer.it_value = (struct timespec){ (time_t)due, (long)((due - floor(due)) * 1e9) };
	timerfd_settime(session->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

static void watch(struct session *session, int fd)
{
	if (session->epoll_fd >= 0 && fd >= 0)
		epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

int session_fd(struct session *session)
{
	if (session->epoll_fd >= 0)
		return session->epoll_fd;
	session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	session->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (session->epoll_fd < 0 || session->timer_fd < 0)
		exit(report(EXIT_FAILURE, "cannot create a timer: %s", strerror(errno)));
	watch(session, session->timer_fd);
	if (session->daemon && !session->past)
		watch(session, hwmond_fd(session->daemon));
	set_timer(session);
	return session->epoll_fd;
}

static int connect_daemon(struct session *session)
{
	int r = hwmond_connect(session->daemon, session->socket);
	const char *message = hwmond_error(session->daemon);

	*session->subscription = '\0';
	if (r == -EACCES)
		return fail(session, r, message, "");
	if (r == -EPERM)
		return fail(session, -ENOTCONN, message,
		            "; if you trust it, set HWMOND_TRUST_UID to that uid");
	if (r < 0)
		return fail(session, -ENOTCONN, message, "; is hwmond running?");
	session->generation++;
	if (!session->past)
		watch(session, hwmond_fd(session->daemon));
	return 0;
}

static int call_daemon(struct session *session, const char *method, const char *params, const char **ret)
{
	/* A connection that lay idle may have died unnoticed, and deserves a second try. */
	int r = is_connected(session) ? hwmond_call(session->daemon, method, params, ret) : -ENOTCONN;

	session->drained = false;
	if (r == -ENOTCONN) {
		r = connect_daemon(session);
		if (r < 0)
			return r;
		r = hwmond_call(session->daemon, method, params, ret);
	}
	return r < 0 ? fail_from_daemon(session, r) : 0;
}

static int fail_from_recording(struct session *session, int error, const struct replay_error *cause)
{
	fail(session, error, cause->text, "");
	session->error_code = cause->code;
	return error;
}

static int call_recording(struct session *session, const char *method, const char *params, const char **ret)
{
	struct span object = span_of(params ? params : "{}");
	struct replay_error error;
	int r;

	if (!json_is_valid(&object) || object.text[0] != '{')
		return fail(session, -EINVAL, "the parameters are not a JSON object", "");
	r = replay_call(session->replay, method, params ? params : "{}", ret, &error);
	return r < 0 ? fail_from_recording(session, r, &error) : 0;
}

static int call_once(void *context, const char *method, const char *params, const char **ret)
{
	struct session *session = context;

	return (session->replay ? call_recording : call_daemon)(session, method, params, ret);
}

static int call_paging(void *context, const char *method, const char *params, const char **ret)
{
	struct session *session = context;
	int r = call_once(session, method, params, ret);

	free(TAKE(session->paged));
	if (r != -E2BIG || session->unpaged || strcmp(method, "history") != 0)
		return r;
	r = paging_fetch((struct asker){ call_once, session }, params, !session->remarks.quiet,
	                 &session->paged);
	if (r == -EFBIG)
		return fail(
			session, -E2BIG,
			"as one answer, that history would have more than 500,000 steps or 128 MiB",
			"; ask for fewer metrics, a shorter window or a longer step, or use 'history --csv'");
	*ret = session->paged;
	return r;
}

static int set_clock(struct session *session, const char *text)
{
	int r = session->replay ? 0
	                        : past_open((struct asker){ call_paging, session }, &session->remarks,
	                                    &session->past);
	const struct playback *playback = session_playback(session);
	struct parse_error error;
	double now, at;

	if (r < 0)
		return session_fail(session, r);
	now = session->past ? when_now() : playback->end;
	if (when_parse(text, now, &at, &error) < 0)
		return report(EXIT_USAGE, "--at: %s", error.text);
	if (at < playback->start || at > now)
		return report(EXIT_USAGE, "--at: %s is outside the %s, which runs from %s to %s",
		              when_format(at, false).text, session->past ? "daemon's history" : "recording",
		              when_format(playback->start, false).text,
		              when_format(playback->end, false).text);
	session_seek(session, at);
	return 0;
}

int session_open(const struct origin *origin, struct session **ret)
{
	AUTO(session_free) struct session *session = must(calloc(1, sizeof(*session)));
	int r;

	session->epoll_fd = session->timer_fd = -1;
	r = origin->replay ? replay_open(origin->replay, origin->text_bytes, &session->replay)
	                   : prepare_daemon(session, origin);
	if (r == 0 && origin->at)
		r = set_clock(session, origin->at);
	if (r == 0)
		*ret = TAKE(session);
	return r;
}

void session_keep_quiet(struct session *session)
{
	session->remarks.quiet = true;
}

void session_hold_remarks(struct session *session)
{
	/* The reader of a pipe may end this program before it has made them. */
	session->remarks.holding = isatty(STDOUT_FILENO);
}

void session_remark(struct session *session, const char *message)
{
	remarks_add_once(&session->remarks, message);
}

void session_remark_on_left_out(struct session *session, const char *answer)
{
	remarks_add_left_out(&session->remarks, answer);
}

void session_say(struct session *session, const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	remarks_add(&session->remarks, message);
}

int session_call_text(struct session *session, const char *method, const char *params, const char **ret)
{
	const char *result = NULL;
	int r = session->past ? past_call(session->past, method, params, &result)
	                      : call_paging(session, method, params, &result);

	set_timer(session);
	if (r < 0)
		return r;
	/* Verbs fetch the description of all metrics, whichever of them they show. */
	if (strcmp(method, "describe") != 0)
		session_remark_on_left_out(session, result);
	if (ret)
		*ret = result;
	return 0;
}

int session_call_copy(struct session *session, const char *method, struct json_object *params, char **ret)
{
	const char *text = NULL;
	int r = session_call_text(session, method, params ? field_encode(params) : NULL, &text);

	if (r < 0)
		return r;
	if (*text != '{')
		return fail(session, -EPROTO, "the answer is not a JSON object", "");
	*ret = text == session->paged ? TAKE(session->paged) : must(strdup(text));
	return 0;
}

int session_parse(struct session *session, const char *text, struct json_object **ret)
{
	static const struct json_limits limits = { JSON_DEPTH_MAX, TREE_CONTAINERS_MAX, TREE_VALUES_MAX };
	AUTO_JSON struct json_object *object = NULL;
	struct span whole = span_of(text);
	const char *problem;

	/* Each container takes two characters. */
	if (whole.size > 2 * TREE_CONTAINERS_MAX && json_check(&whole, &limits, &problem) == -E2BIG)
		return fail(session, -E2BIG, "the answer has more than 200,000 objects or 3,000,000 values",
		            "; ask for less, or for --json");
	object = json_tokener_parse(text);
	if (!json_object_is_type(object, json_type_object))
		return fail(session, -EPROTO, "the answer is not a JSON object", "");
	*ret = TAKE(object);
	return 0;
}

int session_call(struct session *session, const char *method, struct json_object *params,
                 struct json_object **ret)
{
	AUTO_JSON struct json_object *consumed = params;
	const char *text = NULL;
	int r = session_call_text(session, method, params ? field_encode(params) : NULL, &text);

	return r < 0 || !ret ? r : session_parse(session, text, ret);
}

int session_call_unpaged(struct session *session, const char *method, struct json_object *params,
                         struct json_object **ret)
{
	int r;

	session->unpaged = true;
	r = session_call(session, method, params, ret);
	session->unpaged = false;
	return r;
}

static int subscribe(struct session *session, double *ret_interval)
{
	AUTO_JSON struct json_object *result = NULL;
	int r;

	session->retry_at = when_monotonic() + RETRY_SECONDS;
	r = session_call(session, "subscribe", json_object_get(session->subscribed), &result);
	if (r < 0)
		return r;
	snprintf(session->subscription, sizeof(session->subscription), "%s",
	         field_encode(field_get(result, "subscription")));
	if (ret_interval)
		*ret_interval = field_number(result, "interval") > 0 ? field_number(result, "interval") : 1;
	set_timer(session);
	return 0;
}

int session_subscribe(struct session *session, struct json_object *params, double *ret_interval)
{
	int r;

	if (!session_playback(session) && is_connected(session) && *session->subscription) {
		char request[64];

		snprintf(request, sizeof(request), "{\"subscription\":%s}", session->subscription);
		hwmond_call(session->daemon, "unsubscribe", request, NULL);
	}
	*session->subscription = '\0';
	json_object_put(session->subscribed);
	session->subscribed = params ? params : must(json_object_new_object());
	r = subscribe(session, ret_interval);
	if (r < 0 && r != -ENOTCONN)
		json_object_put(TAKE(session->subscribed));
	return r;
}

static int poll_daemon(struct session *session, const char **ret)
{
	const char *method, *params;
	int r;

	if (must_subscribe_again(session)) {
		if (when_monotonic() < session->retry_at)
			return 0;
		r = subscribe(session, NULL);
		if (r < 0)
			return r;
	}
	if (!is_connected(session))
		return 0;
	r = hwmond_next(session->daemon, 0, &method, &params);
	session->drained = r == 0;
	if (r <= 0)
		return r == 0 || r == -EINTR ? 0 : fail_from_daemon(session, r);
	if (strcmp(method, "sample") != 0 || !*session->subscription ||
	    !span_is(scan_find(span_of(params), "subscription"), session->subscription))
		return 0;
	*ret = params;
	return 1;
}

static int poll_playback(struct session *session, const char **ret)
{
	struct replay_error error;
	int r;

	if (next_due(session) > when_monotonic())
		return 0;
	if (session->past) {
		r = past_next(session->past, ret);
		return r == -ENODATA ? fail(session, r, "the history has ended", "") : r;
	}
	r = replay_next(session->replay, ret, &error);
	return r < 0 ? fail_from_recording(session, r, &error) : r;
}

int session_next_text(struct session *session, int timeout_ms, const char **ret)
{
	double deadline = when_monotonic() + timeout_ms / 1000.0;

	for (;;) {
		struct pollfd polled = { .fd = session_fd(session), .events = POLLIN };
		int r = (session_playback(session) ? poll_playback : poll_daemon)(session, ret);
		double left_ms = ceil((deadline - when_monotonic()) * 1000);

		set_timer(session);
		if (r > 0)
			session_remark_on_left_out(session, *ret);
		if (r != 0 || (timeout_ms >= 0 && left_ms <= 0))
			return r;
		if (poll(&polled, 1, timeout_ms < 0 ? -1 : (int)left_ms) <= 0)
			return 0;
	}
}

int session_next(struct session *session, int timeout_ms, struct json_object **ret)
{
	const char *text = NULL;
	int r = session_next_text(session, timeout_ms, &text);

	if (r <= 0)
		return r;
	r = session_parse(session, text, ret);
	return r < 0 ? r : 1;
}

unsigned session_generation(const struct session *session)
{
	return session->generation;
}

double session_now(const struct session *session)
{
	return session->replay ? replay_now(session->replay)
	       : session->past ? past_now(session->past)
	                       : when_now();
}

const struct playback *session_playback(const struct session *session)
{
	return session->replay ? replay_playback(session->replay)
	       : session->past ? past_playback(session->past)
	                       : NULL;
}

void session_seek(struct session *session, double time)
{
	if (session->replay)
		replay_seek(session->replay, time);
	if (session->past)
		past_seek(session->past, time);
	set_timer(session);
}

void session_set_speed(struct session *session, double speed)
{
	if (session->replay)
		replay_set_speed(session->replay, speed);
	if (session->past)
		past_set_speed(session->past, speed);
	set_timer(session);
}
