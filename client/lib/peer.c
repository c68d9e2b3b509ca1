#include "peer.h"

#include <fcntl.h>
#include <hwmond/cleanup.h>

#define DEFAULT_OVERFLOW_UID 65534

/* Reads the first `count` numbers of a small file. */
static bool read_numbers(const char *path, unsigned long *numbers, size_t count)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[128] = "", *at = text, *end;

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return false;
	for (size_t i = 0; i < count; i++, at = end) {
		numbers[i] = strtoul(at, &end, 10);
		if (end == at)
			return false;
	}
	return true;
}

/* The first namespace maps all 2^32 - 1 uids in one range. */
static bool in_user_namespace(void)
{
	unsigned long range[3];

	return read_numbers("/proc/self/uid_map", range, 3) && range[2] != (uid_t)-1;
}

bool peer_is_trusted(uid_t uid)
{
	unsigned long overflow_uid;

	if (uid == 0 || uid == geteuid())
		return true;
	if (!read_numbers("/proc/sys/kernel/overflowuid", &overflow_uid, 1))
		overflow_uid = DEFAULT_OVERFLOW_UID;
	return uid == overflow_uid && in_user_namespace();
}
