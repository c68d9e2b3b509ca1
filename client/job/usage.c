#include "job/usage.h"

#include <math.h>

#define BLOCK_BYTES 512

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

struct usage usage_of(const struct rusage *reaped)
{
	return (struct usage){ seconds_of(reaped->ru_utime),
		               seconds_of(reaped->ru_stime),
		               (double)reaped->ru_nvcsw,
		               (double)reaped->ru_nivcsw,
		               BLOCK_BYTES * (double)reaped->ru_inblock,
		               BLOCK_BYTES * (double)reaped->ru_oublock,
		               1024 * (double)reaped->ru_maxrss };
}

void usage_add(struct usage *sum, struct usage more)
{
	sum->user_seconds += more.user_seconds;
	sum->system_seconds += more.system_seconds;
	sum->voluntary_switches += more.voluntary_switches;
	sum->preempted_switches += more.preempted_switches;
	sum->disk_read_bytes += more.disk_read_bytes;
	sum->disk_write_bytes += more.disk_write_bytes;
	sum->max_rss_bytes = fmax(sum->max_rss_bytes, more.max_rss_bytes);
}
