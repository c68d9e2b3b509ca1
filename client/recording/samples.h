#pragma once

#include "recording/recording.h"

#define SAMPLE_SERIES_MAX 100000

/*
 * Adds the checked result of a `sample` line. Returns 0, -EILSEQ if it is malformed, or -ENOBUFS if it has
 * too many series, metrics or labels. After a failure, points may remain whose tick does not exist.
 */
int samples_add(struct recording *recording, struct span sample);
