/* The postfix language of Intel's metric definitions: "A 7 READ $EuCoresTotalCount UDIV 100 UMUL". */
#pragma once

#include "sources/oa/report.h"

#define OA_EQUATION_WORDS_MAX 1024
#define OA_EQUATION_DEPTH_MAX 64
#define OA_PROBLEM_MAX 320

/* Integers are 128 bits wide, so that the product of a long sum does not overflow. */
struct oa_value {
	enum {
		OA_UNKNOWN, /* it needs something that the reports or the driver do not give */
		OA_INTEGER,
		OA_REAL,
	} type;
	bool underflow; /* a USUB on the way went below 0 and, as in Intel's tools, wrapped to nearly 2^64 */
	union {
		__int128 integer;
		double real;
	};
};

struct oa_equation {
	struct oa_step *steps;
	uint32_t step_count; /* 0 in a zeroed equation, which is the constant `true` */
	/* How the result grows with the time measured: 1 for a count, 0 for a share, a mean or a rate. */
	int32_t degree;
};

/* Finds an earlier counter by its name. Returns its position and sets its degree, or returns -1. */
typedef int oa_counter_lookup(const void *userdata, const char *name, int32_t *ret_degree);

/* `lookup` may be NULL. Returns 0, -ENOMEM, or -EINVAL and what is wrong. */
int oa_equation_compile(const char *text, oa_counter_lookup *lookup, const void *userdata,
                        struct oa_equation *ret, char problem[static OA_PROBLEM_MAX]);
void oa_equation_clear(struct oa_equation *equation);

/* `counters` has the values of those that `lookup` could find. */
struct oa_value oa_equation_evaluate(const struct oa_equation *equation, const struct oa_device *device,
                                     const struct oa_sums *sums, const struct oa_value *counters);

/* Conversions as in C. The unknown stays unknown, which as a double is NAN. */
struct oa_value oa_value_to_integer(struct oa_value value);
struct oa_value oa_value_to_real(struct oa_value value);
double oa_value_double(struct oa_value value);
