/* The parts of the page. It has no script and loads nothing, so it is safe to open and to mail. */
#pragma once

#include "base/field.h"

/* Foreign text, fit for an element or a quoted attribute. */
void html_text(FILE *out, const char *text);
/* `start` is a start tag without its brackets: "h2", or "p class=note". */
PRINTF_LIKE(3, 4) void html_element(FILE *out, const char *start, const char *format, ...);

/* A bar whose parts are these shares of the width, in the colours of the classes. `second` may be NAN. */
void html_bar(FILE *out, double first, const char *first_class, double second);

void html_all_ranks(FILE *out, struct json_object *summary);
void html_timelines(FILE *out, struct json_object *summary);
void html_host_timelines(FILE *out, struct json_object *summary);
void html_topology(FILE *out, struct json_object *summary);
