/* Finds the valid word that a mistyped one was meant to be. */
#pragma once

/* Start with { .word = mistyped }, offer every valid word, then read `best`. Letter case is ignored. */
struct nearest {
	const char *word;
	const char *best;
	unsigned distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);
