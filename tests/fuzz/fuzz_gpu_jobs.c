/* Events of the GPU scheduler, each after a byte with its size, through the decoder and the book of jobs. */
#include "fuzz/fuzz.h"
#include "sources/gpu/job_book.h"
#include "sources/gpu/job_format.h"

#include <assert.h>
#include <hwmond/cleanup.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define STEP_NS INT64_C(3000000000) /* so that a small input outlasts a job's life */

static const struct job_format *format_of_linux_6_17(void)
{
	static struct job_format format;
	char text[512];

	for (enum job_step step = 0; step < JOB_STEP_COUNT && !format.steps[step].type; step++) {
		snprintf(text, sizeof(text),
		         "name: %s\nID: %d\nformat:\n"
		         "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		         "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		         "\tfield:__data_loc char[] name;\toffset:8;\tsize:4;\tsigned:0;\n"
		         "\tfield:__data_loc char[] dev;\toffset:12;\tsize:4;\tsigned:0;\n"
		         "\tfield:u64 fence_context;\toffset:16;\tsize:8;\tsigned:0;\n\n"
		         "print fmt: \"job\"\n",
		         job_event_names[0][step], step + 1);
		if (job_format_add(&format, step, text) < 0)
			abort();
	}
	return &format;
}

static bool check_order(void *user, const struct trace_event *event)
{
	int64_t *previous_ns = user;

	assert(event->time_ns >= *previous_ns);
	*previous_ns = event->time_ns;
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct job_book book = { 0 };
	int64_t now_ns = 0, previous_ns = 0;

	for (size_t at = 1, length; at < size; at += length + 1) {
		AUTO_FREE void *record = malloc((length = MIN(data[at - 1], size - at)) ?: 1);
		struct job_event event;

		if (!job_format_decode(format_of_linux_6_17(), memcpy(record, data + at, length), length,
		                       &event))
			event = (struct job_event){ .step = JOB_EVENTS_LOST };
		event.time_ns = now_ns += STEP_NS;
		job_book_add(&book, &event, &(struct job_owner){ event.tid, "job", "gpu" });
		job_book_settle(&book, now_ns);
	}
	job_book_read(&book, 0, INT64_MAX, check_order, &previous_ns);
	job_book_clear(&book);
	return 0;
}
