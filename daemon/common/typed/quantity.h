/* Numbers, durations and sizes as people type them, in flags and settings alike. Letter case is ignored. */
#pragma once

#include <stdbool.h>

/* Each is false unless it understands all of `text`. Durations and sizes need their units. */

/* "12" or "0.5". */
bool quantity_parse_number(const char *text, double *ret);
/* "3%" is 0.03. */
bool quantity_parse_percent(const char *text, double *ret);
/* "250ms", "1h30m", "1.5 hours", "1 hour and 30 minutes", "an hour" or ISO 8601's "PT1H30M". */
bool quantity_parse_duration(const char *text, double *ret_seconds);
/* "512Mi", "512M", "512 MiB", "1.5 gigabytes" or "1G 512M". A kilobyte has 1024 bytes, as in systemd. */
bool quantity_parse_size(const char *text, double *ret_bytes);

/* A duration at the start of a longer text; see take.h. */
bool quantity_take_duration(const char **at, double *ret_seconds);
