/* hwmond --decode-oa */
#pragma once

/*
 * Prints one line of JSON for each pair of consecutive reports in an i915-perf-recorder file. `settings` is
 * the source's own struct. Returns the exit status, having said on standard error what is wrong.
 */
int oa_decode_file(const char *path, const void *settings, int data_fd);
