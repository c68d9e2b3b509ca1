/*
 * Keeps OA streams closed while the machine sleeps: i915 waits for ever for a GPU that a stream holds awake.
 *
 * The guard, which systemd runs before sleep.target, and the workers meet in record locks on a file that
 * only root can open. The kernel keeps them, so they hold whichever process starts, hangs or dies, and no
 * server is involved.
 */
#pragma once

#include <stdbool.h>

#define OA_SLEEP_FOLDER "run/hwmond"
#define OA_SLEEP_LOCK OA_SLEEP_FOLDER "/sleep.lock"

/* As root. Returns the file for the calls below, or a negative errno, with which they allow everything. */
int oa_sleep_lock_open(int root_fd);

/* True from before the machine sleeps until it is back: close every stream. */
bool oa_sleep_is_near(int fd);

/*
 * False if no stream may be opened. After true, the guard waits for the release. `key` is any number from 0
 * that no other stream of this process uses meanwhile.
 */
bool oa_sleep_lock_take(int fd, int key);
void oa_sleep_lock_release(int fd, int key);

/*
 * hwmond --guard-sleep. Tells systemd once all streams are closed, and keeps them so until a signal ends the
 * process. It returns only on failure, with the exit status.
 */
int oa_sleep_guard_run(int root_fd);
