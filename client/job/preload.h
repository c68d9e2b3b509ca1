/* Makes the commands that we start load the library that times MPI calls. */
#pragma once

#include "base/field.h"

/*
 * Makes a private folder for the ranks' files below `parent`, or below $TMPDIR if that is NULL. Returns its
 * path, or NULL after a sentence in `notes`.
 */
char *preload_make_folder(const char *parent, struct json_object *summary);
/* Takes NULL. It also frees the path. */
void preload_remove_folder(char *folder);

/* Changes our environment. Returns false after a sentence in `notes`. */
bool preload_enable(const char *folder, struct json_object *summary);
