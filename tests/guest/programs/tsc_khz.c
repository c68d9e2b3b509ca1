/* Prints the frequency of the host's time stamp counter, which an emulated guest reads as its own. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct instant {
	double ms, ticks;
};

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static struct instant read_both(void)
{
	for (;;) {
		double before_ms = now_ms(), ticks = (double)__builtin_ia32_rdtsc();

		if (now_ms() - before_ms < 0.02)
			return (struct instant){ before_ms, ticks };
	}
}

int main(void)
{
	struct instant start = read_both(), end;

	usleep(200000);
	end = read_both();
	printf("%.0f\n", (end.ticks - start.ticks) / (end.ms - start.ms));
	return 0;
}
