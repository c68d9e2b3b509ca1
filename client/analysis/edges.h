/* When a victim's own loss began and ended, which the signals of a noisy machine do not show. */
#pragma once

#include "analysis/episodes.h"
#include "analysis/evidence.h"

/* Cuts off the ends in which `column` of a finding's victim was low. Returns whether there were any. */
bool edges_trim(struct inquiry *inquiry, const char *column, struct json_object *victim,
                struct episode *episode);
