/*
 * A launcher starts one hwmonctl for each rank. On each host, the first to come leads: it follows the whole
 * job there. The others only run their rank, and hand the leader its totals.
 */
#pragma once

#include "base/field.h"
#include "job/usage.h"

struct peers;

struct peer_result {
	struct usage usage;
	int status;
};

/*
 * Meets those of our user who give the same `name`. Returns 1 with *ret_peers for the leader, 0 with *ret_fd
 * for the others, or a negative errno.
 */
int peers_meet(const char *name, struct peers **ret_peers, int *ret_fd);
void peers_free(struct peers *peers);
DEFINE_CLEANUP(struct peers *, peers_free)

/* Readable when peers_serve() has something to do. */
int peers_fd(const struct peers *peers);
/* Tells newcomers the folder for their ranks' files, which may be NULL, and adds up what the others hand in.
 */
void peers_serve(struct peers *peers, const char *folder, struct peer_result *sum);
/* The pids of those that are still running are the keys. Takes NULL. */
struct json_object *peers_running(const struct peers *peers);
/* The same for all that there have been. */
struct json_object *peers_known(const struct peers *peers);
/* How many there have been, and how many of them have handed in nothing. */
int peers_count(const struct peers *peers, int *ret_silent);

/* For the others. The first returns an empty folder if there is none, and false if the leader is gone. */
bool peer_await_folder(int fd, char *folder, size_t size);
void peer_hand_in(int fd, struct peer_result result);
