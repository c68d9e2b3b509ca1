#include "session/replay.h"

#include "base/report.h"

int replay_open(const char *path, struct replay **ret)
{
	return report(1, "this build cannot read recordings");
}
void replay_free(struct replay *replay)
{
}
int replay_call(struct replay *replay, const char *method, const char *params, const char **ret,
                struct parse_error *error)
{
	return -EOPNOTSUPP;
}
double replay_due(const struct replay *replay)
{
	return 0;
}
int replay_next(struct replay *replay, const char **ret)
{
	return -ENODATA;
}
double replay_now(const struct replay *replay)
{
	return 0;
}
const struct playback *replay_playback(const struct replay *replay)
{
	return NULL;
}
void replay_seek(struct replay *replay, double time)
{
}
void replay_set_speed(struct replay *replay, double speed)
{
}
