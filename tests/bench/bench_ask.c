/*
 * bench_ask PATH|PORT REQUEST ENDING COUNT PAUSE_MS
 * Repeats a request on one connection, to a Unix socket or a loopback port, and reads each reply up to
 * ENDING. Prints the nanoseconds and the bytes of each round trip.
 */
#include "base/clock.h"

#include <arpa/inet.h>
#include <err.h>
#include <hwmond/cleanup.h>
#include <string.h>
#include <sys/un.h>

static int connect_to(const char *where)
{
	struct sockaddr_un path = { .sun_family = AF_UNIX };
	struct sockaddr_in port = { AF_INET, htons(strtoul(where, NULL, 10)), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(where[0] == '/' ? AF_UNIX : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(path.sun_path, sizeof(path.sun_path), "%s", where);
	if (fd < 0 ||
	    (where[0] == '/' ? connect(fd, &path, sizeof(path)) : connect(fd, &port, sizeof(port))) < 0)
		err(EXIT_FAILURE, "cannot connect to %s", where);
	return fd;
}

static size_t ask(int fd, const char *request, const char *ending)
{
	static char reply[1 << 22];
	size_t size = 0, ending_size = strlen(ending);

	if (send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
		err(EXIT_FAILURE, "send");
	while (size < ending_size || memcmp(reply + size - ending_size, ending, ending_size) != 0) {
		ssize_t got = recv(fd, reply + size, sizeof(reply) - size, 0);

		if (got <= 0)
			errx(EXIT_FAILURE, "the reply ended early");
		size += got;
	}
	return size;
}

int main(int argc, char **argv)
{
	long count, pause_ms;
	int fd;

	if (argc != 6)
		errx(EXIT_FAILURE, "usage: bench_ask PATH|PORT REQUEST ENDING COUNT PAUSE_MS");
	fd = connect_to(argv[1]);
	count = strtol(argv[4], NULL, 10);
	pause_ms = strtol(argv[5], NULL, 10);
	/* So that nothing is written, and no reader woken, between round trips. */
	setvbuf(stdout, malloc(1 << 20), _IOFBF, 1 << 20);
	for (long i = 0; i < count; i++) {
		int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
		size_t size = ask(fd, argv[2], argv[3]);

		printf("%lld %zu\n", (long long)(clock_now_ns(CLOCK_MONOTONIC) - start_ns), size);
		if (pause_ms > 0)
			usleep(pause_ms * 1000);
	}
	return EXIT_SUCCESS;
}
