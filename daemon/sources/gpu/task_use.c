#include "sources/gpu/task_use.h"

#include "common/tables/tasks.h"

#include <math.h>

_Static_assert(GPU_USE_RENDER + ENGINE_CLASS_COUNT == GPU_USE_COMPUTE + 1, "each engine class has a column");

void output_task_gpu(struct output *out, const struct task_gpu *use)
{
	union field row[GPU_USE_COLUMN_COUNT] = {
		[GPU_USE_PID] = { use->pid },
		[GPU_USE_START] = { (double)use->start_ticks },
		[GPU_USE_GPU] = { .text = use->gpu },
		[GPU_USE_MEMORY] = { use->memory_bytes },
		[GPU_USE_INSTANCE] = { .text = use->instance[0] ? use->instance : NULL },
		[GPU_USE_JOBS] = { use->has_jobs ? use->jobs_per_second : NAN },
		[GPU_USE_WAIT] = { use->has_jobs ? use->wait_seconds_per_second : NAN },
		[GPU_USE_ESTIMATE] = { use->estimate },
	};

	for (size_t engine = 0; engine < ENGINE_CLASS_COUNT; engine++)
		row[GPU_USE_RENDER + engine].number = use->busy_ratio[engine];
	output_row(out, &table_gpu_uses, row);
}
