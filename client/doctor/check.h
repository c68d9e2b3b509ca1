/* doctor's report: a JSON list of checks, each with `name`, `verdict`, `state`, `detail` and `remedy`. */
#pragma once

#include "session/session.h"

enum grade {
	GRADE_OK,
	GRADE_INFO, /* nothing to mend: the hardware is not there, or the administrator chose so */
	GRADE_WARN,
	GRADE_FAIL,
};

/* `remedy` may be NULL. */
PRINTF_LIKE(6, 7)
void check_add(struct json_object *checks, enum grade grade, const char *name, const char *state,
               const char *remedy, const char *format, ...);
bool check_any_failed(struct json_object *checks);
void check_print(FILE *out, struct json_object *checks);

/* What can be seen of the machine under `root` without the daemon and without privilege (host.c). */
void host_check_kernel(struct json_object *checks, const char *root);
void host_check_sysctls(struct json_object *checks, const char *root);
/* In place of the sources' own word, while the daemon is down. */
void host_check_sources(struct json_object *checks, const char *root);
/* Names the programs that hold an OA stream, as far as this user may see them. */
void host_check_streams(struct json_object *checks, const char *root);

/* The first line of a file below `root`; empty if it cannot be read. */
struct host_line {
	char text[256];
};
PRINTF_LIKE(2, 3) struct host_line host_read(const char *root, const char *format, ...);

/* Incidents of the last day, error counts since boot, and fabric ports that are not active (hardware.c). */
void hardware_check(struct json_object *checks, struct session *session);
/* What the daemon has counted (gpus.c). */
void gpus_check_errors(struct json_object *checks, struct session *session);

/* The caller's tier and how to get a better one. `hello` is NULL while the daemon is down (access.c). */
void access_check_tier(struct json_object *checks, struct json_object *hello);

/* Runs Intel's TestOa set on each GPU, prints the report and returns the exit status (self_test.c). */
int self_test_run(struct session *session, bool json);
