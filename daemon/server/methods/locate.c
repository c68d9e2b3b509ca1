#include "server/methods/locate.h"

#define PATIENCE_MS 3000

int call_locate(struct call *call)
{
	struct identity *identity = &call->connection->identity;
	struct ingest *ingest = call->service->ingest;
	struct lookups *lookups = &ingest->intake.lookups;

	if (identity->search == SEARCH_OPEN && identity->pid > 0) {
		enum state state = source_state(ingest_view(ingest), SOURCE_POSITION_tasks);

		if ((state == STATE_RUNNING || state == STATE_PENDING) && call->waited_ms < PATIENCE_MS) {
			if (state == STATE_RUNNING && lookups_ask(lookups, identity))
				service_steer(call->service);
			return CALL_WAIT;
		}
		lookups_cancel(lookups, identity);
	}
	if (identity->search == SEARCH_ANSWERED) {
		if (identity->place && identity_has_ended(call->connection->fd))
			free(TAKE(identity->place));
		identity->search = SEARCH_SETTLED;
	}
	call->caller = policy_caller(call->service->policy, identity);
	return 0;
}
