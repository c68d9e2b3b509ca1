#include "sources/gpu/kfd_processes.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "sources/gpu/descriptors.h"
#include "sources/gpu/sleep.h"
#include "sources/output.h"

#define WEIGHT_KEPT 0.5 /* from one second to the next */

struct survey {
	const struct kfd_round *round;
	int dir_fd;
	bool has_occupancy;
	double memory_bytes[GPU_INSTANCES_MAX], compute_units[GPU_INSTANCES_MAX];
};

static bool has_queue(int dir_fd, int32_t pid, unsigned gpu_id)
{
	AUTO(closedir) DIR *queues = file_list(dir_fd, "%d/queues", pid);
	uint64_t found;

	FOREACH_DIRENT(entry, queues)
		if (file_read_u64(dirfd(queues), &found, "%s/gpuid", entry->d_name) == 0 && found == gpu_id)
			return true;
	return false;
}

/* Every process has files for every node. It uses those on which it has memory, or on an APU a queue. */
static void add_node(struct survey *survey, size_t position, struct kfd_process *process)
{
	unsigned gpu_id = survey->round->nodes->items[position].gpu_id;
	uint64_t bytes, units, copy_us;

	if (file_read_u64(survey->dir_fd, &bytes, "%d/vram_%u", process->pid, gpu_id) < 0 ||
	    (bytes == 0 && !(survey->round->integrated && has_queue(survey->dir_fd, process->pid, gpu_id))))
		return;
	process->nodes |= 1u << position;
	process->memory_bytes += gpu_possible_memory((double)bytes);
	survey->memory_bytes[position] += (double)bytes;
	if (file_read_u64(survey->dir_fd, &copy_us, "%d/sdma_%u", process->pid, gpu_id) == 0)
		process->copy_us += (double)copy_us;
	else
		process->copy_us = NAN;
	if (survey->round->load >= IDLE_BELOW_RATIO &&
	    file_read_u64(survey->dir_fd, &units, "%d/stats_%u/cu_occupancy", process->pid, gpu_id) == 0) {
		survey->has_occupancy = true;
		survey->compute_units[position] += (double)units;
		process->weight += (double)units;
	}
}

/* Returns how many there are in *ret, which the caller frees. */
static size_t list_processes(struct survey *survey, struct kfd_process **ret, uint32_t *ret_left_out)
{
	AUTO(closedir) DIR *dir = file_list(survey->round->root_fd, KFD_DIRECTORY "/proc");
	size_t count = 0, capacity = 0;

	*ret_left_out = 0;
	FOREACH_DIRENT(entry, dir) {
		struct kfd_process process = { parse_numbered_name(entry->d_name, "") };
		struct process_stat stat;

		survey->dir_fd = dirfd(dir);
		for (size_t i = 0; process.pid > 0 && i < survey->round->nodes->count; i++)
			add_node(survey, i, &process);
		if (!process.nodes || process_stat_read(survey->round->root_fd, process.pid, &stat) < 0)
			continue;
		process.start_ticks = stat.start_ticks;
		if (count < KFD_PROCESSES_MAX && ARRAY_RESERVE(*ret, capacity, count + 1) == 0)
			(*ret)[count++] = process;
		else
			++*ret_left_out;
	}
	return count;
}

static const struct kfd_process *find_earlier(const struct kfd_processes *processes,
                                              const struct kfd_process *now)
{
	for (size_t i = 0; i < processes->count; i++)
		if (processes->items[i].pid == now->pid &&
		    processes->items[i].start_ticks == now->start_ticks)
			return &processes->items[i];
	return NULL;
}

static struct task_gpu *use_of(struct drm_clients *clients, const struct kfd_process *process)
{
	for (size_t i = 0; i < clients->use_count; i++)
		if (clients->uses[i].pid == process->pid)
			return &clients->uses[i];
	if (ARRAY_RESERVE(clients->uses, clients->use_capacity, clients->use_count + 1) < 0)
		return NULL;
	clients->uses[clients->use_count] = (struct task_gpu){
		process->pid, { NAN, NAN, NAN, NAN, NAN }, process->start_ticks, .memory_bytes = NAN
	};
	return &clients->uses[clients->use_count++];
}

static void add_load(float *load, double more)
{
	if (!isnan(more))
		*load = (float)fmin(1, fmax(*load, 0) + more);
}

static void name_partitions(const struct kfd_nodes *nodes, const struct kfd_process *process,
                            struct task_gpu *use)
{
	for (size_t i = 0, length = 0; i < nodes->layout.count; i++)
		if (process->nodes >> i & 1)
			length += snprintf(use->instance + length, sizeof(use->instance) - length, "%s%u",
			                   length ? "," : "", nodes->items[i].partition);
}

static double unexplained_load(const struct drm_clients *clients, double load)
{
	for (size_t i = 0; i < clients->engine_count; i++)
		if ((clients->engines[i].class == ENGINE_RENDER ||
		     clients->engines[i].class == ENGINE_COMPUTE) &&
		    clients->engines[i].load > 0)
			load -= clients->engines[i].load;
	return load < IDLE_BELOW_RATIO ? 0 : load;
}

static void set_figures(const struct kfd_processes *processes, const struct survey *survey,
                        struct gpu_figures *figures)
{
	const struct kfd_nodes *nodes = survey->round->nodes;
	bool counted = processes->has_occupancy && !isnan(survey->round->load);
	double filled = 0, units = 0;

	for (size_t i = 0; i < nodes->count; i++) {
		const char *instance = LABEL_NUMBER(nodes->items[i].partition);

		filled += survey->compute_units[i];
		units += nodes->items[i].compute_units;
		if (nodes->layout.count == 0)
			continue;
		gpu_figures_set(figures, FIGURE(GPU_INSTANCE_MEMORY_USED, instance), survey->memory_bytes[i]);
		if (counted)
			gpu_figures_estimate(figures, FIGURE(GPU_INSTANCE_EU_OCCUPANCY, instance),
			                     survey->compute_units[i] / nodes->items[i].compute_units, 1);
	}
	if (counted) {
		gpu_figures_estimate(figures, FIGURE(GPU_EU_OCCUPANCY), filled / units, 1);
		return;
	}
	gpu_figures_miss_metric(figures, GPU_EU_OCCUPANCY, STATE_FAILED);
	gpu_figures_miss_metric(figures, GPU_INSTANCE_EU_OCCUPANCY, STATE_FAILED);
}

void kfd_processes_read(struct kfd_processes *processes, const struct kfd_round *round,
                        struct drm_clients *clients, struct gpu_figures *figures)
{
	struct survey survey = { round };
	struct kfd_process *found = NULL;
	size_t count = list_processes(&survey, &found, &processes->left_out);
	double load = unexplained_load(clients, round->load), weights = 0;
	double elapsed_us = (double)(figures->now_ns - processes->read_ns) / NS_PER_US;

	for (size_t i = 0; i < count; i++) {
		const struct kfd_process *earlier = find_earlier(processes, &found[i]);

		weights += found[i].weight += earlier ? earlier->weight * WEIGHT_KEPT : 0;
	}
	for (size_t i = 0; i < count; i++) {
		const struct kfd_process *earlier = find_earlier(processes, &found[i]);
		double share = weights > 0 ? found[i].weight / weights : count == 1 || load == 0 ? 1 : NAN;
		struct task_gpu *use = use_of(clients, &found[i]);

		if (!use)
			continue;
		/* Some kernels count the same memory in fdinfo too. */
		use->memory_bytes = fmax(use->memory_bytes, found[i].memory_bytes);
		use->estimate = share * load > 0;
		if (isnan(share * load))
			use->busy_ratio[ENGINE_COMPUTE] = NAN;
		add_load(&use->busy_ratio[ENGINE_COMPUTE], share * load);
		if (earlier && earlier->nodes == found[i].nodes && found[i].copy_us >= earlier->copy_us)
			add_load(&use->busy_ratio[ENGINE_COPY],
			         (found[i].copy_us - earlier->copy_us) / elapsed_us);
		name_partitions(round->nodes, &found[i], use);
	}
	free(processes->items);
	processes->items = found;
	processes->count = count;
	processes->read_ns = figures->now_ns;
	processes->has_occupancy |= survey.has_occupancy;
	set_figures(processes, &survey, figures);
}
