/* A client's bytes, on the main socket as admin or on the capped one as public. */
#include "fuzz/fuzz.h"
#include "fuzz/server_rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rig rig;
	struct series *series;

	rig_start(&rig, size % 4 == 0);
	series = store_series(rig.service->store, store_family(rig.service->store, "cpu_busy_ratio"), "0", 2);
	series->gap_reason = &rig.ingest->own_cost.gap_reason;
	series_add(series, 1, 3, 0.5, 1000);
	rig.ingest->links[0].ever_attached = true;
	rig_close_tick(&rig);
	rig_converse(&rig, data, size);
	server_free(rig.server);
	return 0;
}
