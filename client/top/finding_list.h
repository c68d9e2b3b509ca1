/* The findings of the model's report, on the screen and in time. */
#pragma once

#include "top/frame.h"

struct json_object *finding_list_of(const struct model *model);

/* The moment to look at: the end of the second in the middle of the finding. */
double finding_moment(struct json_object *finding);
/* The finding whose moment is the next after `time` or, with a negative direction, before it. May be NULL. */
struct json_object *finding_nearest(const struct model *model, double time, int direction);

/* Marks the columns of a line, whose right end is the graphs', in which something was held back. Text on it
 * stays. */
void finding_marks_draw(const struct frame *frame, struct area line);

/* Whether it goes on at the moment shown. */
bool finding_is_current(const struct frame *frame, struct json_object *finding);

/* The report's whole window on one line, with the findings of `cause`, or of any, and the moment shown. */
void finding_timeline_draw(const struct frame *frame, struct area line, const char *cause,
                           struct json_object *selected);

/* "3 in 5m00s" */
struct short_text finding_list_headline(const struct model *model);
