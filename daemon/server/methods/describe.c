#include "common/query/describe.h"
#include "server/methods/reader.h"

static int run_describe(struct call *call)
{
	struct store_reader reader = store_reader_of(call->service, call->caller.tier, 0);

	return call->service->ingest->ready ? describe_answer(call->request, &reader.query) : CALL_WAIT;
}

const struct method method_describe = { "describe", RIGHT_READ, run_describe, describe_params };
