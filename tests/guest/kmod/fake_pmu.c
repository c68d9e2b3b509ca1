// SPDX-License-Identifier: GPL-2.0
/*
 * The PMUs of a Cascade Lake or, on model 143, a Sapphire Rapids server, behind the real perf core. Bit
 * layouts, counter constraints and refusals follow arch/x86/events/intel/uncore{,_snbep}.c. While an event
 * holds a counter it counts at its rate in `signals`, or else (config & 0xffff) * 1000 a second, times socket
 * + 1.
 */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>

#define SAPPHIRE_RAPIDS_MODEL 143
#define COUNTERS 4
#define FIXED_CYCLES BIT(8)
#define FIXED_INSTRUCTIONS BIT(9)
#define M 1000000ULL

enum kind {
	IMC,
	UPI,
	IIO,
	CHA,
	FREE_RUNNING,
	POWER,
	CORE
};
enum platform {
	CLX = 1,
	SPR = 2,
	BOTH = 3
};

static bool watchdog = true;
module_param(watchdog, bool, 0644);
MODULE_PARM_DESC(watchdog, "Keeps a counter of cycles from running groups, though not from their validation");

static unsigned int general = COUNTERS;
module_param(general, uint, 0644);
MODULE_PARM_DESC(general, "The core's general counters, at most 8");

static bool fixed = true;
module_param(fixed, bool, 0644);
MODULE_PARM_DESC(fixed, "The core has fixed counters for cycles and instructions, which Zen lacks");

static unsigned long cha_adds;
module_param(cha_adds, ulong, 0444);
MODULE_PARM_DESC(cha_adds, "How often the first CPU has tried to give a CHA event a counter");

struct fake {
	enum platform platform;
	const char *name;
	enum kind kind;
	struct attribute_group *format, *events, *mapping;
	const struct attribute_group *groups[5];
	unsigned int __percpu *taken; /* a bit for each counter */
	u64 __percpu *filter;         /* config1 of the events that hold them */
	struct pmu pmu;
};
#define to_fake(p) container_of(p, struct fake, pmu)

static const struct signal {
	enum platform platform;
	enum kind kind;
	u16 code; /* umask and event */
	u64 rate;
} signals[] = {
	{ CLX, IMC, 0x0304, 100 * M },       /* CAS reads */
	{ CLX, IMC, 0x0c04, 40 * M },        /* CAS writes */
	{ SPR, IMC, 0xcf05, 100 * M },       /* CAS reads */
	{ SPR, IMC, 0xf005, 40 * M },        /* CAS writes */
	{ BOTH, UPI, 0x0f02, 450 * M },      /* data slots sent */
	{ BOTH, UPI, 0x9702, 200 * M },      /* other slots sent */
	{ BOTH, UPI, 0x0001, 1300 * M },     /* clock */
	{ BOTH, UPI, 0x0021, 130 * M },      /* clocks in L1 */
	{ BOTH, IIO, 0x0483, 8 * M },        /* inbound reads of a port, times its number + 1 */
	{ BOTH, IIO, 0x0183, 4 * M },        /* inbound writes, likewise */
	{ BOTH, IIO, 0x04c0, 2 * M },        /* outbound reads */
	{ BOTH, IIO, 0x01c0, 1 * M },        /* outbound writes */
	{ BOTH, POWER, 0x0002, 2ULL << 32 }, /* package energy in 2^-32 J */
	{ BOTH, CORE, 0x003c, 2000 * M },    /* cycles */
	{ BOTH, CORE, 0x00c0, 3000 * M },    /* instructions */
};

static ssize_t text_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", (char *)container_of(attr, struct dev_ext_attribute, attr)->var);
}

#define TEXT(file, text)                                                                                     \
	(&(struct dev_ext_attribute){ { { .name = file, .mode = 0444 }, text_show }, text }.attr.attr)
#define GROUP(id, folder, ...)                                                                               \
	static struct attribute_group id = { .name = folder,                                                 \
		                             .attrs = (struct attribute *[]){ __VA_ARGS__, NULL } }
#define EVENT TEXT("event", "config:0-7"), TEXT("edge", "config:18"), TEXT("inv", "config:23")
#define UMASK TEXT("umask", "config:8-15")
#define LINES(alias, terms)                                                                                  \
	TEXT(alias, terms), TEXT(alias ".scale", "6.103515625e-5"), TEXT(alias ".unit", "MiB")

GROUP(box_format, "format", EVENT, UMASK, TEXT("thresh", "config:24-31"));
GROUP(wide_format, "format", EVENT, TEXT("umask", "config:8-15,32-55"), TEXT("thresh", "config:24-31"));
GROUP(clx_iio_format, "format", EVENT, UMASK, TEXT("ch_mask", "config:36-43"),
      TEXT("fc_mask", "config:44-46"));
GROUP(spr_iio_format, "format", EVENT, UMASK, TEXT("ch_mask", "config:36-47"),
      TEXT("fc_mask", "config:48-50"));
GROUP(clx_cha_format, "format", EVENT, UMASK, TEXT("filter_rem", "config1:32"),
      TEXT("filter_loc", "config1:33"), TEXT("filter_nm", "config1:36"), TEXT("filter_not_nm", "config1:37"),
      TEXT("filter_opc0", "config1:41-50"));
GROUP(spr_cha_format, "format", EVENT, TEXT("umask", "config:8-15,32-63"));
GROUP(core_format, "format", EVENT, UMASK, TEXT("cmask", "config:24-31"), TEXT("any", "config:21"));
GROUP(power_format, "format", TEXT("event", "config:0-7"));
GROUP(clx_imc_events, "events", LINES("cas_count_read", "event=0x04,umask=0x03"),
      LINES("cas_count_write", "event=0x04,umask=0x0c"));
GROUP(spr_imc_events, "events", LINES("cas_count_read", "event=0x05,umask=0xcf"),
      LINES("cas_count_write", "event=0x05,umask=0xf0"));
GROUP(free_running_events, "events", TEXT("dclk", "event=0xff,umask=0x10"));
GROUP(core_events, "events", TEXT("cpu-cycles", "event=0x3c"), TEXT("instructions", "event=0xc0"),
      TEXT("branch-misses", "event=0xc5"), TEXT("cache-references", "event=0x2e,umask=0x4f"),
      TEXT("cache-misses", "event=0x2e,umask=0x41"));
GROUP(power_events, "events", TEXT("energy-pkg", "event=0x02"), TEXT("energy-pkg.unit", "Joules"),
      TEXT("energy-pkg.scale", "2.3283064365386962890625e-10"));
GROUP(iio_mapping, NULL, TEXT("die0", "0000:00"), TEXT("die1", "0000:80"));
GROUP(upi_mapping, NULL, TEXT("die0", "upi_0,die_1"), TEXT("die1", "upi_0,die_0"));

static unsigned int socket_leader(unsigned int cpu)
{
	return cpumask_first(topology_core_cpumask(cpu));
}

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	int length = 0, cpu;

	for_each_online_cpu(cpu) if (cpu == socket_leader(cpu)) length +=
		sysfs_emit_at(buf, length, "%s%d", length ? "," : "", cpu);
	return length + sysfs_emit_at(buf, length, "\n");
}
static DEVICE_ATTR_RO(cpumask);
GROUP(cpumask_group, NULL, &dev_attr_cpumask.attr);

static struct fake fakes[] = {
	{ CLX, "uncore_imc_0", IMC, &box_format, &clx_imc_events },
	{ CLX, "uncore_imc_1", IMC, &box_format, &clx_imc_events },
	{ CLX, "uncore_iio_0", IIO, &clx_iio_format, NULL, &iio_mapping },
	{ SPR, "uncore_imc_0", IMC, &wide_format, &spr_imc_events },
	{ SPR, "uncore_imc_2", IMC, &wide_format, &spr_imc_events },
	{ SPR, "uncore_imc_free_running_0", FREE_RUNNING, &box_format, &free_running_events },
	{ SPR, "uncore_iio_0", IIO, &spr_iio_format },
	{ BOTH, "uncore_upi_0", UPI, &wide_format, NULL, &upi_mapping },
	{ CLX, "uncore_cha_0", CHA, &clx_cha_format },
	{ SPR, "uncore_cha_0", CHA, &spr_cha_format },
	{ BOTH, "power", POWER, &power_format, &power_events },
	{ BOTH, "cpu", CORE, &core_format, &core_events },
};

static enum platform platform(void)
{
	return boot_cpu_data.x86_model == SAPPHIRE_RAPIDS_MODEL ? SPR : CLX;
}

/* An IIO event counts only the ports of ch_mask, and nothing without the traffic classes of fc_mask. */
static u64 port_weight(u64 config)
{
	unsigned int ports = platform() == SPR ? 8 : 4, port;
	u64 weight = 0;

	if ((config >> (platform() == SPR ? 48 : 44) & 7) != 7)
		return 0;
	for (port = 0; port < ports; port++)
		if (config >> (36 + port) & 1)
			weight += port + 1;
	return weight;
}

static u64 rate(struct perf_event *event)
{
	enum kind kind = to_fake(event->pmu)->kind;
	u16 code = event->hw.config;
	u64 per_second = code * 1000ULL;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(signals); i++)
		if (signals[i].platform & platform() && signals[i].kind == kind && signals[i].code == code)
			per_second = signals[i].rate;
	if (kind == IIO)
		per_second *= port_weight(event->hw.config);
	return per_second * (topology_physical_package_id(smp_processor_id()) + 1);
}

/* The memory controllers of socket 0 count `factor` more times as fast while it is set. */
static struct {
	unsigned int factor;
	u64 since, gained_ns;
} surge;

static u64 surge_ns(u64 now)
{
	return surge.gained_ns + (now > surge.since ? now - surge.since : 0) * surge.factor;
}

static int set_surge(const char *text, const struct kernel_param *parameter)
{
	u64 now = local_clock();

	surge.gained_ns = surge_ns(now);
	surge.since = now;
	return kstrtouint(text, 10, &surge.factor);
}
module_param_call(dram_surge, set_surge, NULL, NULL, 0200);

static u64 counter_now(struct perf_event *event)
{
	u64 now = local_clock();

	if (to_fake(event->pmu)->kind == IMC && topology_physical_package_id(smp_processor_id()) == 0)
		now += surge_ns(now);
	return mul_u64_u64_div_u64(now, rate(event), NSEC_PER_SEC);
}

/* Marks a counter as taken and returns it, or -1. */
static int take_counter(struct perf_event *event, unsigned int *taken)
{
	enum kind kind = to_fake(event->pmu)->kind;
	unsigned int allowed = BIT(kind == CORE ? general : COUNTERS) - 1, free;
	u8 code = event->hw.config;

	if (kind == IIO && code == 0x83)
		allowed = 0x3;
	else if (kind == IIO && code == 0xc0)
		allowed = 0xc;
	else if (kind == CORE && fixed && event->hw.config == 0x3c)
		allowed |= FIXED_CYCLES;
	else if (kind == CORE && fixed && event->hw.config == 0xc0)
		allowed |= FIXED_INSTRUCTIONS;
	else if (kind == POWER || kind == FREE_RUNNING)
		allowed = 0xffff;
	free = allowed & ~*taken;
	if (!free)
		return -1;
	*taken |= BIT(fls(free) - 1);
	return fls(free) - 1;
}

/* As the real drivers do, this checks a group against an empty PMU. */
static bool group_fits(struct perf_event *event)
{
	struct perf_event *sibling, *leader = event->group_leader;
	unsigned int taken = 0;

	if (leader == event)
		return true;
	if (leader->pmu == event->pmu)
		take_counter(leader, &taken);
	for_each_sibling_event(sibling, leader) if (sibling->pmu == event->pmu) take_counter(sibling, &taken);
	return take_counter(event, &taken) >= 0;
}

static int fake_event_init(struct perf_event *event)
{
	struct fake *fake = to_fake(event->pmu);

	event->hw.config = event->attr.config;
	if (fake->kind == CORE && event->attr.type == PERF_TYPE_HARDWARE) {
		if (event->attr.config > PERF_COUNT_HW_INSTRUCTIONS)
			return -ENOENT;
		event->hw.config = event->attr.config == PERF_COUNT_HW_INSTRUCTIONS ? 0xc0 : 0x3c;
	} else if (event->attr.type != event->pmu->type) {
		return -ENOENT;
	}
	if (is_sampling_event(event))
		return fake->kind == CORE ? -EOPNOTSUPP : -EINVAL;
	if (fake->kind != CORE) {
		if (event->cpu < 0 || !cpu_online(event->cpu))
			return -EINVAL;
		event->cpu = socket_leader(event->cpu);
	}
	return group_fits(event) ? 0 : -EINVAL;
}

static void fake_read(struct perf_event *event)
{
	u64 now = counter_now(event);

	if (!(event->hw.state & PERF_HES_STOPPED))
		local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static void fake_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, counter_now(event));
	event->hw.state = 0;
}

static void fake_stop(struct perf_event *event, int flags)
{
	fake_read(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int fake_add(struct perf_event *event, int flags)
{
	struct fake *fake = to_fake(event->pmu);
	unsigned int taken = this_cpu_read(*fake->taken);
	u64 filter = event->attr.config1, held = taken ? this_cpu_read(*fake->filter) : 0;

	if (fake->kind == CORE && watchdog)
		taken |= fixed ? FIXED_CYCLES : BIT(0);
	if (fake->kind == CHA) {
		cha_adds += smp_processor_id() == 0;
		/* A box has one filter register, as in __snbep_cbox_get_constraint(). */
		if (filter && held && filter != held)
			return -EAGAIN;
	}
	event->hw.idx = take_counter(event, &taken);
	if (event->hw.idx < 0)
		return -EAGAIN; /* this alone makes the perf core rotate groups */
	this_cpu_write(*fake->filter, filter ?: held);
	this_cpu_or(*fake->taken, BIT(event->hw.idx));
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		fake_start(event, 0);
	return 0;
}

static void fake_del(struct perf_event *event, int flags)
{
	fake_stop(event, PERF_EF_UPDATE);
	this_cpu_and(*to_fake(event->pmu)->taken, ~(unsigned int)BIT(event->hw.idx));
}

static int register_fake(struct fake *fake)
{
	const struct attribute_group **group = fake->groups;
	bool core = fake->kind == CORE;
	int err;

	*group++ = fake->format;
	if (fake->events)
		*group++ = fake->events;
	if (fake->mapping)
		*group++ = fake->mapping;
	if (!core)
		*group++ = &cpumask_group;
	fake->pmu = (struct pmu){
		.module = THIS_MODULE,
		.attr_groups = fake->groups,
		.task_ctx_nr = core ? perf_hw_context : perf_invalid_context,
		.capabilities = core ? 0 : PERF_PMU_CAP_NO_EXCLUDE,
		.event_init = fake_event_init,
		.add = fake_add,
		.del = fake_del,
		.start = fake_start,
		.stop = fake_stop,
		.read = fake_read,
	};
	fake->taken = alloc_percpu(unsigned int);
	fake->filter = alloc_percpu(u64);
	err = fake->taken && fake->filter
	              ? perf_pmu_register(&fake->pmu, fake->name, core ? PERF_TYPE_RAW : -1)
	              : -ENOMEM;
	if (err) {
		free_percpu(fake->taken);
		fake->taken = NULL;
	}
	return err;
}

static void unregister_all(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(fakes); i++) {
		if (fakes[i].taken)
			perf_pmu_unregister(&fakes[i].pmu);
		free_percpu(fakes[i].taken);
		free_percpu(fakes[i].filter);
	}
}

static int __init fake_init(void)
{
	int err = 0;
	size_t i;

	for (i = 0; !err && i < ARRAY_SIZE(fakes); i++)
		if (fakes[i].platform & platform())
			err = register_fake(&fakes[i]);
	if (err)
		unregister_all();
	return err;
}

module_init(fake_init);
module_exit(unregister_all);
MODULE_DESCRIPTION("Test PMUs with known rates");
MODULE_LICENSE("GPL");
