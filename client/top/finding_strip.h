/* The findings at the top of the overview. */
#pragma once

#include "top/frame.h"

/* The worst findings, those of the moment shown first. Takes what it needs off the top of the area. */
void finding_strip_draw(const struct frame *frame, struct area *area);
