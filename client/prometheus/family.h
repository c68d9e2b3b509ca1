/* Writes the samples of one metric in Prometheus's text format. */
#pragma once

#include "base/field.h"

#define NAME_MAX_BYTES 128

/* A metric's HELP and TYPE lines are written with its first sample, so one without values leaves no trace. */
struct family {
	FILE *out;
	char name[NAME_MAX_BYTES + 16];
	const char *type, *help, *estimate;
	bool announced;
};

/* One bad name would make Prometheus refuse the whole scrape. */
bool is_name(const char *name);

/* Takes the members of `labels` that are labels. NAN writes nothing. */
void write_sample(struct family *family, struct json_object *labels, double value);
