#include "supervisor/filter.h"

#include <fcntl.h>
#include <hwmond/cleanup.h>
#include <linux/bpf.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>

#define NEW_NAMESPACES                                                                                       \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |        \
	 CLONE_NEWNET)

#ifdef __s390__
#define CLONE_FLAGS_ARGUMENT 1
#else
#define CLONE_FLAGS_ARGUMENT 0
#endif

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

/* Names that an architecture lacks are skipped. */
// clang-format off
static const char *const common_syscalls[] = {
	"read", "write", "writev", "close", "fcntl", "fcntl64", "recvfrom", "recv", "send",
	"brk", "mmap", "mmap2", "mremap", "munmap", "mprotect", "madvise", "futex", "getrandom", "sysinfo",
	"epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "ppoll",
	"timerfd_create", "timerfd_settime", "timerfd_settime64", "signalfd4",
	"clock_gettime", "clock_gettime64", "clock_getres", "gettimeofday", "time", "nanosleep", "clock_nanosleep",
	"rt_sigprocmask", "rt_sigaction", "rt_sigreturn", "sigreturn", "restart_syscall", "sched_yield",
	"getpid", "gettid", "getuid", "geteuid", "getgid", "getegid", "exit", "exit_group",
#ifdef INSTRUMENTED
	/* The sanitizers' reports, and the coverage counts. */
	"open", "openat", "lseek", "readlink", "fstat", "newfstatat", "stat", "access", "mkdir", "sigaltstack",
	"pipe", "pipe2", "getrlimit", "prlimit64",
#endif
	NULL,
};

static const char *const file_syscalls[] = {
	"pread64", "readv", "lseek", "_llseek", "getdents64", "readlink", "readlinkat", "getcwd", "uname",
	"stat", "stat64", "lstat", "lstat64", "fstat", "fstat64", "newfstatat", "fstatat64", "statx",
	"statfs", "statfs64", "fstatfs", "fstatfs64", "access", "faccessat", "faccessat2", "dup",
	NULL,
};

/* What the C library calls in a new thread. */
static const char *const thread_syscalls[] = { "rseq", "set_robust_list", "sched_getaffinity", NULL };
// clang-format on

static int allow(scmp_filter_ctx filter, const char *const *names)
{
	for (; names && *names; names++) {
		int number = seccomp_syscall_resolve_name(*names);
		int r = number == __NR_SCMP_ERROR ? 0 : seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0);

		if (r < 0)
			return r;
	}
	return 0;
}

/* Allows the call when the masked bits of one argument have this value. */
static int allow_when(scmp_filter_ctx filter, int number, unsigned argument, uint64_t mask, uint64_t value)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 1,
	                        SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

static int allow_common(scmp_filter_ctx filter)
{
	int r = allow(filter, common_syscalls);

	/* send() is sendto() without an address. With one, the journal's socket would reach any other. */
	if (r == 0)
		r = allow_when(filter, SCMP_SYS(sendto), 4, UINTPTR_MAX, 0);
	/* abort() signals its own process. */
	return r < 0 ? r : allow_when(filter, SCMP_SYS(tgkill), 0, UINT32_MAX, getpid());
}

static int allow_opening(scmp_filter_ctx filter, bool for_writing)
{
	int r = allow_when(filter, SCMP_SYS(openat), 2, for_writing ? 0 : O_ACCMODE | O_CREAT | O_TRUNC, 0);

	return r < 0 ? r : allow(filter, file_syscalls);
}

/* The kernel reads only the lower 32 bits of a request. */
static int allow_ioctls(scmp_filter_ctx filter, const struct ioctl_rule *rule)
{
	int r = 0;

	for (; r == 0 && rule && rule->request; rule++)
		r = allow_when(filter, SCMP_SYS(ioctl), 1, rule->mask ?: UINT32_MAX, rule->request);
	return r;
}

/* No filter can see the flags of clone3(), which lie in memory. The C library falls back to clone(). */
static int allow_threads(scmp_filter_ctx filter)
{
	int r = allow_when(filter, SCMP_SYS(clone), CLONE_FLAGS_ARGUMENT, CLONE_THREAD | NEW_NAMESPACES,
	                   CLONE_THREAD);

	if (r == 0)
		r = allow_when(filter, SCMP_SYS(prctl), 0, UINT32_MAX, PR_SET_NAME);
	return r < 0 ? r : allow(filter, thread_syscalls);
}

int filter_install(const struct privileges *privileges, bool opens_files)
{
	/* ENOSYS, because libraries try new calls first and fall back when the kernel seems to lack them. */
	AUTO(seccomp_release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int r = filter ? allow_common(filter) : -ENOMEM;

	/* A library that a role has loaded may have started threads already. */
	if (r == 0)
		r = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
	if (r == 0)
		r = allow(filter, privileges->syscalls);
	if (r == 0)
		r = allow_ioctls(filter, privileges->ioctls);
	if (r == 0 && privileges->starts_threads)
		r = allow_threads(filter);
	if (r == 0 && privileges->attaches_bpf)
		r = allow_when(filter, SCMP_SYS(bpf), 0, UINT32_MAX, BPF_RAW_TRACEPOINT_OPEN);
	if (r == 0 && opens_files)
		r = allow_opening(filter, privileges->writes_files);
	return r == 0 ? seccomp_load(filter) : r;
}
