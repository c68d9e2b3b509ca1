/* Event formats and trace pages, with libtraceevent's own page reader as the reference. */
#include "unit/sched_pages.h"
#include "unit/unit.h"

#include <errno.h>
#include <kbuffer.h>
#include <stdlib.h>

#define FIELD(declaration, offset, size)                                                                     \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define FORMAT(name, id, fields)                                                                             \
	"name: " name "\nID: " #id "\nformat:\n" FIELD("unsigned short common_type", 0, 2)                   \
		FIELD("int common_pid", 4, 4) "\n" fields "\nprint fmt: \"x\"\n"
#define HEADER(commit_size, data_offset)                                                                     \
	FIELD(" u64 timestamp", 0, 8)                                                                        \
	FIELD(" local_t commit", 8, commit_size)                                                             \
	FIELD(" int overwrite", 8, 1) FIELD(" char data", data_offset, 4080)

#define PREVIOUS FIELD("char prev_comm[16]", 8, 16) FIELD("pid_t prev_pid", 24, 4)
#define NEXT FIELD("char next_comm[16]", 40, 16) FIELD("pid_t next_pid", 56, 4)

static int parse_layout(char *header, char *switch_format, struct trace_layout *ret)
{
	char *formats[] = {
		switch_format,
		FORMAT("sched_waking", 319, FIELD("char comm[16]", 8, 16) FIELD("pid_t pid", 24, 4)),
		FORMAT("sched_wakeup_new", 317,
		       FIELD("__data_loc char[] comm", 8, 4) FIELD("pid_t pid", 12, 4)),
	};

	return trace_layout_parse(header, formats, TEST_PAGE_SIZE, ret);
}

static void offsets_come_from_the_formats(void **state)
{
	struct trace_layout layout;

	assert_int_equal(
		parse_layout(HEADER(8, 16),
	                     FORMAT("sched_switch", 316, PREVIOUS FIELD("long prev_state", 32, 8) NEXT),
	                     &layout),
		0);
	assert_int_equal(layout.commit_size, 8);
	for (int i = 0; i < TRACEPOINT_COUNT; i++) {
		const struct event_layout *actual = &layout.events[i], *expected = &test_layout.events[i];

		assert_int_equal(actual->id, expected->id);
		assert_int_equal(actual->size, expected->size);
		assert_int_equal(actual->pid, expected->pid);
		assert_int_equal(actual->next_pid, expected->next_pid);
		assert_int_equal(actual->next_name.offset, expected->next_name.offset);
		assert_int_equal(actual->next_name.indirect, expected->next_name.indirect);
		assert_int_equal(actual->state, expected->state);
	}
}

static void a_32_bit_kernel_is_understood(void **state)
{
	struct trace_layout layout;

	assert_int_equal(
		parse_layout(HEADER(4, 12),
	                     FORMAT("sched_switch", 316, PREVIOUS FIELD("long prev_state", 32, 4) NEXT),
	                     &layout),
		0);
	assert_int_equal(layout.commit_size, 4);
	assert_int_equal(layout.events[TRACEPOINT_SWITCH].state_size, 4);
}

static void a_missing_or_odd_field_is_refused(void **state)
{
	struct trace_layout layout;

	assert_int_equal(parse_layout(HEADER(8, 16), FORMAT("sched_switch", 316, PREVIOUS NEXT), &layout),
	                 -EINVAL);
	assert_int_equal(
		parse_layout(HEADER(8, 16),
	                     FORMAT("sched_switch", 316, PREVIOUS FIELD("long prev_state", 32, 3) NEXT),
	                     &layout),
		-EINVAL);
}

static void add_random_record(struct test_page *page, unsigned *seed)
{
	uint32_t delta_ns = rand_r(seed) % (1 << RECORD_DELTA_BITS), words[32] = { rand_r(seed) % 100 };
	struct test_wakeup wakeup = { TEST_WAKING_ID, .pid = rand_r(seed) };

	switch (rand_r(seed) % 6) {
	case 0:
		test_page_put(page, RECORD_TIME_EXTEND, delta_ns, words, 4);
		break;
	case 1:
		test_page_put(page, RECORD_TIME_STAMP, delta_ns, words, 4);
		break;
	case 2: /* an event that we did not ask for */
		test_page_put(page, 3, delta_ns, words, 12);
		break;
	case 3:
		words[0] = sizeof(words);
		memcpy(&words[1], &wakeup, sizeof(wakeup));
		test_page_put(page, RECORD_LONG_EVENT, delta_ns, words, sizeof(words));
		break;
	default:
		test_page_switch(page, delta_ns, 1, 1, rand_r(seed));
	}
}

static void random_pages_decode_as_kbuffer_does(void **state)
{
	struct kbuffer *reference = kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_SAME_AS_HOST);
	unsigned seed = 1, compared = 0;

	for (int round = 0; round < 200; round++) {
		struct test_page page = { .time_ns = rand_r(&seed) };
		struct page_cursor cursor;
		struct page_event event;
		unsigned long long time_ns;

		while (page.commit < sizeof(page.data) - 256)
			add_random_record(&page, &seed);
		test_page_switch(&page, 1, 1, 1, 2);
		cursor = page_open(&test_layout, (uint8_t *)&page, sizeof(page));
		kbuffer_load_subbuffer(reference, &page);
		for (uint8_t *data = kbuffer_read_event(reference, &time_ns); data;
		     data = kbuffer_next_event(reference, &time_ns)) {
			uint16_t id = page_load_u32(data);

			if (id != TEST_SWITCH_ID && id != TEST_WAKING_ID)
				continue;
			assert_true(page_next(&cursor, &test_layout, &event));
			assert_int_equal(event.time_ns, time_ns);
			assert_int_equal(event.next_pid,
			                 page_load_u32(data + (id == TEST_SWITCH_ID ? 56 : 24)));
			compared++;
		}
		assert_false(page_next(&cursor, &test_layout, &event));
	}
	assert_true(compared > 5000);
	kbuffer_free(reference);
}

static void a_discarded_event_is_passed_over(void **state)
{
	struct test_page page = { .time_ns = 100 };
	struct page_cursor cursor;
	struct page_event event = { 0 };

	test_page_put(&page, RECORD_PADDING, 1, (uint32_t[]){ 12, TEST_WAKING_ID, 0 }, 12);
	test_page_waking(&page, 5, 1, 2);
	test_page_put(&page, RECORD_PADDING, 0, (uint32_t[]){ 4 }, 4);
	test_page_waking(&page, 5, 1, 3);
	cursor = page_open(&test_layout, (uint8_t *)&page, sizeof(page));
	assert_true(page_next(&cursor, &test_layout, &event));
	assert_int_equal(event.next_pid, 2);
	assert_false(page_next(&cursor, &test_layout, &event));
}

static void a_name_after_the_fields_is_found(void **state)
{
	uint32_t body[6] = { TEST_WAKEUP_NEW_ID, 7, 5 << 16 | 16, 8 };
	struct test_page page = { 0 };
	struct page_cursor cursor;
	struct page_event event = { 0 };

	memcpy(&body[4], "bash", 5);
	test_page_put(&page, 6, 0, body, sizeof(body));
	body[2] = 9 << 16 | 16;
	test_page_put(&page, 6, 0, body, sizeof(body));
	cursor = page_open(&test_layout, (uint8_t *)&page, sizeof(page));
	assert_true(page_next(&cursor, &test_layout, &event));
	assert_string_equal(event.next_name, "bash");
	assert_true(page_next(&cursor, &test_layout, &event));
	assert_string_equal(event.next_name, "");
}

static void a_length_beyond_the_page_counts_as_a_loss(void **state)
{
	struct test_page page = { .commit = TEST_PAGE_SIZE };
	struct page_cursor cursor = page_open(&test_layout, (uint8_t *)&page, sizeof(page));

	assert_true(cursor.missed);
	assert_false(page_next(&cursor, &test_layout, &(struct page_event){ 0 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(offsets_come_from_the_formats),
		cmocka_unit_test(a_32_bit_kernel_is_understood),
		cmocka_unit_test(a_missing_or_odd_field_is_refused),
		cmocka_unit_test(random_pages_decode_as_kbuffer_does),
		cmocka_unit_test(a_discarded_event_is_passed_over),
		cmocka_unit_test(a_name_after_the_fields_is_found),
		cmocka_unit_test(a_length_beyond_the_page_counts_as_a_loss),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
