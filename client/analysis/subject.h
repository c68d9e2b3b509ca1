/* The workload or process that a question names, as the user typed it. */
#pragma once

#include "analysis/evidence.h"

/*
 * Puts the workload's exact name in the question, and the subject in the report. If the caller can see no
 * such subject, the report says that, so that a slip is not taken for an all-clear.
 */
void subject_resolve(struct inquiry *inquiry);
