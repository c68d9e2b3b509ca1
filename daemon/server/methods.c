#include "server/rpc.h"

// clang-format off
const struct method methods[] = {
	{ "hello",       RIGHT_GREET,   method_hello },
	{ "status",      RIGHT_READ,    method_status },
	{ "describe",    RIGHT_READ,    method_describe,    { { "metrics", PARAM_STRINGS } } },
	{ "topology",    RIGHT_READ,    method_topology },
	{ "snapshot",    RIGHT_READ,    method_snapshot,    { { "metrics", PARAM_STRINGS }, { "totals", PARAM_BOOL } } },
	{ "history",     RIGHT_READ,    method_history,     { { "metrics", PARAM_STRINGS }, { "since", PARAM_NUMBER },
	                                                      { "until", PARAM_NUMBER }, { "step", PARAM_NUMBER },
	                                                      { "extremes", PARAM_BOOL } } },
	{ "subscribe",   RIGHT_READ,    method_subscribe,   { { "metrics", PARAM_STRINGS }, { "interval", PARAM_NUMBER },
	                                                      { "totals", PARAM_BOOL } } },
	{ "unsubscribe", RIGHT_READ,    method_unsubscribe, { { "subscription", PARAM_INTEGER } } },
	{ "tasks",       RIGHT_READ,    method_tasks,       { { "pid", PARAM_INTEGER }, { "threads", PARAM_BOOL },
	                                                      { "sort", PARAM_STRING }, { "limit", PARAM_INTEGER },
	                                                      { "time", PARAM_NUMBER } } },
	{ "pause",       RIGHT_CONTROL, method_pause,       { { "sources", PARAM_STRINGS }, { "seconds", PARAM_NUMBER } } },
	{ "resume",      RIGHT_CONTROL, method_resume,      { { "sources", PARAM_STRINGS } } },
	{ "events",      RIGHT_ADMIN,   method_events,      { { "since", PARAM_NUMBER }, { "until", PARAM_NUMBER },
	                                                      { "cursor", PARAM_STRING } } },
	{ "oa_select",   RIGHT_ADMIN,   method_oa_select,   { { "gpu", PARAM_STRING }, { "set", PARAM_STRING } } },
	{ 0 },
};
// clang-format on
