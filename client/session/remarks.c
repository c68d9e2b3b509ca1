#include "session/remarks.h"

#include "base/report.h"
#include "common/json/scan.h"

#define MESSAGE_MAX 512
/* Whoever answers could otherwise fill the memory with ever new ones. */
#define DIFFERENT_MAX 100

void remarks_add(struct remarks *remarks, const char *message)
{
	if (remarks->holding)
		remarks->held = field_append_string(remarks->held, "messages", message);
	else
		report(0, "%s", message);
}

void remarks_add_once(struct remarks *remarks, const char *message)
{
	char key[MESSAGE_MAX] = "";

	for (size_t from = 0, to = 0; message[from] && to + 1 < sizeof(key); from++)
		if (!strchr("0123456789", message[from]))
			key[to++] = message[from];
	if (remarks->quiet || !*key || field_get(remarks->seen, key) ||
	    (remarks->seen && json_object_object_length(remarks->seen) == DIFFERENT_MAX))
		return;
	remarks->seen = field_set_bool(remarks->seen, key, true);
	remarks_add(remarks, message);
}

void remarks_add_left_out(struct remarks *remarks, const char *answer)
{
	struct span item;

	if (!strstr(answer, "\"left_out\""))
		return;
	for (struct scan scan = scan_array(scan_find(span_of(answer), "left_out"));
	     scan_element(&scan, &item);) {
		char message[MESSAGE_MAX];

		scan_copy_printable(scan_find(item, "message"), message, sizeof(message));
		remarks_add_once(remarks, message);
	}
}

void remarks_finish(struct remarks *remarks)
{
	struct json_object *messages = field_array(remarks->held, "messages");

	for (size_t i = 0; i < field_count(messages); i++)
		report(0, "%s", json_object_get_string(field_at(messages, i)));
	json_object_put(TAKE(remarks->held));
	json_object_put(TAKE(remarks->seen));
}
