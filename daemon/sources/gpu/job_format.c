#include "sources/gpu/job_format.h"

#include "base/map.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const char *const job_event_names[JOB_NAMINGS][JOB_STEP_COUNT] = {
	{ "drm_sched_job_queue", "drm_sched_job_run", "drm_sched_job_done" },
	{ "drm_sched_job", "drm_run_job", "drm_sched_process_job" },
};

/* In Linux 5.10 the ring's name is a pointer into the kernel, and so is unknown. */
static struct tep_format_field *find_text(struct tep_event *event, const char *name)
{
	struct tep_format_field *field = tep_find_field(event, name);

	return field && (field->flags & TEP_FIELD_IS_DYNAMIC) ? field : NULL;
}

int job_format_add(struct job_format *format, enum job_step step, const char *text)
{
	struct tep_event *event;

	tep_set_loglevel(TEP_LOG_NONE);
	if (!format->tep && !(format->tep = tep_alloc()))
		return -ENOMEM;
	tep_set_file_bigendian(format->tep,
	                       tep_is_local_bigendian(format->tep) ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (tep_parse_format(format->tep, &event, text, strlen(text), JOB_SYSTEM) != 0)
		return -EINVAL;
	format->steps[step] = (typeof(format->steps[step])){
		.id = event->id,
		.type = tep_find_common_field(event, "common_type"),
		.tid = tep_find_common_field(event, "common_pid"),
		.fence = tep_find_field(event, "fence_context") ?: tep_find_field(event, "fence"),
		.sequence = tep_find_field(event, "fence_seqno"),
		.ring = find_text(event, "name"),
		.device = find_text(event, "dev"),
	};
	return format->steps[step].type && format->steps[step].fence ? 0 : -EINVAL;
}

void job_format_clear(struct job_format *format)
{
	tep_free(format->tep);
	memset(format, 0, sizeof(*format));
}

/* Gives 0 for a field that the event does not have. */
static bool read_number(struct tep_format_field *field, const void *record, size_t size, uint64_t *ret)
{
	unsigned long long number = 0;

	if (field && (field->offset < 0 || field->size < 0 || (size_t)field->offset + field->size > size ||
	              tep_read_number_field(field, record, &number) < 0))
		return false;
	*ret = number;
	return true;
}

/* The field holds the text's length and offset. */
static void read_text(struct tep_format_field *field, const char *record, size_t size, char *ret,
                      size_t ret_size)
{
	uint64_t place = 0;

	if (read_number(field, record, size, &place) && (place & 0xffff) + (place >> 16) <= size)
		snprintf(ret, ret_size, "%.*s", (int)(place >> 16), record + (place & 0xffff));
}

bool job_format_decode(const struct job_format *format, const void *record, size_t size,
                       struct job_event *ret)
{
	for (enum job_step step = 0; step < JOB_STEP_COUNT; step++) {
		const typeof(*format->steps) *fields = &format->steps[step];
		uint64_t type, tid, fence[2];

		if (!fields->type || !read_number(fields->type, record, size, &type) ||
		    type != (uint64_t)fields->id)
			continue;
		if (!read_number(fields->tid, record, size, &tid) ||
		    !read_number(fields->fence, record, size, &fence[0]) ||
		    !read_number(fields->sequence, record, size, &fence[1]))
			return false;
		*ret = (struct job_event){ .fence = map_hash(fence, sizeof(fence)),
			                   .step = step,
			                   .tid = (int32_t)tid };
		if (step == JOB_SUBMITTED) {
			read_text(fields->ring, record, size, ret->ring, sizeof(ret->ring));
			read_text(fields->device, record, size, ret->device, sizeof(ret->device));
		}
		return true;
	}
	return false;
}
