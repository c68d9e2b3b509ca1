/* The three output formats of intel_gpu_top, to the character, since scripts parse them by line and column.
 */
#pragma once

#include "intel_gpu_top/window.h"

enum igt_format {
	IGT_TEXT,
	IGT_CSV,
	IGT_JSON,
};

struct igt_printer {
	FILE *out;
	enum igt_format format;
	bool array;    /* the dialect of 1.28 and later: JSON in brackets, and clients with memory */
	bool physical; /* an entry for each engine ("Video/1"), not for each class ("Video") */

	unsigned samples;
	uint64_t columns; /* tells when a table needs a new header */
};

struct igt_sample {
	const struct igt_window *window;
	double duration_ms;
	struct json_object *gpu;   /* its entry in the topology */
	struct json_object *tasks; /* rows of the method `tasks`, or NULL */
};

void igt_print_sample(struct igt_printer *printer, const struct igt_sample *sample);

/* Closes the output, if it was begun. */
void igt_print_end(struct igt_printer *printer);

struct igt_text {
	char text[128];
};

/* With '?' for whatever is not printable ASCII or would need escaping in JSON. Some readers take no more. */
struct igt_text igt_ascii(const char *text);
