/*
 * wait_stage SCENE CPU OTHER_CPU VICTIM_UID HOG_UID: makes processes named "victim" wait for a CPU behind
 * ones named "hog". When the scene is over it prints JSON: their pids, and each victim's wait from its own
 * schedstat. The processes stay until the input ends.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 10
#define HOLD_MS 50
#define DOZES 8
#define DOZE_MS 250
#define CROWD 6
#define BRIEF_LIVES 40
#define PARTS_MAX 64

struct stage {
	int cpu, other_cpu;
	uid_t victim_uid, hog_uid;
	int there[2], back[2], done[2];
	volatile bool over, dozing;
	int hog_count, victim_count;
	pid_t hogs[PARTS_MAX], victims[PARTS_MAX];
	double waits[PARTS_MAX];
};

static int checked(long result)
{
	if (result < 0)
		err(EXIT_FAILURE, "a system call failed");
	return (int)result;
}

static double now_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void spin(clockid_t clock, double ms)
{
	for (double end = now_ms(clock) + ms; now_ms(clock) < end;)
		;
}

static void pin(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	checked(sched_setaffinity(pid, sizeof(set), &set));
}

static void signal_to(const int pipe_fds[2])
{
	checked(write(pipe_fds[1], "", 1));
}

static void wait_on(const int pipe_fds[2])
{
	checked(read(pipe_fds[0], &(char){ 0 }, 1));
}

static bool read_line(pid_t pid, const char *name, char ret[static 256])
{
	FILE *file;

	snprintf(ret, 256, "/proc/%d/%s", pid, name);
	file = fopen(ret, "re");
	if (!file)
		return false;
	if (!fgets(ret, 256, file))
		err(EXIT_FAILURE, "cannot read %s", name);
	fclose(file);
	return true;
}

static double waited(pid_t pid)
{
	char text[256];

	if (!read_line(pid, "schedstat", text))
		err(EXIT_FAILURE, "cannot open schedstat");
	return strtod(strchr(text, ' '), NULL) / 1e9;
}

/* A real-time priority keeps whatever else the machine runs out of the scene. 0 is none, and -1 SCHED_IDLE.
 */
static void become(const char *name, uid_t uid, int cpu, int priority)
{
	prctl(PR_SET_NAME, name);
	checked(sched_setscheduler(0,
	                           priority > 0   ? SCHED_FIFO
	                           : priority < 0 ? SCHED_IDLE
	                                          : SCHED_OTHER,
	                           &(struct sched_param){ priority > 0 ? priority : 0 }));
	pin(0, cpu);
	checked(setresgid(uid, uid, uid));
	checked(setresuid(uid, uid, uid));
	prctl(PR_SET_DUMPABLE, 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

typedef void part(struct stage *stage);

static pid_t cast(struct stage *stage, bool victim, int priority, part *play)
{
	int index = victim ? stage->victim_count++ : stage->hog_count++;
	pid_t pid = checked(fork());

	if (pid != 0) {
		wait_on(stage->done);
		return (victim ? stage->victims : stage->hogs)[index] = pid;
	}
	become(victim ? "victim" : "hog", victim ? stage->victim_uid : stage->hog_uid, stage->cpu, priority);
	signal_to(stage->done);
	play(stage);
	signal_to(stage->done);
	for (;;)
		pause();
}

static void await_parts(struct stage *stage, int count)
{
	while (count-- > 0)
		wait_on(stage->done);
}

/* A victim can wait once more on its way to sleep. One that has ended has noted its own wait. */
static void note_waits(struct stage *stage)
{
	char text[256];

	for (int i = 0; i < stage->victim_count; i++) {
		while (read_line(stage->victims[i], "stat", text) && !strstr(text, ") S "))
			usleep(1000);
		stage->waits[i] = stage->waits[i] ?: waited(stage->victims[i]);
	}
}

static void be_woken(struct stage *stage)
{
	for (int round = 0; round < ROUNDS; round++) {
		wait_on(stage->there);
		signal_to(stage->back);
	}
}

static void wake_and_hold(struct stage *stage)
{
	for (int round = 0; round < ROUNDS; round++) {
		usleep(HOLD_MS * 1000);
		signal_to(stage->there);
		spin(CLOCK_MONOTONIC, HOLD_MS);
		wait_on(stage->back);
	}
}

/* Ten waits of 50 ms. */
static void play_block(struct stage *stage)
{
	cast(stage, true, 1, be_woken);
	cast(stage, false, 2, wake_and_hold);
	await_parts(stage, 2);
}

static void be_moved(struct stage *stage)
{
	for (int round = 0; round < ROUNDS; round++) {
		usleep(HOLD_MS * 1000);
		pin(0, stage->cpu);
		signal_to(stage->there);
		while (sched_getcpu() == stage->cpu)
			;
	}
}

static void hold_and_move(struct stage *stage)
{
	for (int round = 0; round < ROUNDS; round++) {
		wait_on(stage->there);
		spin(CLOCK_MONOTONIC, HOLD_MS);
		pin(stage->victims[0], stage->other_cpu);
	}
}

/* Ten waits of 50 ms that each end on another CPU. */
static void play_move(struct stage *stage)
{
	cast(stage, false, 2, hold_and_move);
	cast(stage, true, 1, be_moved);
	await_parts(stage, 2);
}

static void work_and_doze(struct stage *stage)
{
	checked(setpriority(PRIO_PROCESS, 0, 10));
	for (int round = 0; round < DOZES; round++) {
		pin(0, stage->cpu);
		spin(CLOCK_THREAD_CPUTIME_ID, 1);
		stage->dozing = true;
		usleep(DOZE_MS * 1000);
	}
	stage->over = true;
}

static void move_the_sleeper(struct stage *stage)
{
	while (!stage->over)
		if (stage->dozing) {
			stage->dozing = false;
			pin(stage->victims[0], stage->other_cpu);
		}
}

/* A victim that has had more than its share of a CPU stays on the queue as it sleeps, and is moved then. */
static void play_doze(struct stage *stage)
{
	cast(stage, true, 0, work_and_doze);
	cast(stage, false, 0, move_the_sleeper);
	await_parts(stage, 2);
}

static void live_briefly(struct stage *stage)
{
	for (int i = 0; i < BRIEF_LIVES; i++) {
		pid_t pid = checked(fork());

		if (pid == 0) {
			prctl(PR_SET_NAME, "victim");
			stage->waits[i] = waited(getpid());
			_exit(0);
		}
		stage->victims[stage->victim_count++] = pid;
		spin(CLOCK_MONOTONIC, 5);
		waitpid(pid, NULL, 0);
		usleep(5000);
	}
}

/* Children that wait for 5 ms behind their parent, and then end. */
static void play_brief(struct stage *stage)
{
	cast(stage, false, 1, live_briefly);
	await_parts(stage, 1);
}

static void spin_when_told(struct stage *stage)
{
	wait_on(stage->there);
	while (!stage->over)
		;
}

static void let_spin(struct stage *stage, int parts)
{
	for (int i = 0; i < parts; i++)
		signal_to(stage->there);
	usleep(1500 * 1000);
	stage->over = true;
	await_parts(stage, parts);
}

/* Victims that keep each other off one CPU. */
static void play_crowd(struct stage *stage)
{
	for (int i = 0; i < CROWD; i++)
		cast(stage, true, 0, spin_when_told);
	let_spin(stage, CROWD);
}

/* A victim in the cgroup of the file $QUOTA_PROCS, and a hog that takes only the time which that leaves. */
static void play_quota(struct stage *stage)
{
	pid_t victim = cast(stage, true, 0, spin_when_told);
	FILE *file = fopen(getenv("QUOTA_PROCS") ?: "", "we");

	if (!file || fprintf(file, "%d\n", victim) < 0 || fclose(file) != 0)
		err(EXIT_FAILURE, "cannot join the cgroup");
	cast(stage, false, -1, spin_when_told);
	let_spin(stage, 2);
}

static void serve(struct stage *stage)
{
	while (!stage->over) {
		signal_to(stage->there);
		wait_on(stage->back);
	}
}

static void return_ball(struct stage *stage)
{
	for (;;) {
		wait_on(stage->there);
		signal_to(stage->back);
	}
}

/* A storm of switches that lasts until the input ends. */
static void play_storm(struct stage *stage)
{
	cast(stage, false, 0, return_ball);
	cast(stage, true, 0, serve);
}

/* The same for a moment: waits of microseconds. */
static void play_rally(struct stage *stage)
{
	play_storm(stage);
	usleep(1000 * 1000);
	stage->over = true;
	await_parts(stage, 1);
}

static void report(const struct stage *stage)
{
	printf("{\"hogs\":[");
	for (int i = 0; i < stage->hog_count; i++)
		printf("%s%d", i ? "," : "", stage->hogs[i]);
	printf("],\"victims\":[");
	for (int i = 0; i < stage->victim_count; i++)
		printf("%s[%d,%f]", i ? "," : "", stage->victims[i], stage->waits[i]);
	printf("]}\n");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		part *play;
	} scenes[] = { { "block", play_block }, { "move", play_move },   { "brief", play_brief },
		       { "crowd", play_crowd }, { "quota", play_quota }, { "storm", play_storm },
		       { "rally", play_rally }, { "doze", play_doze } };
	struct stage *stage =
		mmap(NULL, sizeof(*stage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (argc != 6 || stage == MAP_FAILED)
		errx(EXIT_FAILURE, "usage: wait_stage SCENE CPU OTHER_CPU VICTIM_UID HOG_UID");
	*stage = (struct stage){ (int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10),
		                 strtoul(argv[4], NULL, 10), strtoul(argv[5], NULL, 10) };
	checked(pipe(stage->there));
	checked(pipe(stage->back));
	checked(pipe(stage->done));
	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++)
		if (strcmp(argv[1], scenes[i].name) == 0)
			scenes[i].play(stage);
	if (strcmp(argv[1], "storm") != 0)
		note_waits(stage);
	report(stage);
	while (getchar() != EOF)
		;
	return 0;
}
