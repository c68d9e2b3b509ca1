#include "perfetto/perfetto.h"

#include <hwmond/utf8.h>
#include <inttypes.h>
#include <string.h>

#include "base/when.h"

void perfetto_write_string(struct perfetto *trace, const char *text)
{
	fputc('"', trace->out);
	while (*text) {
		uint32_t code = 0;
		size_t size = utf8_decode(text, strnlen(text, 4), &code);

		if (size == 0)
			fputs(UTF8_REPLACEMENT, trace->out);
		else if (utf8_is_control(code) || code == '"' || code == '\\')
			fprintf(trace->out, "\\u%04x", code);
		else
			fwrite(text, 1, size, trace->out);
		text += size ? size : 1;
	}
	fputc('"', trace->out);
}

void perfetto_write_microseconds(struct perfetto *trace, const char *key, int64_t ns)
{
	if (ns < 0)
		ns = 0;
	fprintf(trace->out, ",\"%s\":%" PRId64 ".%03" PRId64, key, ns / 1000, ns % 1000);
}

void perfetto_open(struct perfetto *trace, char phase, const char *name, int group, int track, int64_t ns)
{
	/* A thread id is unique in the whole trace, and the group's own is its process id. */
	fprintf(trace->out, "%s{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"name\":", trace->written++ ? ",\n" : "",
	        phase, group, track ? group * 100000 + track : group);
	perfetto_write_string(trace, name);
	perfetto_write_microseconds(trace, "ts", ns);
}

void perfetto_name(struct perfetto *trace, int group, int track, const char *name)
{
	perfetto_open(trace, 'M', track ? "thread_name" : "process_name", group, track, 0);
	fputs(",\"args\":{\"name\":", trace->out);
	perfetto_write_string(trace, name);
	fputs("}}", trace->out);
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
