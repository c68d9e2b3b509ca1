// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU of i915, or of xe if its name begins so, behind the real perf core. The GPU has the engines rcs0,
 * bcs0, vcs0, vcs1 and vecs0. Its load and clocks are module parameters, which can change at any time.
 */
#include <linux/bitfield.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <uapi/drm/i915_drm.h>

#define XE_EVENT GENMASK_ULL(11, 0)
#define XE_INSTANCE GENMASK_ULL(19, 12)
#define XE_CLASS GENMASK_ULL(27, 20)
#define XE_GT GENMASK_ULL(63, 60)
#define XE_ACTIVE_TICKS 2
#define XE_TOTAL_TICKS 3
#define XE_NS_PER_TICK 52

static char *pmu_name = "i915";
module_param(pmu_name, charp, 0444);

static atomic_t open_events;
module_param_named(open_events, open_events.counter, int, 0444);

/* A level and its integral over time, in level times microseconds. */
struct knob {
	unsigned int level;
	u64 sum, since_us;
};

static DEFINE_RAW_SPINLOCK(knobs_lock);

/* Returns the integral up to now, and sets a new level unless that is negative. */
static u64 integrate(struct knob *knob, int level)
{
	unsigned long flags;
	u64 now_us, sum;

	raw_spin_lock_irqsave(&knobs_lock, flags);
	now_us = ktime_get_ns() / NSEC_PER_USEC;
	sum = knob->sum += (now_us - knob->since_us) * knob->level;
	knob->since_us = now_us;
	if (level >= 0)
		knob->level = level;
	raw_spin_unlock_irqrestore(&knobs_lock, flags);
	return sum;
}

static int knob_set(const char *text, const struct kernel_param *param)
{
	u16 level;
	int err = kstrtou16(text, 10, &level);

	if (!err)
		integrate(param->arg, level);
	return err;
}

static const struct kernel_param_ops knob_ops = { .set = knob_set, .get = param_get_uint };

#define KNOB(knob_name, initial)                                                                             \
	static struct knob knob_name = { initial };                                                          \
	module_param_cb(knob_name, &knob_ops, &knob_name, 0644)

KNOB(render_percent, 0);
KNOB(video_percent, 0); /* of vcs0; vcs1 stays idle */
KNOB(semaphore_percent, 0);
KNOB(rc6_percent, 0);
KNOB(actual_mhz, 900);
KNOB(requested_mhz, 1100);
KNOB(interrupt_hz, 500);

static bool is_xe(void)
{
	return str_has_prefix(pmu_name, "xe");
}

static bool engine_exists(unsigned int class, unsigned int instance)
{
	return class <= I915_ENGINE_CLASS_VIDEO_ENHANCE && instance <= (class == I915_ENGINE_CLASS_VIDEO);
}

static u64 percent_ns(struct knob *knob)
{
	return integrate(knob, -1) * (NSEC_PER_USEC / 100);
}

static u64 busy_ns(unsigned int class, unsigned int instance)
{
	if (class == I915_ENGINE_CLASS_RENDER)
		return percent_ns(&render_percent);
	return class == I915_ENGINE_CLASS_VIDEO && instance == 0 ? percent_ns(&video_percent) : 0;
}

static int read_i915(u64 config, u64 *ret)
{
	unsigned int class = config >> I915_PMU_CLASS_SHIFT, instance = config >> I915_PMU_SAMPLE_BITS & 0xff;
	unsigned int sample = config & I915_PMU_SAMPLE_MASK;

	if (config == I915_PMU_ACTUAL_FREQUENCY)
		*ret = integrate(&actual_mhz, -1) / USEC_PER_SEC;
	else if (config == I915_PMU_REQUESTED_FREQUENCY)
		*ret = integrate(&requested_mhz, -1) / USEC_PER_SEC;
	else if (config == I915_PMU_INTERRUPTS)
		*ret = integrate(&interrupt_hz, -1) / USEC_PER_SEC;
	else if (config == I915_PMU_RC6_RESIDENCY)
		*ret = percent_ns(&rc6_percent);
	else if (config >= __I915_PMU_OTHER(0) || sample > I915_SAMPLE_SEMA)
		return -ENOENT;
	else if (!engine_exists(class, instance))
		return -ENODEV;
	else if (sample == I915_SAMPLE_BUSY)
		*ret = busy_ns(class, instance);
	else
		*ret = sample == I915_SAMPLE_SEMA && class == 0 ? percent_ns(&semaphore_percent) : 0;
	return 0;
}

/* As on Lunar Lake, the video engines are on a second GT. */
static int read_xe(u64 config, u64 *ret)
{
	unsigned int class = FIELD_GET(XE_CLASS, config), instance = FIELD_GET(XE_INSTANCE, config);
	unsigned int event = FIELD_GET(XE_EVENT, config);

	if (!engine_exists(class, instance) ||
	    FIELD_GET(XE_GT, config) != (class >= I915_ENGINE_CLASS_VIDEO) ||
	    (event != XE_ACTIVE_TICKS && event != XE_TOTAL_TICKS))
		return -ENOENT;
	*ret = (event == XE_TOTAL_TICKS ? ktime_get_ns() : busy_ns(class, instance)) / XE_NS_PER_TICK;
	return 0;
}

static int read_counter(struct perf_event *event, u64 *ret)
{
	return (is_xe() ? read_xe : read_i915)(event->attr.config, ret);
}

static void event_destroy(struct perf_event *event)
{
	atomic_dec(&open_events);
}

static int event_init(struct perf_event *event)
{
	u64 value;
	int err;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->attr.sample_period || event->cpu != 0)
		return -EINVAL;
	err = read_counter(event, &value);
	if (err)
		return err;
	atomic_inc(&open_events);
	event->destroy = event_destroy;
	return 0;
}

static void event_read(struct perf_event *event)
{
	u64 value = 0;

	read_counter(event, &value);
	local64_add(value - local64_xchg(&event->hw.prev_count, value), &event->count);
}

static void event_start(struct perf_event *event, int flags)
{
	u64 value = 0;

	read_counter(event, &value);
	local64_set(&event->hw.prev_count, value);
	event->hw.state = 0;
}

static void event_stop(struct perf_event *event, int flags)
{
	event_read(event);
	event->hw.state = PERF_HES_STOPPED;
}

static int event_add(struct perf_event *event, int flags)
{
	if (flags & PERF_EF_START)
		event_start(event, flags);
	return 0;
}

static ssize_t text_show(struct device *device, struct device_attribute *attribute, char *buffer)
{
	return sysfs_emit(buffer, "%s\n",
	                  (char *)container_of(attribute, struct dev_ext_attribute, attr)->var);
}

#define TEXT(file, text)                                                                                     \
	(&(struct dev_ext_attribute){ { { .name = file, .mode = 0444 }, text_show }, text }.attr.attr)
#define GROUP(directory, ...)                                                                                \
	(&(struct attribute_group){ .name = directory, .attrs = (struct attribute *[]){ __VA_ARGS__, NULL } })
#define EVENT(event, config, unit) TEXT(event, "config=" config), TEXT(event ".unit", unit)
#define ENGINE(engine, config)                                                                               \
	EVENT(engine "-busy", config "0", "ns"), EVENT(engine "-wait", config "1", "ns"),                    \
		EVENT(engine "-sema", config "2", "ns")

static const struct attribute_group *i915_groups[] = {
	GROUP(NULL, TEXT("cpumask", "0")),
	GROUP("format", TEXT("i915_eventid", "config:0-20")),
	GROUP("events", EVENT("actual-frequency", "0x100000", "M"),
	      EVENT("requested-frequency", "0x100001", "M"), TEXT("interrupts", "config=0x100002"),
	      EVENT("rc6-residency", "0x100003", "ns"), ENGINE("rcs0", "0x"), ENGINE("bcs0", "0x100"),
	      ENGINE("vcs0", "0x200"), ENGINE("vcs1", "0x201"), ENGINE("vecs0", "0x300")),
	NULL,
};

static const struct attribute_group *xe_groups[] = {
	GROUP(NULL, TEXT("cpumask", "0")),
	GROUP("format", TEXT("event", "config:0-11"), TEXT("engine_instance", "config:12-19"),
	      TEXT("engine_class", "config:20-27"), TEXT("gt", "config:60-63")),
	GROUP("events", TEXT("engine-active-ticks", "event=0x02"), TEXT("engine-total-ticks", "event=0x03")),
	NULL,
};

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_invalid_context,
	.event_init = event_init,
	.add = event_add,
	.del = event_stop,
	.start = event_start,
	.stop = event_stop,
	.read = event_read,
};

static int __init fake_gpu_pmu_init(void)
{
	pmu.attr_groups = is_xe() ? xe_groups : i915_groups;
	return perf_pmu_register(&pmu, pmu_name, -1);
}

static void __exit fake_gpu_pmu_exit(void)
{
	perf_pmu_unregister(&pmu);
}

module_init(fake_gpu_pmu_init);
module_exit(fake_gpu_pmu_exit);
MODULE_DESCRIPTION("Test stand-in for the PMUs of i915 and xe");
MODULE_LICENSE("GPL");
