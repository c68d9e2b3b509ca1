#include "sources/sched/hook.h"

#include "base/file.h"
#include "sources/ftrace.h"
#include "sources/sched/loader.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

/* Whatever the number of CPUs, the defaults stay within these. */
#define THREADS_MIN 8192
#define THREADS_MAX 131072
#define RING_BYTES_MIN (256 << 10)
#define RING_BYTES_MAX (4 << 20)
#define BLAMES_BYTES_MAX (16 << 20)

#define THREADS_FOR_EACH_CPU 256
#define RING_BYTES_FOR_EACH_CPU (32 << 10)

static uint32_t power_of_two(uint64_t wanted, uint32_t least, uint32_t most)
{
	while (least < wanted && least < most)
		least *= 2;
	return least;
}

struct hook_sizes hook_sizes_for(const struct sched_settings *settings, unsigned cpu_count)
{
	struct hook_sizes sizes = {
		.threads = settings->max_threads ? power_of_two(settings->max_threads, 64, 1 << 20)
		                                 : power_of_two((uint64_t)cpu_count * THREADS_FOR_EACH_CPU,
		                                                THREADS_MIN, THREADS_MAX),
		.blames = HOOK_BLAMES_MAX,
		.cpu_words = (cpu_count + 63) / 64,
		.ring_bytes = power_of_two((uint64_t)cpu_count * RING_BYTES_FOR_EACH_CPU, RING_BYTES_MIN,
		                           RING_BYTES_MAX),
	};

	while (2 * sizeof(struct hook_blame) * sizes.blames * cpu_count > BLAMES_BYTES_MAX)
		sizes.blames /= 2;
	return sizes;
}

/* Only the running kernel counts: the program must not describe it as the machine of another --sysroot. */
static int count_possible_cpus(int root_fd)
{
	AUTO_CLOSE int btf_fd = file_open(root_fd, O_PATH, "sys/kernel/btf/vmlinux");
	char list[CPUS_MAX];
	struct statfs filesystem;
	struct cpuset possible;
	int count = -ENODEV;

	if (btf_fd < 0 || fstatfs(btf_fd, &filesystem) < 0 || filesystem.f_type != SYSFS_MAGIC)
		return -ENODATA;
	if (file_read_text(root_fd, list, sizeof(list), "sys/devices/system/cpu/possible") >= 0 &&
	    cpuset_parse(list, &possible) == 0)
		FOREACH_CPU(cpu, &possible)
			count = cpu + 1;
	return count;
}

/* Returns NULL if it fails. */
static void *map_memory(int fd, size_t size, int protection, off_t offset)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, offset);

	return memory == MAP_FAILED ? NULL : memory;
}

/* The ring's data is mapped twice in a row, so that a record which wraps around is in one piece. */
static int map_all(struct hook *hook, const struct loaded *loaded)
{
	struct hook_maps *maps = &hook->maps;
	size_t page = getpagesize();
	void *memory[MAP_COUNT];

	for (size_t i = 0; i < MAP_COUNT; i++) {
		memory[i] = map_memory(loaded->map_fds[i], i == MAP_RING ? page : loaded->map_bytes[i],
		                       PROT_READ | PROT_WRITE, 0);
		if (!memory[i])
			return -ENOMEM;
		hook->bytes += loaded->map_bytes[i];
	}
	maps->epoch = memory[MAP_EPOCH];
	maps->cpus = memory[MAP_CPUS];
	maps->threads = memory[MAP_THREADS];
	maps->blames = memory[MAP_BLAMES];
	maps->touched = memory[MAP_TOUCHED];
	maps->left_cpus = memory[MAP_LEFT_CPUS];
	maps->slept_ns = memory[MAP_SLEPT];
	maps->consumed = memory[MAP_RING];
	maps->produced = map_memory(loaded->map_fds[MAP_RING], page + 2 * loaded->map_bytes[MAP_RING],
	                            PROT_READ, (off_t)page);
	if (!maps->produced)
		return -ENOMEM;
	maps->ring = (const char *)maps->produced + page;
	*maps->epoch = HOOK_FIRST_EPOCH;
	return 0;
}

static int load(struct hook *hook, const struct sched_settings *settings, unsigned cpu_count)
{
	struct hook_sizes *sizes = &hook->maps.sizes;
	struct loaded loaded;
	int r;

	hook->maps = (struct hook_maps){ hook_sizes_for(settings, cpu_count), cpu_count };
	/* With the seed, nobody can name a process so that it is taken for the kind of another user's. */
	if (getrandom(&sizes->seed, sizeof(sizes->seed), GRND_INSECURE) < 0)
		return -errno;
	r = loader_load(sizes, cpu_count, &loaded);
	if (r < 0)
		return r;
	r = map_all(hook, &loaded);
	memcpy(hook->program_fds, loaded.program_fds, sizeof(hook->program_fds));
	if (r == 0 && (r = hook_attach(hook, true)) == 0) {
		hook->ring_fd = take_fd(&loaded.map_fds[MAP_RING]);
		memset(loaded.program_fds, -1, sizeof(loaded.program_fds));
	}
	loader_close(&loaded);
	return r;
}

static void explain(int error, struct trace_problem *problem)
{
	if (error == -ENODATA) {
		*problem = (struct trace_problem){ STATE_ABSENT, NULL, "the kernel has no BTF" };
	} else if (error == -ELIBACC) {
		*problem = (struct trace_problem){ STATE_ABSENT, "install libbpf",
			                           "libbpf.so.1 cannot be loaded" };
	} else if (error == -EPERM) {
		*problem = (struct trace_problem){
			STATE_DENIED,
			geteuid() == 0 ? "give hwmond CAP_BPF, CAP_PERFMON and the system call bpf"
				       : "run hwmond as root",
			"loading a BPF program is not permitted",
		};
	} else if (error == -ENOMEM) {
		*problem = (struct trace_problem){ STATE_FAILED, "lower sched.max_threads",
			                           "there is no memory for the BPF maps" };
	} else {
		*problem = (struct trace_problem){ STATE_UNSUPPORTED };
		snprintf(problem->detail, sizeof(problem->detail), "the kernel refused the BPF program (%s)",
		         strerror(-error));
	}
}

struct hook *hook_new(int root_fd, const struct sched_settings *settings, struct trace_problem *problem)
{
	AUTO_FREE struct hook *hook = malloc(sizeof(*hook));
	int r = hook ? count_possible_cpus(root_fd) : -ENOMEM;

	if (r > 0) {
		*hook = (struct hook){ .clock_offset_ns = ftrace_clock_offset_ns(), .link_fds = { -1, -1 } };
		r = load(hook, settings, r);
	}
	if (r == 0)
		return TAKE(hook);
	explain(r, problem);
	return NULL;
}

static int open_link(int program_fd)
{
	union bpf_attr request;
	int fd;

	memset(&request, 0, sizeof(request));
	request.raw_tracepoint.prog_fd = program_fd;
	fd = (int)syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &request, sizeof(request));
	return fd < 0 ? -errno : fd;
}

int hook_attach(struct hook *hook, bool attach)
{
	int r = 0;

	for (size_t i = 0; attach && r >= 0 && i < HOOK_PROGRAMS; i++)
		if (hook->link_fds[i] < 0)
			r = hook->link_fds[i] = open_link(hook->program_fds[i]);
	for (size_t i = 0; (!attach || r < 0) && i < HOOK_PROGRAMS; i++)
		close_fd(&hook->link_fds[i]);
	return r < 0 ? r : 0;
}
