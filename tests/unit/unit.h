/* cmocka, after the headers that it expects. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's own comparison narrows to float. */
#define assert_near(actual, expected, tolerance)                                                             \
	do {                                                                                                 \
		double actual_ = (actual), expected_ = (expected);                                           \
		if (!(__builtin_fabs(actual_ - expected_) <= (tolerance)))                                   \
			fail_msg("%s is %.17g, not %.17g", #actual, actual_, expected_);                     \
	} while (0)
