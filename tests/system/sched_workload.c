/*
 * Known loads for the scheduler and task tests. It obeys one command a line, "NAME NUMBER", answers each with
 * a number, and otherwise sleeps. Its children end with it.
 */
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CROWD_MAX 20000
#define CROWD_STACK_SIZE 8192

static int there[2], back[2];
static pid_t crowd[CROWD_MAX];
static long crowd_size;

static long checked(long result)
{
	if (result < 0) {
		perror("sched_workload");
		exit(1);
	}
	return result;
}

static int sleep_for_ever(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;)
		syscall(SYS_ppoll, NULL, 0, NULL, NULL);
	return 0;
}

static long pin(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

static long start_partner(long unused)
{
	char ball;
	pid_t pid;

	checked(pipe(there));
	checked(pipe(back));
	pid = fork();
	if (pid != 0)
		return pid;
	close(there[1]);
	while (read(there[0], &ball, 1) == 1)
		checked(write(back[1], &ball, 1));
	_exit(0);
}

static long count_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Plays with the partner until this process has made that many more switches. */
static long play(long switches)
{
	char ball = 0;

	for (long goal = count_switches() + switches; count_switches() < goal;) {
		checked(write(there[1], &ball, 1));
		checked(read(back[0], &ball, 1));
	}
	return 0;
}

static long spin(long cpu_ms)
{
	struct timespec start, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < cpu_ms);
	return 0;
}

static pthread_t thread;
static pthread_barrier_t meeting;
static long thread_id, thread_cpu_ms;

static void *run_thread(void *unused)
{
	prctl(PR_SET_NAME, "helper");
	thread_id = gettid();
	spin(thread_cpu_ms);
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	return NULL;
}

/* Starts a thread that works for that long and then sleeps. Answers with its id. */
static long start_thread(long cpu_ms)
{
	thread_cpu_ms = cpu_ms;
	pthread_barrier_init(&meeting, NULL, 2);
	checked(-pthread_create(&thread, NULL, run_thread, NULL));
	pthread_barrier_wait(&meeting);
	return thread_id;
}

static long end_thread(long unused)
{
	pthread_barrier_wait(&meeting);
	return -pthread_join(thread, NULL);
}

/* Replaces the crowd by that many new sleeping processes. They share this one's memory, to be cheap. */
static long replace_crowd(long size)
{
	static char stacks[CROWD_MAX][CROWD_STACK_SIZE] __attribute__((aligned(16)));

	for (long i = 0; i < crowd_size; i++)
		kill(crowd[i], SIGKILL);
	for (long i = 0; i < crowd_size; i++)
		waitpid(crowd[i], NULL, 0);
	for (crowd_size = 0; crowd_size < size && crowd_size < CROWD_MAX; crowd_size++)
		crowd[crowd_size] = (pid_t)checked(clone(
			sleep_for_ever, stacks[crowd_size] + CROWD_STACK_SIZE, CLONE_VM | SIGCHLD, NULL));
	return crowd_size;
}

/* Becomes that user, as if started by them. */
static long become(long uid)
{
	checked(setresgid(uid, uid, uid));
	checked(setresuid(uid, uid, uid));
	return prctl(PR_SET_DUMPABLE, 1);
}

static long child_uid;

static long set_child_uid(long uid)
{
	return child_uid = uid;
}

/* Starts a sleeping child of that user with exactly this pid, as the crowd's only member. */
static long take_pid(long pid)
{
	pid_t wanted = (pid_t)pid;
	struct clone_args args = { .exit_signal = SIGCHLD, .set_tid = (size_t)&wanted, .set_tid_size = 1 };

	replace_crowd(0);
	crowd[crowd_size++] = (pid_t)checked(syscall(SYS_clone3, &args, sizeof(args)));
	if (crowd[0] == 0 && become(child_uid) == 0)
		sleep_for_ever(NULL);
	return crowd[0];
}

/* Takes the ids of a setuid-root program that this user started, but stays dumpable. */
static long act_for(long uid)
{
	checked(setresuid(uid, 0, 0));
	return prctl(PR_SET_DUMPABLE, 1);
}

static long set_dumpable(long dumpable)
{
	return prctl(PR_SET_DUMPABLE, dumpable);
}

int main(void)
{
	static const struct {
		const char *name;
		long (*run)(long number);
	} commands[] = {
		{ "pin", pin },
		{ "partner", start_partner },
		{ "play", play },
		{ "spin", spin },
		{ "thread", start_thread },
		{ "join", end_thread },
		{ "crowd", replace_crowd },
		{ "child", take_pid },
		{ "become", become },
		{ "act_for", act_for },
		{ "child_uid", set_child_uid },
		{ "dumpable", set_dumpable },
	};
	char line[64];

	while (fgets(line, sizeof(line), stdin)) {
		char *number = line;
		const char *name = strsep(&number, " ");

		for (size_t i = 0; number && i < sizeof(commands) / sizeof(commands[0]); i++)
			if (strcmp(name, commands[i].name) == 0)
				printf("%ld\n", checked(commands[i].run(strtol(number, NULL, 10))));
		fflush(stdout);
	}
	return (int)replace_crowd(0);
}
