/* Builds trace pages as a 64-bit kernel lays them out, for the tests and the fuzzer. */
#pragma once

#include "sources/sched/page.h"

#include <stdio.h>

#define TEST_PAGE_SIZE 4096
#define TEST_HEADER_SIZE 16

enum {
	TEST_SWITCH_ID = 316,
	TEST_WAKING_ID = 319,
	TEST_WAKEUP_NEW_ID = 317
};

struct test_switch {
	uint16_t id, flags;
	int32_t common_pid;
	char prev_comm[16];
	int32_t prev_pid, prev_prio;
	int64_t prev_state;
	char next_comm[16];
	int32_t next_pid, next_prio;
};

struct test_wakeup {
	uint16_t id, flags;
	int32_t common_pid;
	char comm[16];
	int32_t pid, prio, target_cpu;
};

/* sched_wakeup_new has its name after the fields, as newer kernels do for several events. */
static const struct trace_layout test_layout = {
	.page_size = TEST_PAGE_SIZE,
	.commit_size = 8,
	.events = {
		[TRACEPOINT_SWITCH] = { TEST_SWITCH_ID, 60, 24, 56, { 40, false }, { 8, false }, 32, 8 },
		[TRACEPOINT_WAKING] = { TEST_WAKING_ID, 28, 4, 24, { 8, false } },
		[TRACEPOINT_WAKEUP_NEW] = { TEST_WAKEUP_NEW_ID, 16, 4, 12, { 8, true } },
	},
};

struct test_page {
	uint64_t time_ns, commit;
	uint8_t data[TEST_PAGE_SIZE - TEST_HEADER_SIZE];
};

static inline void test_page_put(struct test_page *page, unsigned type, uint32_t delta_ns, const void *body,
                                 size_t size)
{
	struct record_header header = { .type = type, .delta_ns = delta_ns };
	uint8_t *end = page->data + (page->commit & PAGE_LENGTH_MASK);

	memcpy(end, &header, sizeof(header));
	memcpy(end + sizeof(header), body, size);
	page->commit += sizeof(header) + size;
}

static inline void test_page_switch(struct test_page *page, uint32_t delta_ns, int32_t pid, int64_t state,
                                    int32_t next_pid)
{
	struct test_switch event = { TEST_SWITCH_ID, .prev_pid = pid, .prev_state = state,
		                     .next_pid = next_pid };

	snprintf(event.prev_comm, sizeof(event.prev_comm), "t%d", pid);
	snprintf(event.next_comm, sizeof(event.next_comm), "t%d", next_pid);
	test_page_put(page, sizeof(event) / 4, delta_ns, &event, sizeof(event));
}

static inline void test_page_waking(struct test_page *page, uint32_t delta_ns, int32_t waker, int32_t pid)
{
	struct test_wakeup event = { TEST_WAKING_ID, .common_pid = waker, .pid = pid };

	snprintf(event.comm, sizeof(event.comm), "t%d", pid);
	test_page_put(page, sizeof(event) / 4, delta_ns, &event, sizeof(event));
}
