/* When a victim's own loss began and ended, which the signals of a noisy machine do not show. */
#pragma once

#include "analysis/episodes.h"
#include "analysis/party.h"

/*
 * Cuts off the ends in which the victim's `column` was low, or moves them outwards, within `room`, while it
 * stays high. Returns whether the episode has changed.
 */
bool edges_fit(struct inquiry *inquiry, const char *column, const struct party *victim, struct window room,
               struct episode *episode);

/* The evidence with low ends cut off its window, and with the onset of this victim's loss. */
struct evidence edges_focus(const struct evidence *evidence, const char *column, const struct party *victim);
