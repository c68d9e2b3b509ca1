/* A process's use of a GPU, as a row within the table `tasks`. */
#pragma once

#include "sources/gpu/use.h"
#include "sources/output.h"

/* On whole seconds only, and holding for that second: send every GPU user each time. */
void output_task_gpu(struct output *out, const struct task_gpu *use);
