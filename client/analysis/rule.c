#include "analysis/rule.h"

#include <stdarg.h>

#include "base/report.h"

struct finding *findings_add(struct findings *findings, const char *advice, const char *statement, ...)
{
	struct finding *finding;
	va_list arguments;

	findings->list = must(reallocarray(findings->list, findings->count + 1, sizeof(*findings->list)));
	finding = &findings->list[findings->count++];
	*finding = (struct finding){ .time_share = NAN, .coverage = NAN, .advice = advice };
	va_start(arguments, statement);
	vsnprintf(finding->statement, sizeof(finding->statement), statement, arguments);
	va_end(arguments);
	return finding;
}

void finding_set_shortage(struct finding *finding, const char *label, struct statistics load, double limit,
                          const char *brief, ...)
{
	va_list arguments;

	finding->label = label;
	finding->severity = fmin(1, (load.peak - limit) / (1 - limit));
	finding->time_share = load.near;
	finding->coverage = load.coverage;
	va_start(arguments, brief);
	vsnprintf(finding->brief, sizeof(finding->brief), brief, arguments);
	va_end(arguments);
}

bool findings_have_shortage(const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->list[i].label)
			return true;
	return false;
}

void findings_release(struct findings *findings)
{
	free(findings->list);
	*findings = (struct findings){ 0 };
}
