/* "What is this machine waiting for?" */
#pragma once

#include "top/frame.h"

#define BOTTLENECKS_MAX 8

struct bottleneck {
	const char *resource;
	char evidence[96];
	double severity; /* 0 at the threshold, 1 when saturated */
};

/* The resources that are near their limit, the worst first. Returns how many. */
int verdict_find(const struct frame *frame, struct bottleneck ret[static BOTTLENECKS_MAX]);
void verdict_draw(const struct frame *frame, struct area line);
