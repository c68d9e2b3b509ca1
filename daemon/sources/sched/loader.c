#include "sources/sched/loader.h"

#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <hwmond/cleanup.h>

/*
 * Every process of the daemon would pay for a library that is linked, with libelf and zlib behind it. The
 * skeleton's functions take no argument through which the handle could reach them.
 */
static void *library;

#define LIBBPF(name) ((__typeof__(&(name)))dlsym(library, #name))
#define bpf_object__open_skeleton LIBBPF(bpf_object__open_skeleton)
#define bpf_object__load_skeleton LIBBPF(bpf_object__load_skeleton)
#define bpf_object__destroy_skeleton LIBBPF(bpf_object__destroy_skeleton)

#include <hook_bpf.h>

DEFINE_CLEANUP(void *, dlclose)
DEFINE_CLEANUP(struct hook_bpf *, hook_bpf__destroy)

void loader_close(struct loaded *loaded)
{
	for (size_t i = 0; i < HOOK_PROGRAMS; i++)
		close_fd(&loaded->program_fds[i]);
	for (size_t i = 0; i < MAP_COUNT; i++)
		close_fd(&loaded->map_fds[i]);
}

static int keep(int fd, int *error)
{
	int kept = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (kept < 0)
		*error = -errno;
	return kept;
}

static int load(struct hook_bpf *bpf, const struct hook_sizes *sizes, size_t cpu_count, struct loaded *ret)
{
	const struct {
		struct bpf_map *map;
		size_t length, element_size;
	} maps[MAP_COUNT] = {
		[MAP_EPOCH] = { bpf->maps.bss, 1, sizeof(*bpf->bss) },
		[MAP_CPUS] = { bpf->maps.cpus, cpu_count, sizeof(struct hook_cpu) },
		[MAP_THREADS] = { bpf->maps.threads, sizes->threads, sizeof(struct hook_thread) },
		[MAP_BLAMES] = { bpf->maps.blames, 2 * cpu_count * sizes->blames, sizeof(struct hook_blame) },
		[MAP_TOUCHED] = { bpf->maps.touched, 2 * sizes->threads / 64, sizeof(__u64) },
		[MAP_LEFT_CPUS] = { bpf->maps.left_cpus, (size_t)sizes->threads * sizes->cpu_words,
		                    sizeof(__u64) },
		[MAP_SLEPT] = { bpf->maps.slept_ns, sizes->threads, sizeof(__u64) },
		[MAP_RING] = { bpf->maps.ring, sizes->ring_bytes, 1 },
	};
	const struct bpf_program *programs[HOOK_PROGRAMS] = { bpf->progs.on_switch, bpf->progs.on_move };
	int r = 0;

	bpf->rodata->sizes = *sizes;
	for (size_t i = 0; r == 0 && i < MAP_COUNT; i++)
		r = LIBBPF(bpf_map__set_max_entries)(maps[i].map, maps[i].length);
	if (r < 0 || (r = hook_bpf__load(bpf)) < 0)
		return r;
	for (size_t i = 0; i < HOOK_PROGRAMS; i++)
		ret->program_fds[i] = keep(LIBBPF(bpf_program__fd)(programs[i]), &r);
	for (size_t i = 0; i < MAP_COUNT; i++) {
		ret->map_fds[i] = keep(LIBBPF(bpf_map__fd)(maps[i].map), &r);
		ret->map_bytes[i] = maps[i].length * maps[i].element_size;
	}
	if (r < 0)
		loader_close(ret);
	return r;
}

int loader_load(const struct hook_sizes *sizes, unsigned cpu_count, struct loaded *ret)
{
	AUTO(dlclose) void *handle = library = dlopen("libbpf.so.1", RTLD_NOW);
	AUTO(hook_bpf__destroy) struct hook_bpf *bpf = NULL;

	if (!library)
		return -ELIBACC;
	/* With libbpf's own variable set, its messages stay on, and say why the verifier refuses. */
	if (!getenv("LIBBPF_LOG_LEVEL"))
		LIBBPF(libbpf_set_print)(NULL);
	bpf = hook_bpf__open();
	return bpf ? load(bpf, sizes, cpu_count, ret) : -errno;
}
