#include "base/log.h"

#include "base/clock.h"
#include "base/map.h"

#include <hwmond/utf8.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define LIMIT_WINDOW_MS 10000
#define LIMIT_BURST 20

struct limit {
	uint64_t key;
	int64_t window_start_ms;
	unsigned count;
};

/* The one mutable global: a process has one log. */
static struct {
	const char *role;
	int journal_fd;
	struct limit limits[32];
} logger = { .role = "supervisor", .journal_fd = -1 };

static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	char expected[48];
	struct stat st;

	if (!stream || fstat(STDERR_FILENO, &st) < 0)
		return false;
	snprintf(expected, sizeof(expected), "%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
	return strcmp(stream, expected) == 0;
}

/*
 * sd_journal_send() keeps a descriptor that a child cannot close and reopen, and sends to an address, which
 * the sandbox forbids. A connected socket speaks the same protocol.
 */
void log_open(const char *role)
{
	static const struct sockaddr_un journal = { AF_UNIX, "/run/systemd/journal/socket" };

	memset(&logger, 0, sizeof(logger));
	logger.role = role;
	logger.journal_fd = -1;
	if (!stderr_is_journal())
		return;
	logger.journal_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (logger.journal_fd >= 0 && connect(logger.journal_fd, &journal, sizeof(journal)) < 0)
		close_fd(&logger.journal_fd);
}

static void deliver(int priority, const char *fields, const char *message)
{
	char entry[2048];
	int length = snprintf(entry, sizeof(entry),
	                      "SYSLOG_IDENTIFIER=hwmond\nPRIORITY=%d\nHWMOND_ROLE=%s\n%sMESSAGE=%s\n",
	                      priority, logger.role, fields ?: "", message);

	if (logger.journal_fd >= 0 && length < (int)sizeof(entry) &&
	    write(logger.journal_fd, entry, length) > 0)
		return;
	fprintf(stderr, "hwmond: %s\n", message);
}

static struct limit *limit_find(uint64_t key)
{
	struct limit *oldest = logger.limits;

	for (struct limit *limit = logger.limits; limit < logger.limits + ARRAY_SIZE(logger.limits);
	     limit++) {
		if (limit->key == key)
			return limit;
		if (limit->window_start_ms < oldest->window_start_ms)
			oldest = limit;
	}
	*oldest = (struct limit){ .key = key, .window_start_ms = clock_monotonic_ms() };
	return oldest;
}

void log_fields(int priority, const char *fields, const char *format, ...)
{
	struct limit *limit = limit_find((uintptr_t)format ^ (fields ? map_hash(fields, strlen(fields)) : 0));
	int64_t now_ms = clock_monotonic_ms();
	unsigned suppressed = 0;
	char message[1100];
	va_list args;

	if (now_ms - limit->window_start_ms >= LIMIT_WINDOW_MS) {
		suppressed = limit->count > LIMIT_BURST ? limit->count - LIMIT_BURST : 0;
		*limit = (struct limit){ .key = limit->key, .window_start_ms = now_ms };
	}
	if (++limit->count > LIMIT_BURST)
		return;

	va_start(args, format);
	vsnprintf(message, 1024, format, args);
	va_end(args);
	utf8_make_printable(message, strlen(message));
	if (suppressed)
		sprintf(message + strlen(message), " (%u like it were left out)", suppressed);
	deliver(priority, fields, message);
}
