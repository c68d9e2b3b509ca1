#include "recorder/per_host.h"

#include <string.h>
#include <sys/stat.h>

#include "base/report.h"

struct peers *per_host_meet(const char *folder, char ret_path[static PATH_MAX], int *ret_leader_fd)
{
	char host[HOST_NAME_MAX + 1] = "";
	AUTO_FREE char *absolute =
		mkdir(folder, 0777) == 0 || errno == EEXIST ? realpath(folder, NULL) : NULL;
	struct peers *peers = NULL;
	int r = absolute ? 0 : -errno;

	*ret_leader_fd = -1;
	gethostname(host, sizeof(host) - 1);
	for (char *slash; (slash = strchr(host, '/'));)
		*slash = '_';
	if (absolute && snprintf(ret_path, PATH_MAX, "%s/%s.zst", absolute, host) >= PATH_MAX)
		r = -ENAMETOOLONG;
	if (r == 0)
		r = peers_meet(ret_path, &peers, ret_leader_fd);
	if (r < 0)
		report(0, "cannot record into %s: %s; the command runs without", folder, strerror(-r));
	return peers;
}
