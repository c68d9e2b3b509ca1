/* A setting is declared once. The parser, conf/hwmond.conf and the manual page all read that declaration. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each type names the field that receives the value. */
enum setting_type {
	SETTING_BOOL,     /* bool */
	SETTING_CHOICE,   /* int: the position in `choices` */
	SETTING_INTEGER,  /* int64_t */
	SETTING_DURATION, /* int64_t milliseconds, written "100ms", "10s", "15m", "3h", "1d" */
	SETTING_SIZE,     /* int64_t bytes, written "512K", "64MiB", "1G": powers of 1024 */
	SETTING_SHARE,    /* double from 0 to 1, written "3%"; "off" gives 0 */
	SETTING_NUMBER,   /* double, not negative */
	SETTING_TEXT,     /* char[] */
	SETTING_PATH, /* char[]: empty or absolute. A relative path is completed from the working directory */
};

struct setting {
	const char *key;
	enum setting_type type;
	size_t offset, size;        /* from SETTING_FIELD */
	const char *fallback;       /* the default, as it would be written */
	const char *help;           /* whole sentences */
	const char *const *choices; /* ends with NULL. For a duration: the only values allowed */
	int64_t min, max;           /* for integers, durations and sizes, unless max is 0 */
	/* For text, optional: returns a negative errno and writes what is wrong. Runs in the supervisor. */
	int (*check)(const char *value, char *problem, size_t problem_size);
};

#define SETTING_FIELD(type, field) .offset = offsetof(type, field), .size = sizeof(((type *)0)->field)

/* A source's settings are a struct without pointers, of at most this size. */
#define SOURCE_SETTINGS_MAX 4608
