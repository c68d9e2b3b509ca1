#include "supervisor/notify.h"

#include "base/clock.h"
#include "sources/registry.h"

#include <string.h>
#include <systemd/sd-daemon.h>

#define LIST_MAX 320

void notify_health(const struct health *health, bool settings_refused)
{
	char running[LIST_MAX] = "", missing[LIST_MAX] = "";

	for (size_t i = 0; registry_source(i) != &source_daemon; i++) {
		/* The server handles clients' bytes, so even this number is not trusted. */
		enum state state = health->states[i] < STATE_COUNT ? health->states[i] : STATE_FAILED;
		char *list = state == STATE_RUNNING ? running : missing;
		size_t used = strlen(list);

		used += snprintf(list + used, LIST_MAX - used, "%s%s", used ? ", " : "",
		                 registry_source(i)->name);
		if (state != STATE_RUNNING)
			snprintf(list + used, LIST_MAX - used, " (%s)", state_name(state));
	}
	sd_notifyf(false, "READY=1\nWATCHDOG=1\nSTATUS=%sRunning: %s. Missing: %s.",
	           settings_refused ? "New settings refused, the old ones stay in force. " : "",
	           *running ? running : "none", *missing ? missing : "none");
}

void notify_reloading(void)
{
	sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%lld",
	           (long long)(clock_now_ns(CLOCK_MONOTONIC) / NS_PER_US));
}
