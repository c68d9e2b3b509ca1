/* Tells `sched` who a thread is. */
#pragma once

#include "sources/sched/lookup.h"
#include "sources/tasks/view.h"

/* The view must outlive it, and it is never freed. */
struct lookup tasks_lookup_new(int root_fd, const struct proc_view *view);
