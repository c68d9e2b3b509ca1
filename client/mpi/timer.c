/*
 * The figures are kept in memory and copied to the file now and then, so that a killed rank leaves most of
 * them. The file is not mapped, since a full disk would then end the rank with SIGBUS. Nor is it held open,
 * since a program may close descriptors that it does not know, and reuse their numbers.
 */
#include "mpi/timer.h"

#include <fcntl.h>
#include <hwmond/cleanup.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

/* The next save is due after this part of the time so far, which makes about a hundred saves in a day. */
#define SAVE_DIVISOR 8
#define SAVE_NS_MIN 20000000

/* A batch system's come last, because mpirun within a batch job hands them on unchanged. */
static const char *const rank_variables[] = {
	"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK",       "PMI_ID",       "PMIX_RANK",
	"PALS_RANKID",          "ALPS_APP_PE",         "FLUX_TASK_RANK", "SLURM_PROCID", NULL,
};
static const char *const size_variables[] = {
	"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE",  "PMI_SIZE",
	"FLUX_JOB_SIZE",        "SLURM_STEP_NUM_TASKS", NULL,
};

static __thread __attribute__((tls_model("initial-exec"))) enum {
	THREAD_UNTIMED,
	THREAD_OUTSIDE,
	THREAD_INSIDE,
} thread_state;

/* A preloaded library has no caller that could own this. */
static struct {
	bool running, other_threads;
	uint64_t start_ticks, save_ticks;
	int64_t start_ns, start_cpu_ns, start_wait_ns;
	pid_t tid;
	char path[PATH_MAX];
	struct rank_file file;
} timer;

static int64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Two calls of clock_gettime() alone would cost about 50 ns. */
static inline uint64_t ticks_now(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
	return (uint64_t)clock_ns(CLOCK_MONOTONIC);
#endif
}

/* The counter of another CPU can be a little behind. */
static inline uint64_t ticks_between(uint64_t earlier, uint64_t later)
{
	return later > earlier ? later - earlier : 0;
}

static int64_t read_wait_ns(void)
{
	AUTO_CLOSE int fd = -1;
	char text[96] = "", *wait;
	ssize_t length;

	snprintf(text, sizeof(text), "/proc/self/task/%d/schedstat", timer.tid);
	fd = open(text, O_RDONLY | O_CLOEXEC);
	length = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);
	text[MAX(length, 0)] = '\0';
	return strtoll(text, &wait, 10) > 0 ? strtoll(wait, NULL, 10) : -1;
}

static int32_t first_number(const char *const *variables)
{
	for (; *variables; variables++) {
		const char *text = getenv(*variables);
		char *end;
		long number = text ? strtol(text, &end, 10) : -1;

		if (number >= 0 && number <= INT32_MAX && end > text && !*end)
			return (int32_t)number;
	}
	return -1;
}

/* A file that stays empty tells hwmonctl of a rank that could not write. */
static bool write_file(void)
{
	AUTO_CLOSE int fd = open(timer.path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	struct rlimit limit;

	/* Writing past this limit would end the rank with SIGXFSZ. */
	return fd >= 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof(timer.file) &&
	       write(fd, &timer.file, sizeof(timer.file)) > 0;
}

static __attribute__((noinline)) void save(void)
{
	struct rank_file *file = &timer.file;
	int saved_errno = errno;
	int64_t wait_ns = read_wait_ns();
	double ticks_per_ns;

	file->elapsed_ns = (clock_ns(CLOCK_MONOTONIC) - timer.start_ns) ?: 1;
	file->elapsed_ticks = ticks_now() - timer.start_ticks;
	file->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - timer.start_cpu_ns;
	file->wait_ns = wait_ns < 0 ? -1 : wait_ns - timer.start_wait_ns;
	file->flags |= __atomic_load_n(&timer.other_threads, __ATOMIC_RELAXED) ? RANK_OTHER_THREADS : 0;
	sched_getaffinity(timer.tid, sizeof(file->cpus), &file->cpus);
	ticks_per_ns = (double)file->elapsed_ticks / (double)file->elapsed_ns;
	timer.save_ticks = timer.start_ticks + file->elapsed_ticks +
	                   MAX(file->elapsed_ticks / SAVE_DIVISOR, (uint64_t)(SAVE_NS_MIN * ticks_per_ns));
	/* A child of fork() has a copy of the figures, which are not its own. */
	if (getpid() == file->pid)
		write_file();
	errno = saved_errno;
}

void timer_start(void)
{
	const char *folder = secure_getenv(RANK_FOLDER_VARIABLE);
	struct rank_file *file = &timer.file;
	int saved_errno = errno;

	if (!folder || file->magic)
		return;
	*file = (struct rank_file){ RANK_FILE_MAGIC, first_number(rank_variables),
		                    first_number(size_variables), getpid(),
		                    .start_ns = clock_ns(CLOCK_REALTIME) };
	gethostname(file->host, sizeof(file->host) - 1);
	timer.tid = gettid();
	timer.start_wait_ns = read_wait_ns();
	timer.start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	timer.start_ns = clock_ns(CLOCK_MONOTONIC);
	timer.start_ticks = ticks_now();
	if (snprintf(timer.path, sizeof(timer.path), "%s/%d.%d.%lld", folder, file->rank, file->pid,
	             (long long)file->start_ns) < (int)sizeof(timer.path)) {
		timer.running = true;
		thread_state = THREAD_OUTSIDE;
		save();
	}
	errno = saved_errno;
}

void timer_stop(uint32_t flags)
{
	if (!__atomic_exchange_n(&timer.running, false, __ATOMIC_RELAXED))
		return;
	thread_state = THREAD_UNTIMED;
	timer.file.flags |= flags;
	save();
}

static __attribute__((destructor)) void stop_at_exit(void)
{
	timer_stop(0);
}

uint64_t timer_enter(void)
{
	if (thread_state == THREAD_OUTSIDE) {
		thread_state = THREAD_INSIDE;
		return ticks_now();
	}
	if (thread_state == THREAD_UNTIMED && !__atomic_load_n(&timer.other_threads, __ATOMIC_RELAXED) &&
	    __atomic_load_n(&timer.running, __ATOMIC_RELAXED))
		__atomic_store_n(&timer.other_threads, true, __ATOMIC_RELAXED);
	return 0;
}

void timer_leave(enum call_id call, uint64_t entered)
{
	uint64_t now;

	if (entered == 0)
		return;
	now = ticks_now();
	thread_state = THREAD_OUTSIDE;
	timer.file.calls[call].count++;
	timer.file.calls[call].ticks += ticks_between(entered, now);
	if (now < timer.save_ticks)
		return;
	/* To the program, the saving is a part of the call, and must not pass for its own work. */
	save();
	timer.file.calls[call].ticks += ticks_between(now, ticks_now());
}
