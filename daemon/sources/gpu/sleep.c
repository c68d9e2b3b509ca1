#include "sources/gpu/sleep.h"

#include "base/clock.h"
#include "base/file.h"

#include <string.h>

/* Time to start suspending once the delay is over. The half keeps the end of a rest clear of a tick. */
#define REST_MARGIN_MS 1500

bool device_asleep(int device_fd)
{
	char status[32];

	if (file_read_text(device_fd, status, sizeof(status), "power/runtime_status") < 0)
		return false;
	return strcmp(status, "suspended") == 0 || strcmp(status, "suspending") == 0 ||
	       strcmp(status, "resuming") == 0;
}

bool device_may_suspend(int device_fd)
{
	char control[32];

	return file_read_text(device_fd, control, sizeof(control), "power/control") > 0 &&
	       strcmp(control, "auto") == 0;
}

int64_t device_suspend_delay_ms(int device_fd)
{
	int64_t delay_ms;

	if (!device_may_suspend(device_fd) ||
	    file_read_i64(device_fd, &delay_ms, "power/autosuspend_delay_ms") < 0)
		return -1;
	return delay_ms >= 0 && delay_ms <= INT32_MAX ? delay_ms : -1;
}

void pace_note_reading(struct pace *pace, int64_t now_ns, double load, int64_t delay_ms)
{
	if (delay_ms < 0 || load >= IDLE_BELOW_RATIO || !pace->has_baseline)
		pace->rest_until_ns = 0;
	else
		pace->rest_until_ns = now_ns + (delay_ms + REST_MARGIN_MS) * NS_PER_MS;
	pace->has_baseline = true;
}

static bool connector_lit(int card_fd, const char *name)
{
	char enabled[16], dpms[16];

	return file_read_text(card_fd, enabled, sizeof(enabled), "%s/enabled", name) > 0 &&
	       strcmp(enabled, "enabled") == 0 &&
	       file_read_text(card_fd, dpms, sizeof(dpms), "%s/dpms", name) > 0 && strcmp(dpms, "On") == 0;
}

bool device_drives_display(int device_fd)
{
	AUTO(closedir) DIR *nodes = file_list(device_fd, "drm");

	FOREACH_DIRENT(node, nodes) {
		AUTO(closedir) DIR *card = file_list(dirfd(nodes), "%s", node->d_name);

		FOREACH_DIRENT(entry, card)
			if (strncmp(entry->d_name, "card", 4) == 0 &&
			    connector_lit(dirfd(card), entry->d_name))
				return true;
	}
	return false;
}
