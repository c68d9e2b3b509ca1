/*
 * The least that the work can cost.
 *   bench_floor tick              reads the four tables once a second, and scans their digits
 *   bench_floor serve PATH BYTES  answers each request on a Unix socket with one fixed line
 */
#include <err.h>
#include <fcntl.h>
#include <hwmond/cleanup.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

static uint64_t sum_numbers(const char *text, ssize_t size)
{
	uint64_t sum = 0, number = 0;

	for (ssize_t i = 0; i < size; i++) {
		if (text[i] >= '0' && text[i] <= '9') {
			number = number * 10 + (text[i] - '0');
		} else {
			sum += number;
			number = 0;
		}
	}
	return sum;
}

static _Noreturn void tick(void)
{
	static const char *const paths[] = { "/proc/stat", "/proc/meminfo", "/proc/diskstats",
		                             "/proc/net/dev" };
	static char text[1 << 16];
	int fds[ARRAY_SIZE(paths)];

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if ((fds[i] = open(paths[i], O_RDONLY | O_CLOEXEC)) < 0)
			err(EXIT_FAILURE, "%s", paths[i]);
	for (;; sleep(1))
		for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
			__asm__ volatile("" : : "r"(sum_numbers(text, pread(fds[i], text, sizeof(text), 0))));
}

static void watch(int epoll_fd, int fd)
{
	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } }) < 0)
		err(EXIT_FAILURE, "epoll_ctl");
}

static _Noreturn void serve(const char *path, size_t size)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int listen_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	char *reply = size > 0 ? malloc(size) : NULL, request[512];
	struct epoll_event event;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (!reply || listen_fd < 0 || bind(listen_fd, &address, sizeof(address)) < 0 ||
	    listen(listen_fd, 8) < 0)
		err(EXIT_FAILURE, "%s", path);
	memset(reply, 'x', size - 1);
	reply[size - 1] = '\n';
	watch(epoll_fd, listen_fd);
	for (;;) {
		if (epoll_wait(epoll_fd, &event, 1, -1) != 1)
			continue;
		if (event.data.fd == listen_fd)
			watch(epoll_fd, accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC));
		else if (recv(event.data.fd, request, sizeof(request), 0) <= 0 ||
		         send(event.data.fd, reply, size, MSG_NOSIGNAL) < 0)
			close(event.data.fd);
	}
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "tick") == 0)
		tick();
	if (argc == 4 && strcmp(argv[1], "serve") == 0)
		serve(argv[2], strtoul(argv[3], NULL, 10));
	errx(EXIT_FAILURE, "usage: bench_floor tick | serve PATH BYTES");
}
