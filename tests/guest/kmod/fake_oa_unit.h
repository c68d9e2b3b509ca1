/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hardware behind the test i915 and xe drivers: an OA unit that counts a steady load. It counts only what
 * its registers select, and every counter starts shortly before its wrap. Reports are made when they are
 * read.
 */
#pragma once

#include <linux/math64.h>
#include <linux/module.h>
#include <linux/timekeeping.h>

#define OA_BUFFER_BYTES (16 << 20)
#define OA_REPORT_BYTES_MAX 576
#define REASON_TIMER BIT(19)
#define REASON_CONTEXT_SWITCH BIT(22)

static uint mhz = 900, busy_percent = 80, active_percent = 40, stall_percent = 25, occupancy_percent = 50;
module_param(mhz, uint, 0644);
module_param(busy_percent, uint, 0644);
module_param(active_percent, uint, 0644);
module_param(stall_percent, uint, 0644);
module_param(occupancy_percent, uint, 0644);

/* Switches fall on multiples of this on CLOCK_MONOTONIC, to contexts 0x20, 0x40 and none in turn. */
static uint switch_period_us = 20000;
module_param(switch_period_us, uint, 0644);

struct oa_model {
	u16 device_id, version; /* graphics version times 100 */
	u32 streamer_hz, oa_hz;
	u8 slices, subslices, eus, threads; /* each per the one before */
};

enum flex_event {
	FLEX_ACTIVE = 0x04,
	FLEX_STALL = 0x05,
	FLEX_OCCUPANCY = 0x08
};

struct oa_programming {
	u32 flex[7];
	u32 start_triggers[2], gdt_chicken_bits, rpm_config1;
	u16 selectors[64][4]; /* Xe2: counters below 32 use the first, and the rest all of the others */
	bool test_pattern;
};

struct oa_unit {
	const struct oa_model *model;
	struct oa_programming programming;
	u64 epoch_ticks; /* added to the time since boot, so that 32 bits wrap soon after loading */
	u32 eus;         /* that are powered */
	u64 period_ticks, next_timer_ticks, next_switch;
	u64 counted_ticks, clocks, busy, active, stall, occupancy;
	u32 context;
	bool enabled, stopped, report_lost, overflowed;
	uint to_drop;
};

static u64 unit_ticks_at(const struct oa_unit *unit, u64 ns)
{
	return unit->epoch_ticks + mul_u64_u32_div(ns, unit->model->oa_hz, NSEC_PER_SEC);
}

static u64 unit_streamer_ticks(const struct oa_unit *unit, u64 ns)
{
	return div_u64(unit_ticks_at(unit, ns), unit->model->oa_hz / unit->model->streamer_hz);
}

static void unit_init(struct oa_unit *unit, const struct oa_model *model)
{
	unit->model = model;
	unit->epoch_ticks = BIT_ULL(35) - unit_ticks_at(unit, ktime_get_ns() + 3ull * NSEC_PER_SEC);
}

static void unit_write_register(struct oa_programming *programming, u32 address, u32 value)
{
	static const u32 flex[] = { 0xe458, 0xe558, 0xe658, 0xe758, 0xe45c, 0xe55c, 0xe65c };
	int i;

	for (i = 0; i < ARRAY_SIZE(flex); i++)
		if (address == flex[i])
			programming->flex[i] = value;
	if (address == 0x2714 || address == 0xd904)
		programming->start_triggers[0] = value;
	if (address == 0x2724 || address == 0xd914)
		programming->start_triggers[1] = value;
	if (address == 0x9840)
		programming->gdt_chicken_bits = value;
	if (address == 0xd04)
		programming->rpm_config1 = value;
	if (address >= 0x13000 && address < 0x13800 && address % 8 == 0)
		programming->selectors[address % 0x200 / 8][(address - 0x13000) / 0x200] = value;
	/* What TestOa, and no other set, gives the sixth custom event counter. */
	if ((address == 0x2798 || address == 0xd968) && value == 0x100082)
		programming->test_pattern = true;
}

/* Empties the buffer, as enabling does in both drivers. */
static void unit_enable(struct oa_unit *unit)
{
	u64 now_ns = ktime_get_ns();

	unit->enabled = true;
	unit->overflowed = unit->report_lost = false;
	unit->next_timer_ticks = unit_ticks_at(unit, now_ns) + unit->period_ticks;
	unit->next_switch = switch_period_us ? div_u64(now_ns, switch_period_us * 1000) + 1 : 0;
}

static void unit_zero_counters(struct oa_unit *unit)
{
	unit->clocks = unit->busy = unit->active = unit->stall = unit->occupancy = 0;
}

static void unit_start(struct oa_unit *unit, const struct oa_programming *programming, int exponent, u32 eus)
{
	unit->programming = *programming;
	unit->period_ticks = exponent < 0 ? U64_MAX / 2 : 2ull << exponent;
	unit->eus = eus;
	unit->counted_ticks = unit_ticks_at(unit, ktime_get_ns());
	unit->stopped = unit->enabled = false;
	unit->to_drop = 0;
	unit->context = U32_MAX;
	unit_zero_counters(unit);
}

static u64 unit_switch_ticks(const struct oa_unit *unit)
{
	if (!unit->next_switch || !switch_period_us || unit->model->version < 800)
		return U64_MAX;
	return unit_ticks_at(unit, unit->next_switch * switch_period_us * 1000);
}

static bool unit_has_report(const struct oa_unit *unit, u64 until_ns)
{
	return unit->enabled && !unit->stopped &&
	       min(unit->next_timer_ticks, unit_switch_ticks(unit)) <= unit_ticks_at(unit, until_ns);
}

static size_t unit_report_size(const struct oa_unit *unit)
{
	return unit->model->version >= 2000 ? 576 : 256;
}

/* Sets `overflowed` if more reports are waiting than the buffer holds. */
static void unit_check_buffer(struct oa_unit *unit)
{
	u64 now_ns = ktime_get_ns(), now = unit_ticks_at(unit, now_ns), waiting = 0;

	if (!unit_has_report(unit, now_ns))
		return;
	if (now > unit->next_timer_ticks)
		waiting += div64_u64(now - unit->next_timer_ticks, unit->period_ticks);
	if (now > unit_switch_ticks(unit))
		waiting += div_u64(now_ns, switch_period_us * 1000) - unit->next_switch;
	if (waiting * unit_report_size(unit) > OA_BUFFER_BYTES)
		unit->overflowed = true;
}

static void unit_count_until(struct oa_unit *unit, u64 ticks)
{
	u64 clocks = ticks > unit->counted_ticks
	                     ? div_u64((ticks - unit->counted_ticks) * mhz * 1000000, unit->model->oa_hz)
	                     : 0;

	unit->counted_ticks = max(ticks, unit->counted_ticks);
	unit->clocks += clocks;
	unit->busy += div_u64(clocks * busy_percent, 100);
	unit->active += div_u64(clocks * unit->eus * active_percent, 100);
	unit->stall += div_u64(clocks * unit->eus * stall_percent, 100);
	/* The hardware counts thread slots in eights. */
	unit->occupancy += div_u64(clocks * unit->eus * unit->model->threads * occupancy_percent, 800);
}

/*
 * Before Xe2, nothing counts without the NOA enable bit, which i915 clears when a stream closes, and bit 23
 * of both start triggers, which it never writes.
 */
static bool unit_is_counting(const struct oa_unit *unit)
{
	const struct oa_programming *programming = &unit->programming;

	return (programming->start_triggers[0] & programming->start_triggers[1] & BIT(23)) &&
	       (unit->model->version < 1100 ? programming->gdt_chicken_bits & BIT(7)
	                                    : programming->rpm_config1 & BIT(9));
}

/* Each flexible register selects two events of 12 bits. A filter in bits 8-11 picks a quarter of the EUs. */
static u64 unit_flex_counter(const struct oa_unit *unit, int index)
{
	u32 event = unit->programming.flex[index / 2] >> index % 2 * 12 & 0xfff;
	u64 count = (event & 0xff) == FLEX_ACTIVE      ? unit->active
	            : (event & 0xff) == FLEX_STALL     ? unit->stall
	            : (event & 0xff) == FLEX_OCCUPANCY ? unit->occupancy
	                                               : 0;

	return event >> 8 ? count / 4 : count;
}

static u64 unit_a_counter(const struct oa_unit *unit, int n)
{
	if (!unit_is_counting(unit))
		return 0;
	if (unit->model->version < 800)
		return n == 0 ? unit->active : n == 1 ? unit->stall : n == 41 ? unit->busy : 0;
	if (n >= 7 && n <= 20)
		return unit_flex_counter(unit, n - 7);
	/* Shader threads, then memory reads and writes. */
	return n == 0    ? unit->busy
	       : n <= 6  ? div_u64(unit->clocks * n, 1000)
	       : n >= 36 ? unit->clocks >> (n - 34)
	                 : 0;
}

static u64 unit_bc_counter(const struct oa_unit *unit, int n)
{
	/* As IGT's tests/intel/perf.c expects of TestOa, in sixths of the clock. */
	static const u8 sixths[8] = { 0, 6, 6, 3, 2, 2, 1, 4 };

	if (!unit_is_counting(unit))
		return 0;
	if (n < 8)
		return unit->programming.test_pattern ? div_u64(unit->clocks * sixths[n], 6) : 0;
	return unit->model->version < 800 && n == 10 ? unit->clocks : div_u64(unit->clocks, n - 4);
}

/* Xe2 counts thread slots in eights and bytes in twos; Xe3 counts both singly. */
static u64 unit_pec_counter(const struct oa_unit *unit, int n)
{
	const u16 *selectors = unit->programming.selectors[n];
	bool xe3 = unit->model->version >= 3000;

	if (n >= 32 && (selectors[1] != selectors[2] || selectors[1] != selectors[3]))
		return 0;
	switch (selectors[n >= 32]) {
	case 0x604:
		return unit->occupancy * (xe3 ? 8 : 1);
	case 0x605:
		return unit->active;
	case 0x606:
		return unit->stall;
	case 0x5a00:
		return unit->busy;
	case 0x5e0a:
		return unit->clocks * (xe3 ? 6 : 3);
	case 0x5e0b:
		return unit->clocks * (xe3 ? 2 : 1);
	}
	return 0;
}

#define BEFORE_WRAP(count) ((count)-200000000)

static void unit_fill_256(const struct oa_unit *unit, u32 *words)
{
	u8 *high = (u8 *)&words[40];
	int version = unit->model->version, n;

	for (n = 0; n < 16; n++)
		words[48 + n] = BEFORE_WRAP(unit_bc_counter(unit, n));
	if (version < 800) {
		for (n = 0; n < 45; n++)
			words[3 + n] = BEFORE_WRAP(unit_a_counter(unit, n));
		return;
	}
	words[3] = BEFORE_WRAP(unit->clocks);
	for (n = 0; n < 36; n++) {
		u64 count = BEFORE_WRAP(unit_a_counter(unit, n));

		words[4 + n] = count;
		if (n < 32)
			high[n] = count >> 32;
	}
	if (version >= 1255) {
		words[40] = BEFORE_WRAP(unit_a_counter(unit, 36));
		words[46] = BEFORE_WRAP(unit_a_counter(unit, 37));
	}
}

static void unit_fill(const struct oa_unit *unit, void *report, u32 id, u64 ticks)
{
	/* The field keeps its last tag when no context runs; only the valid bit tells. */
	u32 context = unit->context == U32_MAX ? 0x40 : unit->context, *words = report;
	u64 *quads = report;
	int n;

	memset(report, 0, unit_report_size(unit));
	if (unit->model->version < 2000) {
		words[0] = id;
		words[1] = ticks;
		words[2] = context;
		unit_fill_256(unit, words);
		return;
	}
	quads[0] = id;
	quads[1] = ticks;
	quads[2] = context;
	quads[3] = BEFORE_WRAP(unit->clocks);
	for (n = 0; n < 64; n++)
		quads[4 + n] = BEFORE_WRAP(unit_pec_counter(unit, n));
}

static u32 unit_context_valid_bit(const struct oa_unit *unit)
{
	return unit->model->version == 800 ? BIT(25) : BIT(16);
}

/* Takes the next report out of the buffer. False if it was one to be lost. */
static bool unit_take_report(struct oa_unit *unit, void *report)
{
	static const u32 contexts[] = { 0x20, 0x40, U32_MAX };
	u64 ticks = min(unit->next_timer_ticks, unit_switch_ticks(unit));
	bool switched = ticks != unit->next_timer_ticks;
	u32 id = switched ? REASON_CONTEXT_SWITCH : REASON_TIMER;

	if (switched)
		unit->context = contexts[unit->next_switch++ % ARRAY_SIZE(contexts)];
	else
		unit->next_timer_ticks += unit->period_ticks;
	if (unit->context != U32_MAX && (switched || unit->model->version < 1255))
		id |= unit_context_valid_bit(unit);
	unit_count_until(unit, ticks);
	if (unit->to_drop) {
		unit->to_drop--;
		return false;
	}
	unit_fill(unit, report, id, ticks);
	return true;
}
