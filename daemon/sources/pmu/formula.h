/* Arithmetic from the event tables: numbers, names, + - * / ^ and parentheses. */
#pragma once

#include <stdint.h>

#define FORMULA_VARIABLES_MAX 16
#define FORMULA_STEPS_MAX 128
#define FORMULA_DEPTH_MAX 24 /* of parentheses and of names that stand for formulas */
#define FORMULA_NAME_MAX 48

/* What a name means: another formula, else a variable, else a number. */
struct formula_meaning {
	const char *text;
	int variable; /* -1 for none */
	double number;
};

/* Returns 0, or a negative errno that ends the compilation. *ret arrives set to the number 0. */
typedef int formula_resolver(void *userdata, const char *name, struct formula_meaning *ret);

struct formula_step {
	char operation; /* an operator, 'n' for a number or 'v' for a variable */
	uint8_t variable;
	double number;
};

/* In postfix order. One allocation: release it with free(). */
struct formula {
	uint32_t variables; /* a bit for each that it reads */
	unsigned step_count;
	struct formula_step steps[];
};

/* -EINVAL: malformed. -E2BIG: too long or too deep. Otherwise the resolver's error. */
int formula_compile(const char *text, formula_resolver *resolve, void *userdata, struct formula **ret);

double formula_evaluate(const struct formula *formula, const double variables[static FORMULA_VARIABLES_MAX]);

/* Compiles and evaluates a formula that must not read a variable. */
int formula_constant(const char *text, formula_resolver *resolve, void *userdata, double *ret);
