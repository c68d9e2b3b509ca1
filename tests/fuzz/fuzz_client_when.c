#include "fuzz/fuzz.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/report.h"
#include "base/when.h"
#include "common/typed/quantity.h"
#include "common/typed/quotes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = must(strndup((const char *)data, size));
	struct parse_error error;
	double value;

	if (when_parse_duration(text, &value, &error) == 0)
		assert(isfinite(value) && value >= 0);
	if (quantity_parse_size(text, &value) || quantity_parse_percent(text, &value))
		assert(isfinite(value) && value >= 0);
	if (quotes_are_curly(text))
		assert(!quantity_parse_duration(text, &value));
	if (when_parse(text, 1749976200, &value, &error) == 0)
		assert(strcmp(when_format(value, true).text, "-") != 0);
	return 0;
}
