/* The metrics that one source writes although another declares them. */
#pragma once

#include "model/source.h"

/* NULL if no source declares it. */
const struct metric *borrowed_metric(const char *name);

/* The metrics that a source may write: its own, and then those that it borrows. NULL past the end. */
const struct metric *written_metric(const struct source *source, size_t index);
