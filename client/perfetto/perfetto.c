#include "perfetto/perfetto.h"

#include "base/report.h"
#include "base/when.h"

void perfetto_write_microseconds(struct json_out *event, const char *key, int64_t ns)
{
	json_padded(event, key, ns < 0 ? 0 : (double)ns / 1000, 3);
}

struct json_out *perfetto_open(struct perfetto *trace, char phase, const char *name, int group, int track,
                               int64_t ns)
{
	struct json_out *event = &trace->event;

	*event = (struct json_out){ .numeric_escapes = true };
	if (trace->written++)
		json_append(event, ",\n", 2);
	json_open(event, NULL, '{');
	json_string_sized(event, "ph", &phase, 1);
	json_integer(event, "pid", group);
	/* A thread id is unique in the whole trace, and the group's own is its process id. */
	json_integer(event, "tid", track ? group * 100000 + track : group);
	json_string(event, "name", name);
	perfetto_write_microseconds(event, "ts", ns);
	return event;
}

void perfetto_close(struct perfetto *trace)
{
	json_close(&trace->event, '}');
	if (!json_flush(&trace->event, trace->out))
		report_out_of_memory();
	json_out_free(&trace->event);
}

void perfetto_name(struct perfetto *trace, int group, int track, const char *name)
{
	struct json_out *event =
		perfetto_open(trace, 'M', track ? "thread_name" : "process_name", group, track, 0);

	json_open(event, "args", '{');
	json_string(event, "name", name);
	json_close(event, '}');
	perfetto_close(trace);
}

void perfetto_write_flow(struct json_out *out, const char *end, size_t flow)
{
	char id[24];

	snprintf(id, sizeof(id), "0x%zx", flow);
	json_string(out, "bind_id", id);
	json_boolean(out, end, true);
}

void perfetto_begin(struct perfetto *trace)
{
	fputs("{\"traceEvents\":[\n", trace->out);
}

void perfetto_end(struct perfetto *trace, struct json_object *about)
{
	field_set_number(about, "origin", (double)trace->origin);
	field_set_string(about, "origin_local", when_format((double)trace->origin, false).text);
	fprintf(trace->out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":%s}\n", field_encode(about));
}
