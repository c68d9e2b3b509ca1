#pragma once

#include "common/query/request.h"
#include "recording/recording.h"

/* Answers `events` with one recorded page at a time. Returns 0 or request_fail(). */
int recorded_events_answer(struct request *request, struct recording *recording);
