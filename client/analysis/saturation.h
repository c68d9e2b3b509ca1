/* For the rules about something that all share, where the kernel does not say who waited for it. */
#pragma once

#include "analysis/finding.h"

struct saturation {
	struct instance instance;
	double load, traffic; /* means; traffic is NAN where the resource has none */
};

typedef void saturation_visitor(const struct evidence *evidence, const struct saturation *saturation,
                                struct findings *findings);

/* Visits each instance that was at its limit for most of the evidence's window. */
void saturation_visit(const struct evidence *evidence, enum resource_id id, saturation_visitor *visit,
                      struct findings *findings);

void saturation_cite(struct finding *finding, const struct saturation *saturation);

/*
 * Adds as victims those that used a CPU, each with `share` of its CPU time, as an estimate. `culprit`, if
 * given, is left out unless there is nobody else.
 */
void saturation_slow_all(struct finding *finding, const struct evidence *evidence, double share,
                         const struct party *culprit);

/* Whether the question is about the machine, or about something that used a CPU. */
bool saturation_concerns(const struct evidence *evidence);
