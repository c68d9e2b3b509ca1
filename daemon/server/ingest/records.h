/* Workers are privileged, but they parse what the kernel and devices say, so every record is checked. */
#pragma once

#include "server/ingest/worker_link.h"

/* Takes in one message, aligned to 8 bytes. -EBADMSG means that the worker cannot be trusted any more. */
int records_receive(struct intake *intake, struct worker_link *link, const unsigned char *message,
                    size_t size);
