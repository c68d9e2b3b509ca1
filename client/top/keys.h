/* What each key does to the user's choices. */
#pragma once

#include "top/model.h"

/* Returns a signal that the user has confirmed for choices->target, or 0. */
int keys_press(struct choices *choices, const struct model *model, int key);
