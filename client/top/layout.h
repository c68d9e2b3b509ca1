/* The header, the bottleneck line and the footer around each view. */
#pragma once

#include "top/frame.h"

void layout_draw(struct canvas *canvas, const struct model *model, struct choices *choices);
const char *view_name(enum view view);
