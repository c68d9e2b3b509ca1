/* The kernel's log, in which users choose some of the words, and the texts of AER and of fabric ports. */
#include "fuzz/fuzz.h"
#include "sources/fabric/link.h"
#include "sources/health/aer.h"
#include "sources/health/oom_log.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct oom_log log = { 0 };
	char type[AER_NAME_MAX];

	assert(!isinf(fabric_rate_parse(text, FABRIC_INFINIBAND)));
	(void)fabric_state_parse(text);
	assert(aer_counts_rise(&(struct aer_counts){ 0 }, text, type) == 0);
	for (char *rest = text; rest;)
		oom_log_add(&log, strsep(&rest, "\n"));
	assert(log.count <= OOM_VICTIMS_MAX);
	free(log.victims);
	return 0;
}
