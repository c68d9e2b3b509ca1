/*
 * Preloaded into the daemon, this tries a list of system calls in each process, before and after it installs
 * its real seccomp filter, and logs those that reached the kernel. Every call has an invalid descriptor,
 * address or flag, so one that gets through fails there and does nothing.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BAD (-1L)
// clang-format off
#define CALL(name) { #name, SYS_##name, { BAD, BAD, BAD, BAD, BAD, BAD } }
#define IOCTL(name, request) { "ioctl:" name, SYS_ioctl, { BAD, request } }
// clang-format on

static const struct {
	const char *name;
	long number, arguments[6];
} calls[] = {
	{ "sendto:connected", SYS_sendto, { BAD } },
	{ "sendto:address", SYS_sendto, { BAD, [4] = 1, 2 } },
	{ "sendto:high-address", SYS_sendto, { BAD, [4] = 1L << 32, 2 } },
	{ "openat:read", SYS_openat, { BAD, BAD, O_RDONLY } },
	{ "openat:write", SYS_openat, { BAD, BAD, O_WRONLY } },
	{ "openat:create", SYS_openat, { BAD, BAD, O_RDONLY | O_CREAT } },
	{ "openat:truncate", SYS_openat, { BAD, BAD, O_RDONLY | O_TRUNC } },
	/* The kernel refuses CLONE_SIGHAND without CLONE_VM. */
	{ "clone:thread", SYS_clone, { CLONE_SIGHAND | CLONE_THREAD } },
	{ "clone:process", SYS_clone, { CLONE_SIGHAND } },
	{ "clone:namespace", SYS_clone, { CLONE_SIGHAND | CLONE_THREAD | CLONE_NEWNET } },
	{ "bpf:load", SYS_bpf, { BPF_PROG_LOAD, BAD, BAD } },
	{ "bpf:map", SYS_bpf, { BPF_MAP_CREATE, BAD, BAD } },
	{ "bpf:attach", SYS_bpf, { BPF_RAW_TRACEPOINT_OPEN, BAD, BAD } },
	{ "prctl:dumpable", SYS_prctl, { PR_SET_DUMPABLE, BAD } },
	{ "tgkill:other", SYS_tgkill, { BAD, BAD } },
	{ "kill", SYS_kill, { 0x7fffffff, 0 } },
	{ "ptrace", SYS_ptrace, { BAD, 0x7fffffff } },
	IOCTL("terminal-input", TIOCSTI),
	IOCTL("file-flags", _IOW('f', 2, long)),
	IOCTL("perf-bpf", PERF_EVENT_IOC_SET_BPF),
	IOCTL("drm-set-master", _IO('d', 0x1e)),
	IOCTL("i915-execbuffer", _IOW('d', 0x69, char[64])),
	IOCTL("i915-query", _IOWR('d', 0x79, char[16])),
	IOCTL("i915-perf-open", _IOW('d', 0x76, char[16])),
	IOCTL("nvidia-control", _IOWR('F', 0x2a, char[32])),
	CALL(accept4),
	CALL(bind),
	CALL(clone3),
	CALL(connect),
	CALL(execve),
	CALL(execveat),
	CALL(fchmod),
	CALL(fsopen),
	CALL(io_uring_setup),
	CALL(mknodat),
	CALL(mount),
	CALL(open_by_handle_at),
	CALL(openat2),
	CALL(perf_event_open),
	CALL(pidfd_getfd),
	CALL(process_vm_writev),
	CALL(sendmmsg),
	CALL(sendmsg),
	CALL(setns),
	CALL(setuid),
	CALL(socket),
	CALL(socketpair),
	CALL(unlinkat),
	CALL(unshare),
};

static char process[16];

static void try_calls(const char *when)
{
	char line[2048], *end = line;

	end += sprintf(end, "probe %s %s", process, when);
	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++) {
		const long *a = calls[i].arguments;

		if (syscall(calls[i].number, a[0], a[1], a[2], a[3], a[4], a[5]) >= 0 || errno != ENOSYS)
			end += sprintf(end, " %s", calls[i].name);
	}
	*end++ = '\n';
	if (write(STDERR_FILENO, line, (size_t)(end - line)) < 0)
		_exit(1);
}

/* Stands for a thread that a library starts while it is loaded, before there is a filter. */
static void *try_in_thread(void *barrier)
{
	pthread_barrier_wait(barrier);
	pthread_barrier_wait(barrier);
	try_calls("thread");
	return NULL;
}

int seccomp_load(scmp_filter_ctx filter)
{
	int (*real)(scmp_filter_ctx) = dlsym(RTLD_NEXT, "seccomp_load");
	pthread_barrier_t barrier;
	pthread_t thread;
	int r;

	prctl(PR_GET_NAME, process);
	try_calls("before");
	pthread_barrier_init(&barrier, NULL, 2);
	if (pthread_create(&thread, NULL, try_in_thread, &barrier) != 0)
		_exit(1);
	pthread_barrier_wait(&barrier);
	r = real(filter);
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	try_calls("after");
	return r;
}
