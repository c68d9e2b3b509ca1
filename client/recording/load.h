#pragma once

#include "recording/recording.h"

/* Returns 0, or a negative errno with a message that continues "FILE ...". */
int recording_load(int fd, struct recording **ret, struct parse_error *error);
/* The same with only about `text_bytes` of samples and rows, spread over the whole file. 0 reads all. */
int recording_load_thinned(int fd, uint64_t text_bytes, struct recording **ret, struct parse_error *error);
