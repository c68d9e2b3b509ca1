#pragma once

#include "common/query/request.h"
#include "recording/recording.h"

int answer_tasks(struct request *request, struct recording *recording);
