/* Keeps the model in step with the daemon or the recording. The only part of top that asks for data. */
#pragma once

#include "session/session.h"
#include "top/report_refresh.h"

struct refresh {
	struct session *session;
	struct model model;
	double delay; /* the interval that the user asked for */

	/* What the model holds, so that only changes are fetched. */
	unsigned generation;
	uint64_t subscribed; /* a set of metrics */
	enum view loaded;    /* VIEW_COUNT for none */
	int64_t first, last; /* columns of the graphed metrics */
	int64_t detailed;    /* the column of the other metrics */
	double step;
	bool following;          /* the cache takes samples */
	char *asked[TASK_LISTS]; /* method and parameters */
	size_t interfaces;       /* series, when the topology was fetched */
	double tasks_time, status_time;
	struct report_refresh report;
};

/* Makes first contact. `placed` says that --at set the clock of a recording. Returns 0 or a negative errno,
 * as the session does. */
int refresh_start(struct refresh *refresh, struct choices *choices, bool placed);
void refresh_release(struct refresh *refresh);

/* Takes the samples that have arrived. True if there is something new to draw. */
bool refresh_receive(struct refresh *refresh, const struct choices *choices);
/* Seconds of silence after which to call refresh_give_up(). That holds until the next sample. */
double refresh_patience(const struct refresh *refresh);
void refresh_give_up(struct refresh *refresh);
/* Fetches what the choices need and the model lacks, and keeps choices->time within what exists. */
void refresh_update(struct refresh *refresh, struct choices *choices, int width, int height);
