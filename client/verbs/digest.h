/* A history reduced to a few figures for each series. It comes in pieces, so its length does not matter. */
#pragma once

#include "base/series.h"

struct digest;

struct digest *digest_new(const struct series_axis *steps);
void digest_free(struct digest *digest);
DEFINE_CLEANUP(struct digest *, digest_free)

/* Pieces come in order of time, and may overlap. */
void digest_add(struct digest *digest, struct json_object *piece);

/* The series in the shape of a snapshot, whose values are the means. It belongs to the digest. */
struct json_object *digest_means(struct digest *digest);

void digest_print_table(struct digest *digest);
void digest_print_csv(struct digest *digest);
