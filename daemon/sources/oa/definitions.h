/* Reads Intel's oa-*.xml as it comes, one set at a time. */
#pragma once

#include "sources/oa/set.h"

#define OA_SETS_MAX 8192 /* in one file; Intel's largest has 1,043 */

/* Is given each set once it is whole. It may take the set, leaving NULL. A negative errno ends the reading.
 */
typedef int oa_set_visitor(void *userdata, struct oa_set **set);

/*
 * Reads the file from its start. Sets for the media units are checked but not passed on. Returns 0, or a
 * negative errno and a problem that begins with `name` and the line.
 */
int oa_definitions_read(int fd, const char *name, oa_set_visitor *visit, void *userdata,
                        char problem[static OA_PROBLEM_MAX]);
