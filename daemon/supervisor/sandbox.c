#include "supervisor/sandbox.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define GROUPS_MAX 8

DEFINE_CLEANUP(cap_t, cap_free)
DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

/* Names that an architecture lacks are skipped. */
// clang-format off
static const char *const common_syscalls[] = {
	"read", "write", "writev", "close", "fcntl", "fcntl64", "recvfrom", "sendto", "recv", "send",
	"brk", "mmap", "mmap2", "mremap", "munmap", "mprotect", "madvise", "futex", "getrandom", "sysinfo",
	"epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "ppoll",
	"timerfd_create", "timerfd_settime", "timerfd_settime64", "signalfd4",
	"clock_gettime", "clock_gettime64", "clock_getres", "gettimeofday", "time", "nanosleep", "clock_nanosleep",
	"rt_sigprocmask", "rt_sigaction", "rt_sigreturn", "sigreturn", "restart_syscall", "sched_yield",
	"getpid", "gettid", "getuid", "geteuid", "getgid", "getegid", "exit", "exit_group",
#ifdef INSTRUMENTED
	/* The sanitizers' reports, and the coverage counts. */
	"open", "openat", "lseek", "readlink", "fstat", "newfstatat", "stat", "access", "mkdir", "sigaltstack",
	"pipe", "pipe2", "ioctl", "getrlimit", "prlimit64",
#endif
	NULL,
};

static const char *const file_syscalls[] = {
	"pread64", "readv", "lseek", "_llseek", "getdents64", "readlink", "readlinkat", "getcwd", "uname",
	"stat", "stat64", "lstat", "lstat64", "fstat", "fstat64", "newfstatat", "fstatat64", "statx",
	"statfs", "statfs64", "fstatfs", "fstatfs64", "access", "faccessat", "faccessat2", "dup",
	NULL,
};
// clang-format on

void sandbox_close_others(const int *keep, size_t count)
{
	for (unsigned first = STDERR_FILENO + 1, kept = 0; kept != UINT_MAX; first = kept + 1) {
		kept = UINT_MAX;
		for (size_t i = 0; i < count; i++)
			if (keep[i] >= (int)first && (unsigned)keep[i] < kept)
				kept = keep[i];
		if (kept > first && syscall(SYS_close_range, first, kept - 1, 0) < 0)
			for (long fd = first, end = sysconf(_SC_OPEN_MAX); fd < kept && fd < end; fd++)
				close((int)fd);
	}
}

static int switch_user(const struct account *account, const char *const *group_names)
{
	gid_t groups[GROUPS_MAX];
	size_t count = 0;

	for (; group_names && *group_names && count < GROUPS_MAX; group_names++) {
		groups[count] = accounts_group(*group_names);
		count += groups[count] != (gid_t)-1;
	}
	if (prctl(PR_SET_KEEPCAPS, 1) < 0 || setgroups(count, groups) < 0 ||
	    setresgid(account->gid, account->gid, account->gid) < 0 ||
	    setresuid(account->uid, account->uid, account->uid) < 0 || prctl(PR_SET_KEEPCAPS, 0) < 0)
		return -errno;
	return 0;
}

/* Keeps those of the wanted capabilities that the process has. */
static int keep_capabilities(uint64_t wanted)
{
	AUTO(cap_free) cap_t held = cap_get_proc(), kept = cap_init();

	if (!held || !kept)
		return -ENOMEM;
	for (cap_value_t capability = 0; capability < 64; capability++) {
		cap_flag_value_t permitted = CAP_CLEAR;

		if ((wanted >> capability & 1) &&
		    cap_get_flag(held, capability, CAP_PERMITTED, &permitted) == 0) {
			cap_set_flag(kept, CAP_PERMITTED, 1, &capability, permitted);
			cap_set_flag(kept, CAP_EFFECTIVE, 1, &capability, permitted);
		}
	}
	return cap_set_proc(kept) < 0 ? -errno : 0;
}

int sandbox_drop(const struct account *account, const struct privileges *privileges)
{
	int r;

	/* This fails without root, where no_new_privs makes the bounding set moot. */
	for (unsigned capability = 0; capability < 64; capability++)
		if (!(privileges->capabilities >> capability & 1))
			prctl(PR_CAPBSET_DROP, capability);
	r = account ? switch_user(account, privileges->groups) : 0;
	if (r == 0)
		r = keep_capabilities(privileges->capabilities);
	if (r == 0 &&
	    (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || (account && prctl(PR_SET_DUMPABLE, 0) < 0)))
		r = -errno;
	return r;
}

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

static int allow_opening(scmp_filter_ctx filter, enum file_access files)
{
	unsigned forbidden = files == FILES_WRITE ? 0 : O_ACCMODE | O_CREAT | O_TRUNC;
	int r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
	                         SCMP_A2(SCMP_CMP_MASKED_EQ, forbidden, 0));

	return r < 0 ? r : allow(filter, file_syscalls);
}

int sandbox_filter(enum file_access files, const char *const *syscalls)
{
	/* ENOSYS, because libraries try new calls first and fall back when the kernel seems to lack them. */
	AUTO(seccomp_release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int r = filter ? allow(filter, common_syscalls) : -ENOMEM;

	if (r == 0)
		r = allow(filter, syscalls);
	if (r == 0 && files != FILES_NONE)
		r = allow_opening(filter, files);
	/* abort() signals its own process. */
	if (r == 0)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
		                     SCMP_A0(SCMP_CMP_EQ, getpid()));
	return r == 0 ? seccomp_load(filter) : r;
}
