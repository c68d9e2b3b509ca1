#include "common/query/history.h"
#include "server/methods/reader.h"

static int run_history(struct call *call)
{
	struct store_reader reader = store_reader_of(call->service, call->caller.tier, 0);

	return call->service->ingest->ready ? history_answer(call->request, &reader.query) : CALL_WAIT;
}

const struct method method_history = { "history", RIGHT_READ, run_history, history_params };
