#pragma once

#include "recording/recording.h"

/* Returns 0, or a negative errno with a message that continues "FILE ...". */
int recording_load(int fd, struct recording **ret, struct parse_error *error);
