#include "sources/sched/layout.h"

#include <event-parse.h>
#include <hwmond/cleanup.h>
#include <string.h>

#define FIELD_OFFSET_MAX 1024

DEFINE_CLEANUP(struct tep_handle *, tep_free)

const char *tracepoint_name(enum tracepoint tracepoint)
{
	static const char *const names[] = { "sched_switch", "sched_waking", "sched_wakeup_new" };

	return names[tracepoint];
}

/* Finds a field, and makes the layout long enough to hold it. */
static const struct tep_format_field *use_field(struct tep_event *event, const char *name,
                                                struct event_layout *layout)
{
	const struct tep_format_field *field = tep_find_any_field(event, name);

	if (!field || (unsigned)field->offset > FIELD_OFFSET_MAX || (unsigned)field->size > FIELD_OFFSET_MAX)
		return NULL;
	if ((uint32_t)(field->offset + field->size) > layout->size)
		layout->size = field->offset + field->size;
	return field;
}

static bool find_pid(struct tep_event *event, const char *name, struct event_layout *layout, uint32_t *ret)
{
	const struct tep_format_field *field = use_field(event, name, layout);

	if (!field || field->size != sizeof(int32_t))
		return false;
	*ret = field->offset;
	return true;
}

static bool find_name(struct tep_event *event, const char *name, struct event_layout *layout,
                      struct name_field *ret)
{
	const struct tep_format_field *field = use_field(event, name, layout);

	if (!field || (field->flags & TEP_FIELD_IS_RELATIVE))
		return false;
	*ret = (struct name_field){ field->offset, field->flags & TEP_FIELD_IS_DYNAMIC };
	return ret->indirect ? field->size == sizeof(uint32_t) : field->size >= TRACE_NAME_SIZE;
}

static bool find_switch_fields(struct tep_event *event, struct event_layout *layout)
{
	const struct tep_format_field *state = use_field(event, "prev_state", layout);

	if (!state || (state->size != sizeof(uint32_t) && state->size != sizeof(uint64_t)))
		return false;
	layout->state = state->offset;
	layout->state_size = state->size;
	return find_pid(event, "prev_pid", layout, &layout->pid) &&
	       find_name(event, "prev_comm", layout, &layout->name) &&
	       find_pid(event, "next_pid", layout, &layout->next_pid) &&
	       find_name(event, "next_comm", layout, &layout->next_name);
}

static bool find_wakeup_fields(struct tep_event *event, struct event_layout *layout)
{
	return find_pid(event, "common_pid", layout, &layout->pid) &&
	       find_pid(event, "pid", layout, &layout->next_pid) &&
	       find_name(event, "comm", layout, &layout->next_name);
}

static bool parse_event(struct tep_handle *tep, enum tracepoint tracepoint, const char *format,
                        struct event_layout *layout)
{
	const struct tep_format_field *type;
	struct tep_event *event;

	/* Only the fields matter, and the event is kept even if its print format is not understood. */
	tep_parse_event(tep, format, strlen(format), "sched");
	event = tep_find_event_by_name(tep, "sched", tracepoint_name(tracepoint));
	type = event ? use_field(event, "common_type", layout) : NULL;
	if (!type || type->offset != 0 || type->size != sizeof(layout->id))
		return false;
	layout->id = event->id;
	return tracepoint == TRACEPOINT_SWITCH ? find_switch_fields(event, layout)
	                                       : find_wakeup_fields(event, layout);
}

int trace_layout_parse(char *header_page, char *const formats[static TRACEPOINT_COUNT], size_t page_size,
                       struct trace_layout *ret)
{
	AUTO(tep_free) struct tep_handle *tep = tep_alloc();
	struct trace_layout layout = { .page_size = page_size };

	if (!tep)
		return -ENOMEM;
	tep_set_loglevel(TEP_LOG_NONE);
	tep_parse_header_page(tep, header_page, strlen(header_page), sizeof(long));
	layout.commit_size = tep_get_header_page_size(tep);
	if (layout.commit_size != sizeof(uint32_t) && layout.commit_size != sizeof(uint64_t))
		return -EINVAL;
	for (int i = 0; i < TRACEPOINT_COUNT; i++)
		if (!parse_event(tep, i, formats[i], &layout.events[i]))
			return -EINVAL;
	*ret = layout;
	return 0;
}
