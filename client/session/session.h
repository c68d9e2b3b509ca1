/*
 * Where verbs get their data: the daemon or a recording, behind the methods of hwmond-protocol(7).
 *
 * Failures are a negative errno, as in hwmond.h; -ENOTCONN means that the daemon cannot be reached. Either
 * `return session_fail(session, r)`, or show session_error(). Replies are strict JSON but may have any shape:
 * read them with base/field.h.
 */
#pragma once

#include <stdbool.h>

#include "base/field.h"
#include "session/playback.h"

struct origin {
	const char *socket;  /* NULL for $HWMOND_SOCKET or the default. */
	const char *replay;  /* A recording, in place of the daemon. */
	const char *at;      /* Where the clock starts, in the recording or in the daemon's history. */
	uint64_t text_bytes; /* Unless 0, a long recording is thinned to about this much. */
};

struct session;

/*
 * Loads the recording, if there is one; without `at`, the daemon is not contacted before the first call.
 * Returns 0, or an exit status after a message.
 */
int session_open(const struct origin *origin, struct session **ret);
void session_free(struct session *session);
DEFINE_CLEANUP(struct session *, session_free)

/* The last failure, safe to print, and its JSON-RPC code (0 if it has none). */
const char *session_error(const struct session *session);
int session_error_code(const struct session *session);
/* Prints the last failure and returns the exit status for `error`. */
int session_fail(const struct session *session, int error);

/*
 * Connects if need be, and calls a method. `params` may be NULL, and is always consumed. The caller owns
 * *ret, an object; `ret` may be NULL. A text lives until the session is next used.
 *
 * A history that is too large for one answer is fetched in pages, and comes back as one result.
 */
int session_call(struct session *session, const char *method, struct json_object *params,
                 struct json_object **ret);
int session_call_text(struct session *session, const char *method, const char *params, const char **ret);
/* For a caller that asks for less after -E2BIG. */
int session_call_unpaged(struct session *session, const char *method, struct json_object *params,
                         struct json_object **ret);
/* Borrows `params`, and gives a text that the caller frees. */
int session_call_copy(struct session *session, const char *method, struct json_object *params, char **ret);
/* Makes a tree of such a text. One that would take too much memory fails with -E2BIG. */
int session_parse(struct session *session, const char *text, struct json_object **ret);

/*
 * The session tells standard error what its answers say is left out, and shows progress on a terminal. A
 * program that draws on the terminal switches both off.
 */
void session_keep_quiet(struct session *session);
/* Prints the message, unless the session is quiet or has printed one that differs only in its numbers. */
void session_remark(struct session *session, const char *message);
/* The session does this by itself for every answer but a description. */
void session_remark_on_left_out(struct session *session, const char *answer);
/* Prints the message in any case. */
PRINTF_LIKE(2, 3) void session_say(struct session *session, const char *format, ...);
/* On a terminal, keeps all these messages until the session is freed, so that they stand below a long table.
 */
void session_hold_remarks(struct session *session);

/* Starts the session's one subscription, in place of any earlier one. Consumes `params`. */
int session_subscribe(struct session *session, struct json_object *params, double *ret_interval);

/*
 * Waits up to `timeout_ms` (for ever if negative) for a sample. Returns 1 with it; 0 without one, also after
 * a signal; -ENODATA once, at the end of a recording; or another error. After -ENOTCONN the caller may carry
 * on: the session tries again each second, and subscribes anew when the daemon is back.
 */
int session_next(struct session *session, int timeout_ms, struct json_object **ret);
int session_next_text(struct session *session, int timeout_ms, const char **ret);

/* Readable when session_next() has something to do. It stays the same across reconnections. */
int session_fd(struct session *session);

/* Counts the connections made. When it changes, hello, describe and topology may have changed too. */
unsigned session_generation(const struct session *session);

/* The time that "now" means: the wall clock, or the recording's. */
double session_now(const struct session *session);

/*
 * A recording has a clock, from which snapshot, tasks and status answer and relative times count. It stands
 * at --at, or else at the end. The first subscription plays from --at, from the last session_seek(), or else
 * from the start; each sample moves the clock to its time. history serves the whole recording if asked.
 * With --at, the daemon's history is played in the same way.
 *
 * NULL for the present, in which the functions below do nothing.
 */
const struct playback *session_playback(const struct session *session);
void session_seek(struct session *session, double time);
/* 1 is the default, 0 holds the clock, and INFINITY hands out samples without waiting. */
void session_set_speed(struct session *session, double speed);
