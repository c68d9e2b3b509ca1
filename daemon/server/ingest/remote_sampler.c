#include "server/ingest/remote_sampler.h"

#include <string.h>

void remote_sampler_retire_unused(struct remote_sampler *sampler, struct store *store)
{
	FOREACH_SERIES(series, store)
		if (series->gap_reason == &sampler->gap_reason && series->users == 0)
			series->gap_reason = NULL;
}

void remote_sampler_close(struct remote_sampler *sampler, struct intake *intake)
{
	sampler->phase = PHASE_CLOSED;
	sampler->tick.length_ms = 0;
	memset(sampler->left_out, 0, sizeof(sampler->left_out));
	for (size_t id = 0; id < sampler->series_capacity; id++)
		if (sampler->series[id])
			TAKE(sampler->series[id])->users--;
	map_clear(&sampler->refused, NULL);
	table_writer_withdraw(&sampler->writer, intake->store, true);
	if (sampler->state == STATE_ABSENT || sampler->state == STATE_UNSUPPORTED ||
	    remote_sampler_is_off(sampler, intake->settings)) {
		remote_sampler_retire_unused(sampler, intake->store);
		intake->retirements++;
	}
}

void remote_sampler_destroy(struct remote_sampler *sampler)
{
	free(sampler->series);
	map_clear(&sampler->refused, NULL);
	free(sampler->topology_text);
	json_object_put(sampler->topology);
}
