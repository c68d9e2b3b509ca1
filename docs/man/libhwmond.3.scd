libhwmond(3)

# NAME

libhwmond - call hwmond and receive its samples

# SYNOPSIS

```
#include <hwmond/hwmond.h>

struct hwmond *hwmond_new(void);
void hwmond_free(struct hwmond *client);
void hwmond_set_timeout(struct hwmond *client, int timeout_ms);
void hwmond_trust_uid(struct hwmond *client, uid_t uid);
int hwmond_connect(struct hwmond *client, const char *path);
int hwmond_call(struct hwmond *client, const char *method,
                const char *params, const char **ret_result);
int hwmond_next(struct hwmond *client, int timeout_ms,
                const char **ret_method, const char **ret_params);
int hwmond_fd(const struct hwmond *client);
const char *hwmond_error(const struct hwmond *client);
int hwmond_error_code(const struct hwmond *client);
```

Build with *pkg-config --cflags --libs hwmond*. It needs only the C library.

# DESCRIPTION

The library speaks *hwmond-protocol*(7). Parameters and results are JSON texts,
for whichever parser the program already has. Each text that it hands out is
strict JSON in valid UTF-8, and lives until the next *hwmond_call*(),
*hwmond_next*() or *hwmond_connect*() on that handle. One thread at a time may
use a handle. The library raises no SIGPIPE.

*hwmond_new*() returns an unconnected handle, or NULL without memory.
*hwmond_free*() closes and frees one, and accepts NULL.

*hwmond_connect*() connects to _path_; if that is NULL, to *$HWMOND_SOCKET* or
else _/run/hwmond/hwmond.sock_. Call it again to reconnect. It sends nothing to
a socket unless root, the caller or the user given to *hwmond_trust_uid*() is
listening. Inside a user namespace it also accepts the overflow uid, because the
host's root appears as that; so does any other unmapped user, which leaves it to
whoever mounts the socket there to pick the right one.

*hwmond_call*() sends a request and waits for its answer. _params_ is a JSON
object or NULL, and _ret_result_ may be NULL. Notifications that come meanwhile
are kept. Connecting and each call may take 30 s, or what *hwmond_set_timeout*()
set; a negative timeout means for ever.

*hwmond_next*() waits up to _timeout_ms_ for a notification, and returns 1 with
it or 0 without one.

*hwmond_fd*() returns the descriptor to poll for input, or -1 while unconnected.
Before each poll, call *hwmond_next*() with a timeout of 0 until it returns 0.

# ERRORS

Failures are a negative errno. *hwmond_error*() then gives a message that is
safe to print, and *hwmond_error_code*() the JSON-RPC code, or 0 if it had none.
*hwmond_connect*() also passes on the errors of *connect*(2).

|[ *Error*
:[ *Meaning*
|  -EPERM
:  An untrusted user is listening
|  -EACCES
:  The caller's tier may not do this
|  -E2BIG
:  Over a limit
|  -EBUSY
:  Unavailable
|  -EINVAL
:  Bad parameters
|  -EOPNOTSUPP
:  No such method
|  -EREMOTEIO
:  Another refusal
|  -EINTR
:  A signal came during *hwmond_next*()
|  -ENOTCONN
:  The connection is gone
|  -ETIMEDOUT
:  No answer in time; the connection is closed
|  -EPROTO
:  A malformed reply, or more than 64 MiB in one line or in unread
   notifications; the connection is closed

# EXAMPLE

```
struct hwmond *client = hwmond_new();
const char *method, *sample;

if (!client)
        return 1;
if (hwmond_connect(client, NULL) == 0 &&
    hwmond_call(client, "subscribe", "{\\"metrics\\":\\"gpu_*\\"}", NULL) == 0)
        while (hwmond_next(client, -1, &method, &sample) > 0)
                if (strcmp(method, "sample") == 0)
                        puts(sample);
fprintf(stderr, "%s\\n", hwmond_error(client));
hwmond_free(client);
```

# SEE ALSO

*hwmonctl*(1), *hwmond-protocol*(7), *hwmond*(8)
