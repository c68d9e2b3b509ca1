#include "sources/oa/equation.h"
#include "base/array.h"
#include "base/file.h"

#include <math.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define INTEGER_LIMIT 0x1p126
#define DEGREE_LIMIT 1000

enum opcode {
	PUSH_CONSTANT,
	PUSH_REAL,
	PUSH_FIELD,
	PUSH_VARIABLE,
	PUSH_COUNTER,
	/* The rest take two operands. */
	OP_UADD,
	OP_USUB,
	OP_UMUL,
	OP_UDIV,
	OP_UMIN,
	OP_FADD,
	OP_FSUB,
	OP_FMUL,
	OP_FDIV,
	OP_FMAX,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_AND,
	OP_OR,
	OP_LOGICAL_AND,
	OP_EQUAL,
	OP_UGT,
	OP_UGTE,
	OP_ULT,
	OP_ULTE,
	OPCODE_COUNT,
};

static const char *const operators[OPCODE_COUNT] = {
	[OP_UADD] = "UADD",     [OP_USUB] = "USUB",      [OP_UMUL] = "UMUL", [OP_UDIV] = "UDIV",
	[OP_UMIN] = "UMIN",     [OP_FADD] = "FADD",      [OP_FSUB] = "FSUB", [OP_FMUL] = "FMUL",
	[OP_FDIV] = "FDIV",     [OP_FMAX] = "FMAX",      [OP_AND] = "AND",   [OP_OR] = "OR",
	[OP_SHIFT_LEFT] = "<<", [OP_SHIFT_RIGHT] = ">>", [OP_EQUAL] = "==",  [OP_LOGICAL_AND] = "&&",
	[OP_UGT] = "UGT",       [OP_UGTE] = "UGTE",      [OP_ULT] = "ULT",   [OP_ULTE] = "ULTE",
};

static const struct bank {
	const char *name;
	unsigned first, count;
} banks[] = {
	{ "A", OA_FIELD_A, 45 },          { "B", OA_FIELD_B, 8 },
	{ "C", OA_FIELD_C, 8 },           { "PEC", OA_FIELD_PEC, 64 },
	{ "GPU_TIME", OA_FIELD_TIME, 1 }, { "GPU_CLOCK", OA_FIELD_CLOCK, 1 },
	{ "PERFCNT", OA_FIELD_COUNT, 2 }, /* registers that only a query reads: no report has them */
};

struct oa_step {
	enum opcode opcode;
	union {
		uint64_t number; /* a constant, or the position of a field or a counter */
		double real;
		struct oa_variable variable;
	};
};

struct compiler {
	oa_counter_lookup *lookup;
	const void *userdata;
	char *rest; /* strtok_r's */
	char *problem;
	int32_t degrees[OA_EQUATION_DEPTH_MAX];
	size_t depth;
};

#define refuse(compiler, ...) (snprintf((compiler)->problem, OA_PROBLEM_MAX, __VA_ARGS__), -EINVAL)

static int push_degree(struct compiler *compiler, int32_t degree)
{
	if (compiler->depth == OA_EQUATION_DEPTH_MAX)
		return refuse(compiler, "more than %d operands are waiting", OA_EQUATION_DEPTH_MAX);
	if (abs(degree) > DEGREE_LIMIT)
		return refuse(compiler, "it multiplies too many counters");
	compiler->degrees[compiler->depth++] = degree;
	return 0;
}

static int32_t combine_degrees(enum opcode opcode, int32_t left, int32_t right)
{
	if (opcode == OP_UMUL || opcode == OP_FMUL)
		return left + right;
	if (opcode == OP_UDIV || opcode == OP_FDIV)
		return left - right;
	if (opcode >= OP_LOGICAL_AND)
		return 0;
	return left > right ? left : right;
}

static int compile_operator(struct compiler *compiler, enum opcode opcode, struct oa_step *ret)
{
	const int32_t *operands;

	if (compiler->depth < 2)
		return refuse(compiler, "%s lacks an operand", operators[opcode]);
	compiler->depth -= 2;
	operands = &compiler->degrees[compiler->depth];
	ret->opcode = opcode;
	return push_degree(compiler, combine_degrees(opcode, operands[0], operands[1]));
}

static int compile_read(struct compiler *compiler, const struct bank *bank, struct oa_step *ret)
{
	const char *index = strtok_r(NULL, BLANKS, &compiler->rest);
	const char *verb = index ? strtok_r(NULL, BLANKS, &compiler->rest) : NULL;
	uint64_t number;

	if (!verb || strcmp(verb, "READ") != 0 || parse_u64(index, &number) < 0)
		return refuse(compiler, "%s is not followed by a number and READ", bank->name);
	if (number >= bank->count)
		return refuse(compiler, "there is no raw counter %s %s", bank->name, index);
	*ret = (struct oa_step){ PUSH_FIELD, .number = bank->first + number };
	return push_degree(compiler, 1);
}

static int compile_name(struct compiler *compiler, const char *name, struct oa_step *ret)
{
	int32_t degree = 0;
	int position;

	if (oa_variable_find(name, &ret->variable)) {
		ret->opcode = PUSH_VARIABLE;
		return push_degree(compiler, 0);
	}
	position = compiler->lookup ? compiler->lookup(compiler->userdata, name, &degree) : -1;
	if (position < 0)
		return refuse(compiler, "$%.80s is neither a device variable nor an earlier counter", name);
	*ret = (struct oa_step){ PUSH_COUNTER, .number = (uint64_t)position };
	return push_degree(compiler, degree);
}

static int compile_constant(struct compiler *compiler, const char *word, struct oa_step *ret)
{
	char *end;

	*ret = (struct oa_step){ PUSH_CONSTANT, .number = strcmp(word, "true") == 0 };
	if (ret->number || strcmp(word, "false") == 0 || parse_u64(word, &ret->number) == 0)
		return push_degree(compiler, 0);

	*ret = (struct oa_step){ PUSH_REAL, .real = strtod(word, &end) };
	if (*end || !strchr(word, '.') || !isfinite(ret->real))
		return refuse(compiler, "unknown word \"%.80s\"", word);
	return push_degree(compiler, 0);
}

static int compile_word(struct compiler *compiler, const char *word, struct oa_step *ret)
{
	if (word[0] == '$')
		return compile_name(compiler, word + 1, ret);
	for (size_t i = 0; i < ARRAY_SIZE(banks); i++)
		if (strcmp(word, banks[i].name) == 0)
			return compile_read(compiler, &banks[i], ret);
	for (enum opcode opcode = OP_UADD; opcode < OPCODE_COUNT; opcode++)
		if (strcmp(word, operators[opcode]) == 0)
			return compile_operator(compiler, opcode, ret);
	return compile_constant(compiler, word, ret);
}

int oa_equation_compile(const char *text, oa_counter_lookup *lookup, const void *userdata,
                        struct oa_equation *ret, char problem[static OA_PROBLEM_MAX])
{
	struct compiler compiler = { .lookup = lookup, .userdata = userdata, .problem = problem };
	AUTO_FREE char *words = strdup(text);
	AUTO_FREE struct oa_step *steps = NULL;
	size_t count = 0, capacity = 0;

	if (!words)
		return -ENOMEM;
	for (char *word = strtok_r(words, BLANKS, &compiler.rest); word;
	     word = strtok_r(NULL, BLANKS, &compiler.rest)) {
		int r;

		if (count == OA_EQUATION_WORDS_MAX)
			return refuse(&compiler, "it has more than %d words", OA_EQUATION_WORDS_MAX);
		r = ARRAY_RESERVE(steps, capacity, count + 1);
		if (r == 0)
			r = compile_word(&compiler, word, &steps[count++]);
		if (r < 0)
			return r;
	}
	if (compiler.depth != 1)
		return refuse(&compiler, "it leaves %zu values, not one", compiler.depth);
	*ret = (struct oa_equation){ TAKE(steps), (uint32_t)count, compiler.degrees[0] };
	return 0;
}

void oa_equation_clear(struct oa_equation *equation)
{
	free(equation->steps);
	*equation = (struct oa_equation){ 0 };
}

static const struct oa_value unknown = { .type = OA_UNKNOWN };

static struct oa_value integer(__int128 number)
{
	const __int128 limit = (__int128)INTEGER_LIMIT;

	return number > -limit && number < limit ? (struct oa_value){ OA_INTEGER, .integer = number }
	                                         : unknown;
}

static struct oa_value real(double number)
{
	return isfinite(number) ? (struct oa_value){ OA_REAL, .real = number } : unknown;
}

double oa_value_double(struct oa_value value)
{
	return value.type == OA_REAL ? value.real : value.type == OA_INTEGER ? (double)value.integer : NAN;
}

struct oa_value oa_value_to_real(struct oa_value value)
{
	struct oa_value result = real(oa_value_double(value));

	result.underflow = value.underflow;
	return result;
}

struct oa_value oa_value_to_integer(struct oa_value value)
{
	struct oa_value result;

	if (value.type != OA_REAL)
		return value;
	result = fabs(value.real) < INTEGER_LIMIT ? integer((__int128)value.real) : unknown;
	result.underflow = value.underflow;
	return result;
}

/* As in the C that Mesa and IGT generate: two integers combine as integers, anything else as doubles. */
static struct oa_value arithmetic(char sign, struct oa_value left, struct oa_value right)
{
	double a, b;
	__int128 product;

	if (left.type == OA_INTEGER && right.type == OA_INTEGER) {
		if (sign == '*')
			return __builtin_mul_overflow(left.integer, right.integer, &product)
			               ? unknown
			               : integer(product);
		return integer(sign == '+' ? left.integer + right.integer : left.integer - right.integer);
	}
	a = oa_value_double(left);
	b = oa_value_double(right);
	return real(sign == '*' ? a * b : sign == '+' ? a + b : a - b);
}

static struct oa_value apply_to_integers(enum opcode opcode, __int128 a, __int128 b)
{
	switch (opcode) {
	case OP_UDIV:
		return integer(b ? a / b : 0);
	case OP_UMIN:
		return integer(a < b ? a : b);
	case OP_SHIFT_LEFT:
		return integer(b >= 0 && b < 64 ? (uint64_t)a << (unsigned)b : 0);
	case OP_SHIFT_RIGHT:
		return integer(b >= 0 && b < 64 ? (uint64_t)a >> (unsigned)b : 0);
	case OP_AND:
		return integer(a & b);
	case OP_OR:
		return integer(a | b);
	case OP_LOGICAL_AND:
		return integer(a && b);
	case OP_EQUAL:
		return integer(a == b);
	case OP_UGT:
		return integer(a > b);
	case OP_UGTE:
		return integer(a >= b);
	case OP_ULT:
		return integer(a < b);
	case OP_ULTE:
		return integer(a <= b);
	default:
		return unknown;
	}
}

static struct oa_value calculate(enum opcode opcode, struct oa_value left, struct oa_value right)
{
	if (left.type == OA_UNKNOWN || right.type == OA_UNKNOWN)
		return unknown;

	switch (opcode) {
	case OP_UADD:
	case OP_USUB:
	case OP_UMUL:
		return oa_value_to_integer(arithmetic("+-*"[opcode - OP_UADD], left, right));
	case OP_FADD:
	case OP_FSUB:
	case OP_FMUL:
		return oa_value_to_real(arithmetic("+-*"[opcode - OP_FADD], left, right));
	case OP_FDIV:
		return real(oa_value_double(right) != 0 ? oa_value_double(left) / oa_value_double(right) : 0);
	case OP_FMAX:
		return real(fmax(oa_value_double(left), oa_value_double(right)));
	default:
		left = oa_value_to_integer(left);
		right = oa_value_to_integer(right);
		if (left.type == OA_UNKNOWN || right.type == OA_UNKNOWN)
			return unknown;
		return apply_to_integers(opcode, left.integer, right.integer);
	}
}

static struct oa_value apply(enum opcode opcode, struct oa_value left, struct oa_value right)
{
	struct oa_value result = calculate(opcode, left, right);
	bool integral = result.type == OA_INTEGER;

	result.underflow = left.underflow || right.underflow || (integral && result.integer < 0);
	if (integral && result.underflow)
		result.integer = (uint64_t)result.integer;
	return result;
}

static struct oa_value operand(const struct oa_step *step, const struct oa_device *device,
                               const struct oa_sums *sums, const struct oa_value *counters)
{
	uint64_t number;

	switch (step->opcode) {
	case PUSH_REAL:
		return real(step->real);
	case PUSH_FIELD:
		if (!oa_format_has_field(oa_chip_format(device->chip), (unsigned)step->number))
			return unknown;
		return integer(sums->fields[step->number]);
	case PUSH_VARIABLE:
		return oa_variable_value(step->variable, device, &number) ? integer(number) : unknown;
	case PUSH_COUNTER:
		return counters[step->number];
	default:
		return integer(step->number);
	}
}

struct oa_value oa_equation_evaluate(const struct oa_equation *equation, const struct oa_device *device,
                                     const struct oa_sums *sums, const struct oa_value *counters)
{
	struct oa_value stack[OA_EQUATION_DEPTH_MAX];
	size_t depth = 0;

	stack[0] = integer(1);
	for (size_t i = 0; i < equation->step_count; i++) {
		const struct oa_step *step = &equation->steps[i];

		if (step->opcode < OP_UADD) {
			stack[depth++] = operand(step, device, sums, counters);
		} else if (depth >= 2) {
			depth--;
			stack[depth - 1] = apply(step->opcode, stack[depth - 1], stack[depth]);
		}
	}
	return stack[0];
}
