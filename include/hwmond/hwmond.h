/*
 * libhwmond: a client for hwmond's socket. See libhwmond(3) and hwmond-protocol(7).
 *
 * Parameters and results are JSON texts, for whichever parser the program already has. Each text that the
 * library hands out is strict JSON in valid UTF-8. Functions that can fail return a negative errno and leave
 * a message for hwmond_error(). One thread at a time may use a handle.
 */
#ifndef HWMOND_H
#define HWMOND_H

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HWMOND_DEFAULT_SOCKET "/run/hwmond/hwmond.sock"

struct hwmond;

/* Returns an unconnected handle, or NULL without memory. hwmond_free() accepts NULL. */
struct hwmond *hwmond_new(void);
void hwmond_free(struct hwmond *client);

/* How long connecting and each call may take: 30 s unless set, for ever if negative. */
void hwmond_set_timeout(struct hwmond *client, int timeout_ms);

/* Accepts a daemon run by this user too, beside one run by root or by the caller. */
void hwmond_trust_uid(struct hwmond *client, uid_t uid);

/*
 * Connects to `path`; if that is NULL, to $HWMOND_SOCKET or else the default. Drops any earlier connection.
 * Fails with the errors of connect(2), or with -EPERM if an untrusted user is listening.
 */
int hwmond_connect(struct hwmond *client, const char *path);

/*
 * Calls a method and waits for the answer. `params` is a JSON object or NULL. *ret_result, if asked for, is
 * valid until the next call of hwmond_call(), hwmond_next() or hwmond_connect().
 *
 * The daemon's refusals are -EACCES (denied), -E2BIG (over a limit), -EBUSY (unavailable), -EINVAL (bad
 * parameters), -EOPNOTSUPP (no such method) and -EREMOTEIO (any other). After -ENOTCONN, -ETIMEDOUT and
 * -EPROTO (a malformed reply) the connection is closed.
 */
int hwmond_call(struct hwmond *client, const char *method, const char *params, const char **ret_result);

/*
 * Waits up to `timeout_ms` (for ever if negative) for a notification. Returns 1 with its method and
 * parameters, valid as long as a result is; 0 if none came; -EINTR after a signal; or an error as above.
 */
int hwmond_next(struct hwmond *client, int timeout_ms, const char **ret_method, const char **ret_params);

/*
 * The descriptor to poll for input, or -1 while unconnected. Polling does not see what the library has
 * already read: first call hwmond_next() with a timeout of 0 until it returns 0.
 */
int hwmond_fd(const struct hwmond *client);

/* The last failure: a message that is safe to print, and the JSON-RPC code, or 0 if it had none. */
const char *hwmond_error(const struct hwmond *client);
int hwmond_error_code(const struct hwmond *client);

#ifdef __cplusplus
}
#endif

#endif
