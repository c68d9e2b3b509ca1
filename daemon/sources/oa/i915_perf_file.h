/* The files that i915-perf-recorder writes: the kernel's records, after a few that describe the device. */
#pragma once

#include "sources/oa/catalog.h"

/*
 * Writes one line of JSON to `output` for each pair of consecutive reports in `input`. Returns 0, or a
 * negative errno and what is wrong; the lines before a damaged record have been written.
 */
int i915_perf_file_decode(FILE *input, FILE *output, const char *definitions, int data_fd,
                          char problem[static OA_PROBLEM_MAX]);
