#include "sources/gpu/search.h"

#include "base/clock.h"
#include "base/file.h"
#include "common/tables/tasks.h"

#include <limits.h>
#include <sys/param.h>

/*
 * A process that keeps running is walked every other second, and less often if it has very many descriptors.
 * The halves keep the end of a pause clear of the whole seconds on which searches run.
 */
#define WALK_PAUSE_MS 1500
#define WALK_PAUSE_MAX_MS 29500
#define WALKED_PER_PAUSE_MS 2

#define OVERDUE_AFTER_MS 1500
#define VISITS_PER_CLOCK_READING 64

void gpu_search_init(struct gpu_search *search, int root_fd, bool own_pids)
{
	*search = (struct gpu_search){ .root_fd = root_fd, .own_pids = own_pids };
	TAILQ_INIT(&search->unbegun);
	TAILQ_INIT(&search->unfinished);
}

/* To the end of that queue, or with NULL out of both. */
static void move_to(struct gpu_process *process, struct gpu_queue *queue)
{
	if (process->queue)
		TAILQ_REMOVE(process->queue, process, link);
	process->queue = queue;
	if (queue)
		TAILQ_INSERT_TAIL(queue, process, link);
}

/* The CPU clock of all its threads costs one system call, where /proc costs three and is coarser. */
static uint64_t read_activity(const struct gpu_search *search, int32_t pid)
{
	struct process_stat stat;

	/* What clock_getcpuclockid() gives, without its system call: MAKE_PROCESS_CPUCLOCK in the kernel. */
	if (search->own_pids)
		return (uint64_t)clock_now_ns((clockid_t)(~(uint32_t)pid << 3 | 2));
	return process_stat_read(search->root_fd, pid, &stat) < 0 ? 0 : stat.digest;
}

static void resolve_alias(const struct gpu_search *search, struct gpu_handle *handle)
{
	struct fdinfo info;

	for (size_t i = 0; i < search->aliases.count && handle->address == FDINFO_NO_ADDRESS; i++)
		if (search->aliases.minors[i] == handle->minor &&
		    gpu_handle_read(search->root_fd, handle, &info) == 0)
			handle->address = info.address;
}

static struct gpu_handle *find_or_add_handle(struct gpu_search *search, struct gpu_process *process, int fd,
                                             int minor)
{
	struct gpu_handles *handles = &process->handles;
	struct gpu_handle added = { process->pid,
		                    fd,
		                    minor,
		                    .start_ticks = process->start_ticks,
		                    .serial = search->last_serial + 1,
		                    .address = FDINFO_NO_ADDRESS };

	for (size_t i = 0; i < handles->count; i++)
		if (handles->items[i].fd == fd && handles->items[i].minor == minor)
			return &handles->items[i];
	if (handles->count == GPU_HANDLES_MAX ||
	    map_put(&search->holders, (uint64_t)process->pid, process) < 0 ||
	    gpu_handles_add(handles, &added) < 0)
		return NULL;
	search->last_serial++;
	return &handles->items[handles->count - 1];
}

/* Returns whether the process can have descriptors. */
static bool begin_walk(struct gpu_search *search, struct gpu_process *process)
{
	struct process_stat stat;

	process->activity = read_activity(search, process->pid);
	process->walk++;
	process->position = process->walked = process->handles_left_out = 0;
	if (process_stat_read(search->root_fd, process->pid, &stat) < 0)
		return false;
	if (stat.start_ticks != process->start_ticks)
		process->handles.count = 0;
	process->start_ticks = stat.start_ticks;
	if (stat.kernel_thread)
		process->walked = INT64_MAX;
	return !stat.kernel_thread;
}

static void end_walk(struct gpu_search *search, struct gpu_process *process, int64_t now_ns)
{
	int64_t pause_ms = MIN(MAX(process->walked / WALKED_PER_PAUSE_MS, WALK_PAUSE_MS), WALK_PAUSE_MAX_MS);
	struct gpu_handles *handles = &process->handles;
	size_t kept = 0;

	for (size_t i = 0; i < handles->count; i++)
		if (handles->items[i].walk == process->walk)
			handles->items[kept++] = handles->items[i];
	handles->count = kept;
	if (kept == 0)
		map_remove(&search->holders, (uint64_t)process->pid);
	process->next_walk_ns = now_ns + pause_ms * NS_PER_MS;
	move_to(process, NULL);
}

/* Returns whether more remains. */
static bool walk_slice(struct gpu_search *search, struct gpu_process *process)
{
	struct descriptor_slice slice;

	descriptors_walk(search->root_fd, process->pid, process->position, &slice);
	for (unsigned i = 0; i < slice.found_count; i++) {
		struct gpu_handle *handle =
			find_or_add_handle(search, process, slice.found[i].fd, slice.found[i].minor);

		if (!handle) {
			process->handles_left_out++;
			continue;
		}
		handle->walk = process->walk;
		resolve_alias(search, handle);
	}
	process->position = slice.next_position;
	process->walked += slice.walked;
	return !slice.last;
}

static void serve_first(struct gpu_search *search, struct gpu_queue *queue, int64_t now_ns)
{
	struct gpu_process *process = TAILQ_FIRST(queue);

	if (!process)
		return;
	if ((queue == &search->unfinished || begin_walk(search, process)) && walk_slice(search, process))
		move_to(process, &search->unfinished);
	else
		end_walk(search, process, now_ns);
}

static struct gpu_process *add_process(struct gpu_search *search, int32_t pid)
{
	AUTO_FREE struct gpu_process *process = calloc(1, sizeof(*process));

	if (!process || search->processes.count >= TASKS_MAX ||
	    map_put(&search->processes, (uint64_t)pid, process) < 0)
		return NULL;
	process->pid = pid;
	return TAKE(process);
}

static void visit(struct gpu_search *search, int32_t pid, int64_t now_ns)
{
	struct gpu_process *process = map_get(&search->processes, (uint64_t)pid) ?: add_process(search, pid);

	if (!process) {
		search->refusing++;
		return;
	}
	search->swept += process->sweep != search->sweep;
	process->sweep = search->sweep;
	if (process->queue || now_ns < process->next_walk_ns ||
	    (process->walk > 0 && read_activity(search, pid) == process->activity))
		return;
	process->queued_ns = now_ns;
	move_to(process, &search->unbegun);
}

static void free_process(void *pointer)
{
	struct gpu_process *process = pointer;

	free(process->handles.items);
	free(process);
}

static void drop_exited(struct gpu_search *search, size_t count)
{
	AUTO_FREE struct gpu_process **exited = calloc(count, sizeof(*exited));
	struct gpu_process *process;
	size_t found = 0;

	for (size_t cursor = 0; exited && found < count && (process = map_next(&search->processes, &cursor));)
		if (process->sweep != search->sweep)
			exited[found++] = process;
	for (size_t i = 0; i < found; i++) {
		move_to(exited[i], NULL);
		map_remove(&search->holders, (uint64_t)exited[i]->pid);
		map_remove(&search->processes, (uint64_t)exited[i]->pid);
		free_process(exited[i]);
	}
}

static bool cpu_time_is_past(int64_t deadline_ns)
{
	return clock_now_ns(CLOCK_THREAD_CPUTIME_ID) >= deadline_ns;
}

static void sweep(struct gpu_search *search, int64_t now_ns, int64_t deadline_ns)
{
	unsigned visits = 0;

	if (!search->proc) {
		search->proc = file_list(search->root_fd, "proc");
		search->sweep++;
		search->swept = search->refusing = 0;
	}
	FOREACH_DIRENT(entry, search->proc) {
		int pid = parse_numbered_name(entry->d_name, "");

		if (pid <= 0)
			continue;
		visit(search, pid, now_ns);
		if (++visits % VISITS_PER_CLOCK_READING == 0 && cpu_time_is_past(deadline_ns))
			return;
	}
	if (search->proc)
		closedir(TAKE(search->proc));
	search->refused = search->refusing;
	if (search->processes.count > search->swept)
		drop_exited(search, search->processes.count - search->swept);
}

void gpu_search_run(struct gpu_search *search, int64_t now_ns, int64_t budget_ns)
{
	int64_t start_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);

	sweep(search, now_ns, start_ns + budget_ns / 2);
	/* In turns, so that long walks, however many, leave half of the time to processes that have just run.
	 */
	do {
		serve_first(search, &search->unbegun, now_ns);
		serve_first(search, &search->unfinished, now_ns);
	} while (!(TAILQ_EMPTY(&search->unbegun) && TAILQ_EMPTY(&search->unfinished)) &&
	         !cpu_time_is_past(start_ns + budget_ns));
}

static uint32_t count_overdue(const struct gpu_queue *queue, int64_t now_ns)
{
	const struct gpu_process *process;
	uint32_t count = 0;

	TAILQ_FOREACH(process, queue, link)
		count += now_ns - process->queued_ns > OVERDUE_AFTER_MS * NS_PER_MS;
	return count;
}

uint32_t gpu_search_overdue(const struct gpu_search *search, int64_t now_ns)
{
	return count_overdue(&search->unbegun, now_ns) + count_overdue(&search->unfinished, now_ns) +
	       search->refused;
}

static int compare_ages(const void *a, const void *b)
{
	const struct gpu_process *left = *(struct gpu_process *const *)a,
				 *right = *(struct gpu_process *const *)b;

	return (left->start_ticks > right->start_ticks) - (left->start_ticks < right->start_ticks)
	               ?: left->pid - right->pid;
}

uint32_t gpu_search_list(const struct gpu_search *search, struct gpu_handles *ret)
{
	AUTO_FREE struct gpu_process **holders = calloc(search->holders.count + 1, sizeof(*holders));
	size_t count = 0, total = 0, most = 0;
	struct gpu_process *process;

	ret->count = 0;
	if (!holders)
		return search->holders.count;
	for (size_t cursor = 0; (process = map_next(&search->holders, &cursor));) {
		holders[count++] = process;
		total += process->handles.count + process->handles_left_out;
		most = MAX(most, process->handles.count);
	}
	qsort(holders, count, sizeof(*holders), compare_ages);
	for (size_t rank = 0; rank < most; rank++)
		for (size_t i = 0; i < count && ret->count < GPU_HANDLES_LISTED_MAX; i++)
			if (rank < holders[i]->handles.count)
				gpu_handles_add(ret, &holders[i]->handles.items[rank]);
	return MIN(total - ret->count, INT32_MAX);
}

int gpu_search_check(const struct gpu_search *search)
{
	char target[PATH_MAX];

	if (!file_exists(search->root_fd, "proc"))
		return -ENOENT;
	/* hidepid hides init altogether; without it, init's links are closed to those who may not trace it.
	 */
	if (search->own_pids && file_read_link(search->root_fd, target, sizeof(target), "proc/1/cwd") < 0)
		return -EACCES;
	return 0;
}

void gpu_search_clear(struct gpu_search *search)
{
	if (search->proc)
		closedir(search->proc);
	map_clear(&search->holders, NULL);
	map_clear(&search->processes, free_process);
	gpu_search_init(search, search->root_fd, search->own_pids);
}
