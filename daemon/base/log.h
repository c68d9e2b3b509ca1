/* Messages for the administrator: to the journal under systemd, else to standard error. */
#pragma once

#include <hwmond/cleanup.h>
#include <syslog.h>

/* Names this process in its messages, and connects to the journal. Call it again after closing descriptors.
 */
void log_open(const char *role);

/*
 * Logs one line, made printable. `fields` is NULL or journal fields, each "NAME=value\n". Each format
 * string has a rate limit for each set of fields, so one noisy message, source or caller cannot hide another.
 */
void log_fields(int priority, const char *fields, const char *format, ...) PRINTF_LIKE(3, 4);

#define log_error(...) log_fields(LOG_ERR, NULL, __VA_ARGS__)
#define log_warning(...) log_fields(LOG_WARNING, NULL, __VA_ARGS__)
#define log_info(...) log_fields(LOG_INFO, NULL, __VA_ARGS__)
