/*
 * Keeps OA streams closed while the machine sleeps: i915 waits for ever for a GPU that a stream holds awake.
 *
 * The guard, which systemd runs before sleep.target, and the workers meet in two record locks on a file that
 * only root can open. The kernel keeps them, so they hold whichever process starts, hangs or dies, and no
 * server is involved.
 */
#pragma once

#include <stdbool.h>

/* As root. Returns the file for the two calls below, or a negative errno, with which they allow everything.
 */
int oa_sleep_lock_open(int root_fd);

/* False while the machine is going to sleep: close every stream. After true, the guard waits for the release.
 */
bool oa_sleep_lock_take(int fd);
void oa_sleep_lock_release(int fd);

/*
 * hwmond --guard-sleep. Tells systemd once all streams are closed, and keeps them so until a signal ends the
 * process. It returns only on failure, with the exit status.
 */
int oa_sleep_guard_run(int root_fd);
