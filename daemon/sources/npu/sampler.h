#pragma once

#include "sources/sampler.h"

extern const struct sampler npu_sampler;
