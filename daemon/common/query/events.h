/* The parameters of `events`, and the cursor that leads from page to page. */
#pragma once

#include "common/query/request.h"

extern const struct param events_params[];

/* All that the next page needs to know, in units of the answerer's choice. */
struct events_cursor {
	int64_t since, until; /* not negative */
	int64_t context;
};

/*
 * Reads the parameter `cursor` if it is given. Otherwise *ret has the window in Unix milliseconds, and the
 * context 0. Returns 0 or request_fail().
 */
int events_parse(struct request *request, struct events_cursor *ret);
int events_refuse_cursor(struct request *request);

/* NULL on the last page. */
void events_write_cursor(struct json_out *out, const struct events_cursor *cursor);
