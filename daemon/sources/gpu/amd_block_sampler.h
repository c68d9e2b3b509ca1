/* The source `gpuperf` for AMD. It samples a GPU only while that is under load and a monitor watches. */
#pragma once

#include "sources/sampler.h"

extern const struct sampler amd_block_sampler;
