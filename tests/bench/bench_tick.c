/*
 * bench_tick CPUS: prints the microseconds of CPU time that one second's tick spends on the BPF maps and the
 * rows of `waits`, on a made-up machine. On each CPU ten processes run, and each waits behind one other.
 */
#include "base/clock.h"
#include "sources/output_control.h"
#include "sources/sched/tally.h"
#include "sources/sched/wait_rows.h"
#include "unit/hook_fixture.h"

#include <err.h>
#include <sys/socket.h>

#define PROCESSES_FOR_EACH_CPU 10
#define TICKS 31
#define EVICTION_BYTES (64 << 20)

static void play_second(struct fake_hook *hook, struct tally *tally, bool first)
{
	for (unsigned cpu = 0; cpu < hook->maps.cpu_count; cpu++) {
		__u32 base = 1 + cpu * PROCESSES_FOR_EACH_CPU;

		for (__u32 i = 0; i < PROCESSES_FOR_EACH_CPU; i++) {
			struct hook_thread *thread = fake_switch(hook, base + i, cpu);

			if (first)
				fake_tell(hook, base + i, HOOK_BEGIN, cpu);
			thread->wait_ns += thread->longest_ns = 5 * NS_PER_MS;
			thread->waits++;
			fake_blame(hook, cpu, base + i, base + (i + 1) % PROCESSES_FOR_EACH_CPU,
			           5 * NS_PER_MS);
		}
		hook->maps.cpus[cpu].counts.short_waits[10] += 100000;
		tally_drain(tally);
	}
}

/* Returns a socket whose other end a child reads, as the server would. */
static int start_reader(void)
{
	static char message[1 << 18];
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) < 0)
		err(EXIT_FAILURE, "socketpair");
	if (fork() != 0)
		return pair[0];
	close(pair[0]);
	while (read(pair[1], message, sizeof(message)) > 0)
		;
	_exit(0);
}

static int compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int argc, char **argv)
{
	static struct channel channel;
	static struct sched_shared shared;
	static struct output out;
	static volatile char eviction[EVICTION_BYTES];
	struct fake_hook *hook = fake_hook_new(argc == 2 ? strtoul(argv[1], NULL, 10) : 384);
	struct tally *tally = tally_new(&hook->maps, &hook->cpus, false, 0);
	uint64_t overflows[HOOK_OVERFLOW_COUNT];
	int64_t costs_ns[TICKS], median_ns;
	struct wait_rows rows;

	channel.fd = start_reader();
	if (!tally || output_init(&out, &channel, &source_sched, 0) < 0)
		errx(EXIT_FAILURE, "out of memory");
	wait_rows_init(&rows, -1, &shared);
	for (int64_t i = 0; i < TICKS; i++) {
		struct record_tick tick = {
			.time_ms = (i + 1) * 1000, .length_ms = 1000, .row_seconds = 1, .row_elapsed = 1
		};
		struct waited_second second = { .elapsed_ns = NS_PER_S };

		play_second(hook, tally, i == 0);
		/* After a second, a real tick finds nothing in the caches. */
		for (size_t at = 0; at < EVICTION_BYTES; at += 64)
			eviction[at]++;
		costs_ns[i] = -clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
		output_begin(&out, &tick, 1);
		tally_take_period(tally, (i + 1) * NS_PER_S, overflows);
		second.activity = tally_take_activity(tally, (i + 1) * NS_PER_S);
		wait_rows_send(&rows, &second, &out);
		output_commit(&out, &tick);
		channel_flush(&channel);
		costs_ns[i] += clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
		if (second.activity->blame_count != (size_t)hook->maps.cpu_count * PROCESSES_FOR_EACH_CPU)
			errx(EXIT_FAILURE, "some waits were not read");
	}
	qsort(costs_ns, TICKS, sizeof(*costs_ns), compare);
	median_ns = costs_ns[TICKS / 2];
	printf("%.1f\n", (double)median_ns / NS_PER_US);
	return 0;
}
