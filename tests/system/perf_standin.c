/*
 * Preloaded into the daemon, this answers perf_event_open for the PMU types of a made-up sysfs tree, logs
 * each event to standard error, and replays counts. It knows no counter limits: the guest tests cover those.
 *
 * $PERF_STANDIN names a file of lines "TYPE CPU CONFIG CONFIG1 ERRNO COUNT/RUNNING_NS/ENABLED_NS ...". Each
 * read takes the next step, round and round; a group has its leader's times. Any other event counts a million
 * a second. A group's first read after its baseline logs the CPUs on which the reader may run.
 *
 * As in the kernel, a stopped group neither counts nor ages, and reading it interrupts no CPU. With
 * $PERF_STANDIN_INTERRUPTS, every call that would interrupt one is logged. The counters of the PMU type in
 * $PERF_STANDIN_SATURATING stop at 2^48 - 1 while their times go on, as AMD's memory controllers do.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FIRST_MADE_UP_TYPE 1000
#define DESCRIPTORS_MAX 16384
#define SCRIPTS_MAX 1024
#define STEPS_MAX 64
#define CEILING ((INT64_C(1) << 48) - 1)

struct script {
	long long type, cpu, config, config1, error;
	size_t step_count;
	struct step {
		long long count, running_ns, enabled_ns;
	} steps[STEPS_MAX];
};

struct event {
	const struct script *script; /* NULL if the descriptor is not an event */
	int cpu;
	int next; /* in its group, or 0 */
	bool saturates;
	bool stopped, ran; /* of a leader; `ran` since its last read */
	size_t reads;
	struct step total;
};

static const struct script steady = { .step_count = 1, .steps = { { 1000000, 1000000000, 1000000000 } } };
static struct script scripts[SCRIPTS_MAX];
static size_t script_count;
static struct event events[DESCRIPTORS_MAX];

static void interrupt(int cpu)
{
	struct timespec now;

	if (getenv("PERF_STANDIN_INTERRUPTS") && clock_gettime(CLOCK_MONOTONIC, &now) == 0)
		dprintf(STDERR_FILENO, "perf_interrupt %d %lld.%06ld\n", cpu, (long long)now.tv_sec,
		        now.tv_nsec / 1000);
}

static bool is_event(int fd)
{
	return fd >= 0 && fd < DESCRIPTORS_MAX && events[fd].script;
}

static long long take_number(char **text)
{
	long long number = strtoll(*text, text, 0);

	*text += **text != '\0';
	return number;
}

__attribute__((constructor)) static void load_scripts(void)
{
	const char *path = getenv("PERF_STANDIN");
	FILE *file = path ? fopen(path, "re") : NULL;
	char line[8192];

	if (!file)
		return;
	while (script_count < SCRIPTS_MAX && fgets(line, sizeof(line), file)) {
		struct script *script = &scripts[script_count++];
		char *text = line;

		script->type = take_number(&text);
		script->cpu = take_number(&text);
		script->config = take_number(&text);
		script->config1 = take_number(&text);
		script->error = take_number(&text);
		for (; *text && script->step_count < STEPS_MAX; script->step_count++) {
			script->steps[script->step_count].count = take_number(&text);
			script->steps[script->step_count].running_ns = take_number(&text);
			script->steps[script->step_count].enabled_ns = take_number(&text);
		}
	}
	fclose(file);
}

static int open_event(const struct perf_event_attr *attr, int cpu, int leader)
{
	const char *saturating = getenv("PERF_STANDIN_SATURATING");
	const struct script *script = &steady;
	int fd;

	for (size_t i = 0; i < script_count; i++)
		if (scripts[i].type == attr->type && scripts[i].cpu == cpu &&
		    (uint64_t)scripts[i].config == attr->config &&
		    (uint64_t)scripts[i].config1 == attr->config1)
			script = &scripts[i];
	errno = (int)script->error;
	fd = script->error ? -1 : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return -1;
	if (fd >= DESCRIPTORS_MAX)
		abort();
	events[fd] = (struct event){ script, cpu, .stopped = attr->disabled,
		                     .saturates = saturating && strtoul(saturating, NULL, 10) == attr->type };
	interrupt(cpu);
	dprintf(STDERR_FILENO, "perf_event_open %d %u %d %llu %llu %d\n", fd, attr->type, cpu, attr->config,
	        attr->config1, leader < 0);
	while (leader >= 0 && events[leader].next)
		leader = events[leader].next;
	if (leader >= 0)
		events[leader].next = fd;
	return fd;
}

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	const struct perf_event_attr *attr;
	long rest[5];
	va_list args;

	va_start(args, number);
	attr = va_arg(args, void *);
	for (size_t i = 0; i < 5; i++)
		rest[i] = va_arg(args, long);
	va_end(args);
	if (number == SYS_perf_event_open && attr->type >= FIRST_MADE_UP_TYPE)
		return open_event(attr, (int)rest[1], (int)rest[2]);
	return real(number, attr, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	long argument;

	va_start(args, request);
	argument = va_arg(args, long);
	va_end(args);
	if (!is_event(fd))
		return (int)syscall(SYS_ioctl, (long)fd, request, argument, 0L, 0L, 0L);
	if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE)
		abort();
	interrupt(events[fd].cpu);
	events[fd].ran |= !events[fd].stopped;
	events[fd].stopped = request == PERF_EVENT_IOC_DISABLE;
	return 0;
}

static void advance(struct event *event)
{
	const struct step *step = &event->script->steps[event->reads++ % event->script->step_count];

	event->total.count += step->count;
	event->total.running_ns += step->running_ns;
	event->total.enabled_ns += step->enabled_ns;
}

static uint64_t count_of(const struct event *event)
{
	int64_t count = event->total.count + (INT64_C(1) << 40); /* room to go backwards */

	return event->saturates && count > CEILING ? CEILING : count;
}

static void log_reader(const struct event *event)
{
	cpu_set_t allowed;

	if (event->reads == 1 && sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		dprintf(STDERR_FILENO, "perf_read of CPU %d from %d CPUs, %s it\n", event->cpu,
		        CPU_COUNT(&allowed), CPU_ISSET(event->cpu, &allowed) ? "with" : "without");
}

ssize_t read(int fd, void *buffer, size_t size)
{
	uint64_t *words = buffer;
	size_t count = 0;

	if (!is_event(fd))
		return syscall(SYS_read, (long)fd, buffer, size, 0L, 0L, 0L);
	log_reader(&events[fd]);
	if (!events[fd].stopped)
		interrupt(events[fd].cpu);
	for (int member = fd; member; member = events[member].next) {
		if ((3 + count + 1) * sizeof(*words) > size) {
			errno = ENOSPC;
			return -1;
		}
		if (!events[fd].stopped || events[fd].ran)
			advance(&events[member]);
		words[3 + count++] = count_of(&events[member]);
	}
	events[fd].ran = false;
	words[0] = count;
	words[1] = events[fd].total.enabled_ns;
	words[2] = events[fd].total.running_ns;
	return (ssize_t)((3 + count) * sizeof(*words));
}

int close(int fd)
{
	if (is_event(fd)) {
		interrupt(events[fd].cpu);
		events[fd].script = NULL;
		dprintf(STDERR_FILENO, "perf_event_close %d\n", fd);
	}
	return (int)syscall(SYS_close, (long)fd, 0L, 0L, 0L, 0L, 0L);
}
