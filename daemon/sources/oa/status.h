/* What `status` and `topology` say about the GPUs' OA units. */
#pragma once

#include "sources/oa/gpu.h"

void oa_status_publish(struct output *out, struct oa_gpu *const *gpus, size_t count);
void oa_topology_publish(struct output *out, struct oa_gpu *const *gpus, size_t count);
