/* Decodes the events of the system gpu_scheduler, by the formats that the running kernel states. */
#pragma once

#include "sources/gpu/job_event.h"

#include <event-parse.h>

#define JOB_SYSTEM "gpu_scheduler"
#define JOB_NAMINGS 2

/* The events were renamed in Linux 6.17. */
extern const char *const job_event_names[JOB_NAMINGS][JOB_STEP_COUNT];

/* A zeroed one is empty. */
struct job_format {
	struct tep_handle *tep;
	struct {
		int id;
		struct tep_format_field *type, *tid, *fence, *sequence, *ring, *device;
	} steps[JOB_STEP_COUNT];
};

/* Takes the text of one event's file `format`. -EINVAL if it lacks a field. */
int job_format_add(struct job_format *format, enum job_step step, const char *text);
void job_format_clear(struct job_format *format);

/* Fills in all but the time and the CPU. False for another event, or one that is cut short. */
bool job_format_decode(const struct job_format *format, const void *record, size_t size,
                       struct job_event *ret);
