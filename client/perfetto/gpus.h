/* The tracks of GPUs: one for each GPU's context switches, and one for each queue's jobs. */
#pragma once

#include "perfetto/perfetto.h"

struct perfetto_gpus;

/* It counts what it writes in `tally`. */
struct perfetto_gpus *perfetto_gpus_new(struct perfetto *trace, struct perfetto_tally *tally);
void perfetto_gpus_free(struct perfetto_gpus *gpus);

/* Marks a job's submission on that CPU's track, with an arrow to its start. */
void perfetto_gpus_submit(struct perfetto_gpus *gpus, struct json_object *event, int64_t ns, int cpu_track);

/* Takes any other event, and passes over those that are not a GPU's. */
void perfetto_gpus_add(struct perfetto_gpus *gpus, const char *type, struct json_object *event, int64_t ns);

/* Ends the slices that are still open. */
void perfetto_gpus_finish(struct perfetto_gpus *gpus, int64_t ns);
