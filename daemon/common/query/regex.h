/*
 * Regular expressions for label values, in the syntax of Prometheus (RE2), anchored at both ends. They come
 * from clients, and regcomp(3) can take minutes and gigabytes for twenty bytes. Here a program has a fixed
 * size, and matching takes at most that many steps for each character.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct regex;

/* Returns 0, -ENOMEM, or -EINVAL with the cause. The caller free()s *ret. */
int regex_compile(const char *text, struct regex **ret, const char **ret_problem);

/* Adds the steps that it took to *steps. */
bool regex_matches(const struct regex *regex, const char *text, uint64_t *steps);
