/* The parts of a report from analysis_explain() in words, for why and top. They hold users' text. */
#pragma once

#include "analysis/party.h"

/* "Nothing held work back from 03:00:00 to 03:01:00." */
struct phrase account_verdict(struct json_object *report);
/* "Not measured: dram, gpu." Empty if all was. */
struct phrase account_blind_spots(struct json_object *report);

/* These take one of its findings. "cpu: 14.2 s lost" */
struct phrase account_title(struct json_object *finding);
/* "03:00:12 to 03:00:41", with the date where the report's is in doubt. */
struct phrase account_span(struct json_object *report, struct json_object *finding);
struct phrase account_victims(struct json_object *finding);
struct phrase account_evidence(struct json_object *finding);
