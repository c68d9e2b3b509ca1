/* The daemon's history, played as a recording is. It ends where the daemon stood when it was opened. */
#pragma once

#include "session/asker.h"
#include "session/playback.h"
#include "session/remarks.h"

struct past;

int past_open(struct asker asker, struct remarks *remarks, struct past **ret);
void past_free(struct past *past);

/* The start of the oldest step that a `status` result says is held, or NAN. */
double past_oldest(struct json_object *status);

/* These are as in replay.h, and fail as the asker does. hello, status and topology tell of the present. */
int past_call(struct past *past, const char *method, const char *params, const char **ret);
double past_due(const struct past *past);
int past_next(struct past *past, const char **ret);
double past_now(const struct past *past);
const struct playback *past_playback(const struct past *past);
void past_seek(struct past *past, double time);
void past_set_speed(struct past *past, double speed);
