/* NVIDIA GPUs under the names, labels and units of dcgm-exporter 4.8.2. */
#pragma once

#include "prometheus/exposition.h"

void dcgm_write(FILE *out, const struct exposition_input *input, struct json_object *topology);
