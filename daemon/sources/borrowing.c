#include "sources/borrowing.h"

#include <hwmond/cleanup.h>
#include <string.h>

#define SOURCE(name) extern const struct source source_##name;
#define ROLE(name)
#include "sources/list.h"

static const struct source *const lenders[] = {
#define SOURCE(name) &source_##name,
#define ROLE(name)
#include "sources/list.h"
};

const struct metric *borrowed_metric(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(lenders); i++)
		for (size_t m = 0; m < lenders[i]->metric_count; m++)
			if (strcmp(lenders[i]->metrics[m].name, name) == 0)
				return &lenders[i]->metrics[m];
	return NULL;
}

const struct metric *written_metric(const struct source *source, size_t index)
{
	if (index < source->metric_count)
		return &source->metrics[index];
	index -= source->metric_count;
	for (const char *const *name = source->borrowed; name && *name; name++)
		if (index-- == 0)
			return borrowed_metric(*name);
	return NULL;
}
