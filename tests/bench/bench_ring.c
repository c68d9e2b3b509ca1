/*
 * bench_ring SERIES: gives the real server a day of samples without waiting for it, and asks for all of them.
 * Prints the resident bytes that the day took, the CPU nanoseconds of the query and the bytes of its reply.
 */
#include "base/clock.h"
#include "base/file.h"
#include "fuzz/server_rig.h"

#include <err.h>
#include <fcntl.h>
#include <sys/param.h>

#define DAY_MS INT64_C(86400000)
#define FAST_MS 70000 /* at the end of the day, to fill the finest level too */
#define TRIALS 5

static int64_t resident_bytes(void)
{
	char text[4096];
	const char *field;

	if (file_read_text(AT_FDCWD, text, sizeof(text), "/proc/self/smaps_rollup") < 0 ||
	    !(field = strstr(text, "Anonymous:")))
		errx(EXIT_FAILURE, "cannot read /proc/self/smaps_rollup");
	return 1024 * strtoll(field + strlen("Anonymous:"), NULL, 10);
}

static void add_series(struct rig *rig, struct family *family, long count)
{
	for (long i = 0; i < count; i++) {
		char label[24];
		struct series *series = store_series(rig->service->store, family, label,
		                                     snprintf(label, sizeof(label), "%ld", i) + 1);

		if (!series)
			errx(EXIT_FAILURE, "the store is full");
		series->gap_reason = &rig->ingest->own_cost.gap_reason;
	}
}

static void live_a_day(struct store *store, const struct family *family)
{
	int64_t end_ms = time_floor(clock_wall_ms(), 1000);
	uint32_t noise = 1;

	for (int64_t now_ms = end_ms - DAY_MS - FAST_MS; now_ms < end_ms;) {
		uint32_t length_ms = now_ms < end_ms - FAST_MS ? 1000 : 100;

		for (size_t i = 0; i < family->count; i++) {
			noise = noise * 1664525 + 1013904223;
			series_add(family->series[i], noise * 0x1p-32, 1, 1, length_ms);
		}
		now_ms += length_ms;
		store_close_tick(store, now_ms, length_ms);
	}
}

/* Returns the size of the reply. The time includes reading it. */
static size_t ask_for_the_day(struct rig *rig, int64_t *ret_ns)
{
	static const char request[] = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"history\",\"params\":"
				      "{\"metrics\":\"cpu_busy_ratio\",\"since\":-86400}}\n";
	static char piece[1 << 18];
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int64_t start_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
	size_t size = 0;
	ssize_t got;

	if (fd < 0 || connect(fd, &rig->address, rig->address_size) < 0 ||
	    send(fd, request, strlen(request), 0) < 0)
		err(EXIT_FAILURE, "cannot reach the server");
	do {
		server_step(rig->server, 0);
		got = recv(fd, piece, sizeof(piece), 0);
		if (got == 0 || (got > 0 && size == 0 && memmem(piece, MIN(got, 64), "\"error\"", 7)))
			errx(EXIT_FAILURE, "the query was refused: %.*s", (int)got, piece);
		size += MAX(got, 0);
	} while (got < 0 || piece[got - 1] != '\n');
	*ret_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	return size;
}

int main(int argc, char **argv)
{
	int64_t bytes, best_ns = INT64_MAX, query_ns;
	struct family *family;
	size_t reply_size = 0;
	struct rig rig;

	if (argc != 2)
		errx(EXIT_FAILURE, "usage: bench_ring SERIES");
	rig_start(&rig, false);
	family = store_family(rig.service->store, "cpu_busy_ratio");
	bytes = -resident_bytes();
	add_series(&rig, family, strtol(argv[1], NULL, 10));
	live_a_day(rig.service->store, family);
	bytes += resident_bytes();
	for (int trial = 0; trial < TRIALS; trial++) {
		reply_size = ask_for_the_day(&rig, &query_ns);
		best_ns = MIN(best_ns, query_ns);
	}
	printf("%lld %lld %zu\n", (long long)bytes, (long long)best_ns, reply_size);
	return EXIT_SUCCESS;
}
