#include "timeline/timeline.h"

#include <hwmond/utf8.h>
#include <inttypes.h>
#include <string.h>

#include "base/when.h"

void timeline_write_string(struct timeline *timeline, const char *text)
{
	fputc('"', timeline->out);
	while (*text) {
		uint32_t code = 0;
		size_t size = utf8_decode(text, strnlen(text, 4), &code);

		if (size == 0)
			fputs(UTF8_REPLACEMENT, timeline->out);
		else if (utf8_is_control(code) || code == '"' || code == '\\')
			fprintf(timeline->out, "\\u%04x", code);
		else
			fwrite(text, 1, size, timeline->out);
		text += size ? size : 1;
	}
	fputc('"', timeline->out);
}

void timeline_write_microseconds(struct timeline *timeline, const char *key, int64_t ns)
{
	if (ns < 0)
		ns = 0;
	fprintf(timeline->out, ",\"%s\":%" PRId64 ".%03" PRId64, key, ns / 1000, ns % 1000);
}

void timeline_open(struct timeline *timeline, char phase, const char *name, int group, int track, int64_t ns)
{
	/* A thread id is unique in the whole trace, and the group's own is its process id. */
	fprintf(timeline->out,
	        "%s{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"name\":", timeline->written++ ? ",\n" : "", phase,
	        group, track ? group * 100000 + track : group);
	timeline_write_string(timeline, name);
	timeline_write_microseconds(timeline, "ts", ns);
}

void timeline_name(struct timeline *timeline, int group, int track, const char *name)
{
	timeline_open(timeline, 'M', track ? "thread_name" : "process_name", group, track, 0);
	fputs(",\"args\":{\"name\":", timeline->out);
	timeline_write_string(timeline, name);
	fputs("}}", timeline->out);
}

void timeline_begin(struct timeline *timeline)
{
	fputs("{\"traceEvents\":[\n", timeline->out);
}

void timeline_end(struct timeline *timeline, struct json_object *about)
{
	field_set_number(about, "origin", (double)timeline->origin);
	field_set_string(about, "origin_local", when_format((double)timeline->origin, false).text);
	fprintf(timeline->out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":%s}\n", field_encode(about));
}
