#include "sources/pmu/formula.h"

#include <ctype.h>
#include <hwmond/cleanup.h>
#include <math.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_."

/* From the loosest to the tightest. All associate to the left. */
static const char *const operators[] = { "+-", "*/", "^" };

struct compiler {
	formula_resolver *resolve;
	void *userdata;
	unsigned depth, step_count;
	uint32_t variables;
	struct formula_step steps[FORMULA_STEPS_MAX];
};

static int compile_level(struct compiler *compiler, const char **text, size_t level);

static int append(struct compiler *compiler, struct formula_step step)
{
	if (compiler->step_count == FORMULA_STEPS_MAX)
		return -E2BIG;
	compiler->steps[compiler->step_count++] = step;
	return 0;
}

static char peek(const char **text)
{
	*text += strspn(*text, " \t");
	return **text;
}

/* Compiles a whole formula, and stops at `end`. */
static int compile_until(struct compiler *compiler, const char **text, char end)
{
	int r;

	if (++compiler->depth > FORMULA_DEPTH_MAX)
		return -E2BIG;
	r = compile_level(compiler, text, 0);
	compiler->depth--;
	return r == 0 && peek(text) != end ? -EINVAL : r;
}

static int compile_name(struct compiler *compiler, const char **text)
{
	struct formula_meaning meaning = { .variable = -1 };
	size_t length = strspn(*text, NAME_CHARACTERS);
	char name[FORMULA_NAME_MAX] = "";
	int r;

	if (length == 0 || length >= sizeof(name))
		return -EINVAL;
	memcpy(name, *text, length);
	*text += length;
	r = compiler->resolve(compiler->userdata, name, &meaning);
	if (r < 0)
		return r;
	if (meaning.text)
		return compile_until(compiler, &meaning.text, '\0');
	if (meaning.variable < 0)
		return append(compiler, (struct formula_step){ 'n', .number = meaning.number });
	if (meaning.variable >= FORMULA_VARIABLES_MAX)
		return -E2BIG;
	compiler->variables |= 1u << meaning.variable;
	return append(compiler, (struct formula_step){ 'v', .variable = meaning.variable });
}

static int compile_operand(struct compiler *compiler, const char **text)
{
	char first = peek(text), *end;
	int r;

	if (isdigit((unsigned char)first)) {
		double number = strtod(*text, &end);

		*text = end;
		return append(compiler, (struct formula_step){ 'n', .number = number });
	}
	if (first != '(')
		return compile_name(compiler, text);
	++*text;
	r = compile_until(compiler, text, ')');
	if (r == 0)
		++*text;
	return r;
}

static int compile_level(struct compiler *compiler, const char **text, size_t level)
{
	int r;

	if (level == ARRAY_SIZE(operators))
		return compile_operand(compiler, text);
	r = compile_level(compiler, text, level + 1);
	while (r == 0 && peek(text) && strchr(operators[level], **text)) {
		char operation = *(*text)++;

		r = compile_level(compiler, text, level + 1);
		if (r == 0)
			r = append(compiler, (struct formula_step){ operation });
	}
	return r;
}

int formula_compile(const char *text, formula_resolver *resolve, void *userdata, struct formula **ret)
{
	struct compiler compiler = { .resolve = resolve, .userdata = userdata };
	int r = compile_until(&compiler, &text, '\0');
	size_t size = compiler.step_count * sizeof(compiler.steps[0]);
	struct formula *formula;

	if (r < 0)
		return r;
	formula = malloc(sizeof(*formula) + size);
	if (!formula)
		return -ENOMEM;
	formula->variables = compiler.variables;
	formula->step_count = compiler.step_count;
	memcpy(formula->steps, compiler.steps, size);
	*ret = formula;
	return 0;
}

static double apply(char operation, double left, double right)
{
	switch (operation) {
	case '+':
		return left + right;
	case '-':
		return left - right;
	case '*':
		return left * right;
	case '/':
		return left / right;
	default:
		return pow(left, right);
	}
}

double formula_evaluate(const struct formula *formula, const double variables[static FORMULA_VARIABLES_MAX])
{
	double stack[FORMULA_STEPS_MAX], top = NAN;
	size_t height = 0;

	for (unsigned i = 0; i < formula->step_count; i++) {
		const struct formula_step *step = &formula->steps[i];

		if (step->operation == 'n' || step->operation == 'v') {
			stack[height++] = top;
			top = step->operation == 'n' ? step->number : variables[step->variable];
		} else if (height > 0) {
			top = apply(step->operation, stack[--height], top);
		}
	}
	return top;
}

int formula_constant(const char *text, formula_resolver *resolve, void *userdata, double *ret)
{
	static const double none[FORMULA_VARIABLES_MAX];
	AUTO_FREE struct formula *formula = NULL;
	int r = formula_compile(text, resolve, userdata, &formula);

	if (r < 0)
		return r;
	if (formula->variables)
		return -EINVAL;
	*ret = formula_evaluate(formula, none);
	return 0;
}
