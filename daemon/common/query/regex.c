/* Thompson's construction, and a simulation that follows all its paths at once. */
#include "common/query/regex.h"

#include <hwmond/cleanup.h>
#include <hwmond/utf8.h>
#include <stddef.h>
#include <string.h>

#define PROGRAM_MAX 512
#define NESTING_MAX 32
#define UNBOUNDED (-1)
#define CODE_MAX 0x10ffff

enum operation {
	OP_CHARACTER,
	OP_FORK, /* go on both here and at `offset` */
	OP_JUMP,
	OP_AT_START,
	OP_AT_END,
};

struct characters {
	uint64_t ascii[2];
	uint32_t first, last; /* one range beyond ASCII; none if `last` is 0 */
	bool negated;
};

/* Offsets are relative, so a piece of a program can be moved and copied. */
struct instruction {
	enum operation operation;
	int offset;
	struct characters characters;
};

struct regex {
	int size; /* to get past the last instruction is to match */
	struct instruction program[];
};

struct compiler {
	const char *at, *problem;
	bool any_case;
	int size;
	struct instruction program[PROGRAM_MAX];
};

static bool refuse(struct compiler *compiler, const char *problem)
{
	compiler->problem = problem;
	return false;
}

static bool take(struct compiler *compiler, const char *token)
{
	if (strncmp(compiler->at, token, strlen(token)) != 0)
		return false;
	compiler->at += strlen(token);
	return true;
}

/* A malformed byte is one character. */
static uint32_t next_character(const char **text)
{
	uint32_t code = 0xfffd;

	*text += utf8_decode(*text, strnlen(*text, 4), &code) ?: 1;
	return code;
}

static bool insert(struct compiler *compiler, int at, struct instruction instruction)
{
	if (compiler->size == PROGRAM_MAX)
		return refuse(compiler, "it is too large once its repetitions are written out");
	memmove(compiler->program + at + 1, compiler->program + at,
	        (compiler->size++ - at) * sizeof(instruction));
	compiler->program[at] = instruction;
	return true;
}

static bool append(struct compiler *compiler, struct instruction instruction)
{
	return insert(compiler, compiler->size, instruction);
}

static bool add_range(struct compiler *compiler, struct characters *set, uint32_t first, uint32_t last)
{
	for (uint32_t code = first; code <= last && code < 0x80; code++) {
		set->ascii[code / 64] |= UINT64_C(1) << code % 64;
		if (compiler->any_case && (code | 0x20) >= 'a' && (code | 0x20) <= 'z')
			set->ascii[1] |= UINT64_C(1) << (code ^ 0x20) % 64;
	}
	if (last < 0x80 || set->last == CODE_MAX)
		return true;
	if (set->last && last != CODE_MAX)
		return refuse(compiler, "[...] can hold one character or range beyond ASCII; use |");
	set->first = first;
	set->last = last;
	return true;
}

/* Takes \d, [:digit:] and the like. */
static bool take_class(struct compiler *compiler, struct characters *set, bool bracketed)
{
	static const struct {
		const char *escape, *opposite, *name, *ranges;
	} classes[] = {
		{ "\\d", "\\D", "[:digit:]", "09" },      { "\\s", "\\S", "[:space:]", "\t\r  " },
		{ "\\w", "\\W", "[:word:]", "09AZ__az" }, { NULL, NULL, "[:alpha:]", "AZaz" },
		{ NULL, NULL, "[:alnum:]", "09AZaz" },    { NULL, NULL, "[:lower:]", "az" },
		{ NULL, NULL, "[:xdigit:]", "09AFaf" },   { NULL, NULL, "[:upper:]", "AZ" },
		{ NULL, NULL, "[:punct:]", "!/:@[`{~" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		bool opposite = classes[i].opposite && take(compiler, classes[i].opposite);
		struct characters class = { 0 };

		if (!opposite && !(classes[i].escape && take(compiler, classes[i].escape)) &&
		    !(bracketed && take(compiler, classes[i].name)))
			continue;
		for (const char *range = classes[i].ranges; *range; range += 2)
			add_range(compiler, &class, range[0], range[1]);
		for (int half = 0; half < 2; half++)
			set->ascii[half] |= opposite ? ~class.ascii[half] : class.ascii[half];
		return !opposite || add_range(compiler, set, 0x80, CODE_MAX);
	}
	return false;
}

static bool take_literal(struct compiler *compiler, uint32_t *ret)
{
	bool escaped = take(compiler, "\\");

	if (!*compiler->at)
		return refuse(compiler, escaped ? "it ends in a backslash" : "a [ is not closed");
	*ret = next_character(&compiler->at);
	if (escaped && ((*ret >= '0' && *ret <= '9') || ((*ret | 0x20) >= 'a' && (*ret | 0x20) <= 'z')))
		return refuse(compiler, "a backslash can only precede punctuation, d, s, w, D, S or W");
	return true;
}

static bool take_brackets(struct compiler *compiler, struct characters *set)
{
	set->negated = take(compiler, "^");
	do {
		uint32_t first, last;

		if (take_class(compiler, set, true))
			continue;
		if (take(compiler, "[:"))
			return refuse(compiler, "it names an unknown class of characters");
		if (!take_literal(compiler, &first))
			return false;
		last = first;
		if (strncmp(compiler->at, "-]", 2) != 0 && take(compiler, "-") &&
		    !take_literal(compiler, &last))
			return false;
		if (last < first)
			return refuse(compiler, "a range runs backwards");
		if (!add_range(compiler, set, first, last))
			return false;
	} while (!take(compiler, "]"));
	return true;
}

static bool take_alternatives(struct compiler *compiler, int depth);

static bool take_group(struct compiler *compiler, int depth)
{
	bool any_case = compiler->any_case;

	if (take(compiler, "?i:"))
		compiler->any_case = true;
	else if (!take(compiler, "?:") && take(compiler, "?"))
		return refuse(compiler, "after (? can come only :, i: or i)");
	if (depth == NESTING_MAX)
		return refuse(compiler, "its groups are nested too deeply");
	if (!take_alternatives(compiler, depth + 1))
		return false;
	compiler->any_case = any_case;
	return take(compiler, ")") || refuse(compiler, "a ( is not closed");
}

static bool take_atom(struct compiler *compiler, int depth)
{
	struct instruction one = { OP_CHARACTER };
	uint32_t code;

	if (strchr("*+?", *compiler->at))
		return refuse(compiler, "there is nothing to repeat; \".*\" stands for any text");
	if (take(compiler, "("))
		return take_group(compiler, depth);
	if (take(compiler, "^"))
		one.operation = OP_AT_START;
	else if (take(compiler, "$"))
		one.operation = OP_AT_END;
	else if (take(compiler, "."))
		one.characters.negated = true;
	else if (take(compiler, "["))
		take_brackets(compiler, &one.characters);
	else if (!take_class(compiler, &one.characters, false) && take_literal(compiler, &code))
		add_range(compiler, &one.characters, code, code);
	return !compiler->problem && append(compiler, one);
}

/* Any count above the size of a program is as impossible as the next. */
static bool read_count(const char **at, int *ret)
{
	const char *start = *at;

	for (*ret = 0; **at >= '0' && **at <= '9'; ++*at)
		*ret = *ret > PROGRAM_MAX ? *ret : *ret * 10 + (**at - '0');
	return *at > start;
}

/* A brace that starts no {2}, {2,} or {2,5} stands for itself. */
static bool take_repetition(struct compiler *compiler, int *least, int *most)
{
	const char *at = compiler->at;

	if (*at && strchr("*+?", *at)) {
		*least = *at == '+';
		*most = *at == '?' ? 1 : UNBOUNDED;
	} else {
		if (*at++ != '{' || !read_count(&at, least))
			return false;
		*most = *least;
		if (*at == ',' && (at++, !read_count(&at, most)))
			*most = UNBOUNDED;
		if (*at != '}')
			return false;
	}
	compiler->at = at + 1;
	/* Whether it is greedy makes no difference to whether it matches. */
	take(compiler, "?");
	return true;
}

/* Repeats the instructions from `start` on. */
static bool repeat(struct compiler *compiler, int start, int least, int most)
{
	int size = compiler->size - start, copies = most != UNBOUNDED ? most : least ?: 1;

	if (most != UNBOUNDED && most < least)
		return refuse(compiler, "a repetition's counts run backwards");
	if (copies == 0)
		compiler->size = start;
	for (int i = 0; i < (copies - 1) * size; i++)
		if (!append(compiler, compiler->program[start + i]))
			return false;
	if (most == UNBOUNDED && !append(compiler, (struct instruction){ OP_FORK, -size }))
		return false;
	for (int copy = copies - 1; copy >= least; copy--) {
		int at = start + copy * size;

		if (!insert(compiler, at, (struct instruction){ OP_FORK, compiler->size - at + 1 }))
			return false;
	}
	return true;
}

static bool take_sequence(struct compiler *compiler, int depth)
{
	while (!strchr("|)", *compiler->at)) {
		int start = compiler->size, least, most;

		if (take(compiler, "(?i)"))
			compiler->any_case = true;
		else if (!take_atom(compiler, depth) ||
		         (take_repetition(compiler, &least, &most) && !repeat(compiler, start, least, most)))
			return false;
	}
	return true;
}

static bool take_alternatives(struct compiler *compiler, int depth)
{
	int start = compiler->size;

	if (!take_sequence(compiler, depth))
		return false;
	while (take(compiler, "|")) {
		int jump = compiler->size + 1;

		if (!insert(compiler, start, (struct instruction){ OP_FORK, jump + 1 - start }) ||
		    !append(compiler, (struct instruction){ OP_JUMP }) || !take_sequence(compiler, depth))
			return false;
		compiler->program[jump].offset = compiler->size - jump;
	}
	return true;
}

int regex_compile(const char *text, struct regex **ret, const char **ret_problem)
{
	struct compiler compiler = { text };
	size_t bytes;

	if (take_alternatives(&compiler, 0) && *compiler.at)
		refuse(&compiler, "a ) has no (");
	if (compiler.problem) {
		*ret_problem = compiler.problem;
		return -EINVAL;
	}
	bytes = compiler.size * sizeof(*compiler.program);
	*ret = malloc(sizeof(**ret) + bytes);
	if (!*ret)
		return -ENOMEM;
	(*ret)->size = compiler.size;
	memcpy((*ret)->program, compiler.program, bytes);
	return 0;
}

/* The instructions that some path has reached. */
struct paths {
	uint64_t seen[PROGRAM_MAX / 64 + 1];
	int count;
	uint16_t at[PROGRAM_MAX + 1];
};

static void paths_clear(struct paths *paths)
{
	memset(paths->seen, 0, sizeof(paths->seen));
	paths->count = 0;
}

static bool paths_have(const struct paths *paths, int at)
{
	return paths->seen[at / 64] >> at % 64 & 1;
}

static void paths_add(struct paths *paths, int at)
{
	if (!paths_have(paths, at))
		paths->at[paths->count++] = (uint16_t)at;
	paths->seen[at / 64] |= UINT64_C(1) << at % 64;
}

static bool contains(const struct characters *set, uint32_t code)
{
	return set->negated != (code < 0x80 ? set->ascii[code / 64] >> code % 64 & 1
	                                    : code >= set->first && code <= set->last);
}

bool regex_matches(const struct regex *regex, const char *text, uint64_t *steps)
{
	struct paths both[2], *now = both, *next = both + 1;

	paths_clear(now);
	paths_add(now, 0);
	for (bool at_start = true; now->count > 0; at_start = false) {
		uint32_t code = *text ? next_character(&text) : 0;

		paths_clear(next);
		for (int i = 0; i < now->count; i++) {
			int at = now->at[i];
			const struct instruction *instruction = &regex->program[at];

			if (at == regex->size)
				continue;
			if (instruction->operation == OP_CHARACTER &&
			    contains(&instruction->characters, code))
				paths_add(next, at + 1);
			if (instruction->operation == OP_FORK || instruction->operation == OP_JUMP)
				paths_add(now, at + instruction->offset);
			if (instruction->operation == OP_FORK ||
			    (instruction->operation == OP_AT_START && at_start) ||
			    (instruction->operation == OP_AT_END && !code))
				paths_add(now, at + 1);
		}
		*steps += now->count;
		if (!code)
			return paths_have(now, regex->size);
		now = next;
		next = both + (now == both);
	}
	return false;
}
