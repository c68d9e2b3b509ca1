/*
 * The one encoder for replies, traces and intel_gpu_top. It writes strict JSON in valid UTF-8 whatever it is
 * given, which json-c does not, and numbers about 18 times as fast. Commas place themselves.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define REPLY_MAX (24u << 20)
#define REPLY_TOO_LARGE "the reply would be larger than 24 MiB; ask for less at a time"

/* A zeroed one is empty. */
struct json_out {
	char *data;
	size_t size, capacity;
	bool overflow;        /* something did not fit in REPLY_MAX or in memory, so the text is of no use */
	bool indented;        /* a value on each line, after tabs */
	bool numeric_escapes; /* quotes and backslashes are written as \u0022 and \u005c */
	unsigned depth;

	bool borrows; /* whoever sends the text puts the loan in its place; see json_lend() */
	struct json_loan {
		const char *text;
		size_t size, at;
	} loan;
};

void json_out_free(struct json_out *out);

/* Goes back to an earlier size. */
static inline void json_out_truncate(struct json_out *out, size_t size)
{
	out->size = size;
	out->overflow = false;
	if (out->loan.at >= size)
		out->loan = (struct json_loan){ 0 };
}

/* Moves the text to the stream; no comma precedes the next value. False, with nothing written, on overflow.
 */
bool json_flush(struct json_out *out, FILE *stream);

/* Appends bytes as they are, with no comma. */
void json_append(struct json_out *out, const char *bytes, size_t size);

/* Every function below writes a member if `key` is not NULL, else an element. Keys need no escaping. */
void json_open(struct json_out *out, const char *key, char bracket);
void json_close(struct json_out *out, char bracket);

/* Text that is already JSON. */
void json_raw(struct json_out *out, const char *key, const char *json, size_t size);

/* All that is between two brackets. If `out` borrows, the text is not copied, and must last until it is sent.
 */
void json_lend(struct json_out *out, const char *json, size_t size);

/* NULL gives null, and malformed UTF-8 gives U+FFFD. */
void json_string(struct json_out *out, const char *key, const char *text);
void json_string_sized(struct json_out *out, const char *key, const char *text, size_t size);
void json_boolean(struct json_out *out, const char *key, bool value);
void json_null(struct json_out *out, const char *key);

/* Seven significant digits, but all of the whole part. NAN and infinities give null. */
void json_number(struct json_out *out, const char *key, double value);

/* With at most this many decimals, up to 9. */
void json_fixed(struct json_out *out, const char *key, double value, int decimals);

/* With just this many decimals, up to 9, as by printf. */
void json_padded(struct json_out *out, const char *key, double value, int decimals);

/* With the digits that it takes to read back as the same double. */
void json_exact(struct json_out *out, const char *key, double value);

static inline void json_integer(struct json_out *out, const char *key, double value)
{
	json_fixed(out, key, value, 0);
}

static inline void json_seconds(struct json_out *out, const char *key, int64_t milliseconds)
{
	json_fixed(out, key, (double)milliseconds / 1000, 3);
}

/* Prints checked JSON and a newline. Characters that a terminal would act on are written as escapes. */
void json_print(FILE *stream, const char *json);
