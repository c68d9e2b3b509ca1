#include "server/methods/service.h"

#include "base/log.h"

#include <stdarg.h>

void service_steer(struct service *service)
{
	steering_update(service->ingest, leases_merge(&service->leases, service->settings->period_ms,
	                                              now_monotonic_ms(service->now)));
}

void call_log(const struct call *call, int priority, const char *format, ...)
{
	char fields[48], action[512];
	va_list args;

	va_start(args, format);
	vsnprintf(action, sizeof(action), format, args);
	va_end(args);
	snprintf(fields, sizeof(fields), "HWMOND_CALLER_UID=%u\n", call->caller.uid);
	log_fields(priority, fields, "uid %u %s", call->caller.uid, action);
}
