/* One picture of the model. Views draw from this alone, and do no I/O. */
#pragma once

#include <string.h>
#include <sys/param.h>

#include "base/units.h"
#include "top/canvas.h"
#include "top/model.h"

struct frame {
	const struct model *model;
	const struct series_cache *cache;
	struct choices *choices;
	int64_t column; /* that the figures are read from */
	int64_t last;   /* at the right edge of the graphs */
};

/* READ(frame, "power_watts", FOLD_SUM, "domain", "package") */
#define READ(frame, ...) frame_read(frame, PICK(__VA_ARGS__))

static inline struct reading frame_read(const struct frame *frame, struct pick pick)
{
	return cache_read(frame->cache, pick, frame->column);
}

static inline bool frame_has(const struct frame *frame, const char *metric)
{
	return cache_family(frame->cache, metric)->count > 0;
}

/* Says what state a source is in and what to do about it. Returns the row after the text. */
int frame_explain_source(const struct frame *frame, struct area area, int y, const char *source);

void view_overview(const struct frame *frame, struct area area);
void view_cpus(const struct frame *frame, struct area area);
void view_platform(const struct frame *frame, struct area area);
void view_gpu(const struct frame *frame, struct area area);
void view_sched(const struct frame *frame, struct area area);
void view_tasks(const struct frame *frame, struct area area);
void view_workloads(const struct frame *frame, struct area area);
void view_findings(const struct frame *frame, struct area area);
void view_help(const struct frame *frame, struct area area);
