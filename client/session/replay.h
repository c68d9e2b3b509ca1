/* Answers the protocol's methods from a recording, and plays its samples. */
#pragma once

#include <stdint.h>

#include "session/playback.h"

struct recording;
struct replay;

struct replay_error {
	int code; /* Of JSON-RPC, or 0. */
	char text[400];
};

struct replay *replay_new(struct recording *taken_recording);

/* Reports what it cannot read. Returns 0 or an exit status. `text_bytes` is as in recording/load.h. */
int replay_open(const char *path, uint64_t text_bytes, struct replay **ret);
void replay_free(struct replay *replay);

/* `params` is checked JSON. Texts live until the next call. Errors are those of hwmond_call(). */
int replay_call(struct replay *replay, const char *method, const char *params, const char **ret,
                struct replay_error *error);

/* When the next sample is due on the monotonic clock; INFINITY if none will be. */
double replay_due(const struct replay *replay);
/* Returns 1 with the next sample, -ENODATA after the last, or an error as above. */
int replay_next(struct replay *replay, const char **ret, struct replay_error *error);

double replay_now(const struct replay *replay);
const struct playback *replay_playback(const struct replay *replay);
void replay_seek(struct replay *replay, double time);
void replay_set_speed(struct replay *replay, double speed);
