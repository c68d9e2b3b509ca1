/* Finds the MPI library's own function. Launchers load us too, so no MPI library is linked. */
#pragma once

/* Returns what `name` would mean without us, or NULL. It keeps errno, and leaves nothing in dlerror(). */
void *next_find(const char *name);
