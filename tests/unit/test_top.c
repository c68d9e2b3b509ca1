#include <locale.h>

#include "top/canvas.h"
#include "top/task_list.h"
#include "unit/unit.h"

#define SUM ((struct pick){ "m", FOLD_SUM })
#define MEAN ((struct pick){ "m", FOLD_MEAN })

static struct json_object *parse(const char *text)
{
	struct json_object *object = json_tokener_parse(text);

	assert_non_null(object);
	return object;
}

static void add(void (*adder)(struct series_cache *, struct json_object *), struct series_cache *cache,
                const char *text)
{
	AUTO_JSON struct json_object *object = parse(text);

	adder(cache, object);
}

static void a_sum_with_an_unknown_part_is_unknown(void **state)
{
	AUTO(cache_free) struct series_cache *cache = cache_new(1, 8);

	add(cache_add_history, cache,
	    "{'start':10,'step':1,'count':3,'metrics':{'m':[{'k':'a','values':[1,2,3]},{'k':'b','values':[4,"
	    "null,null],"
	    "'gaps':[{'from':11,'until':12,'reason':'paused'},{'from':12,'until':13,'reason':'absent'}]}]}}");
	assert_near(cache_read(cache, SUM, 10).value, 5, 0);
	assert_true(isnan(cache_read(cache, SUM, 11).value));
	assert_string_equal(cache_read(cache, SUM, 11).reason, "paused");
	assert_near(cache_read(cache, MEAN, 11).value, 2, 0);
	assert_near(cache_read(cache, SUM, 12).value, 3, 0);
}

static void a_missed_sample_leaves_a_gap_and_not_the_rings_old_value(void **state)
{
	AUTO(cache_free) struct series_cache *cache = cache_new(0.1, 2);
	float values[3];

	add(cache_add_sample, cache, "{'time':1700000000.1,'interval':0.1,'metrics':{'m':[{'value':1}]}}");
	add(cache_add_sample, cache, "{'time':1700000000.4,'interval':0.1,'metrics':{'m':[{'value':4}]}}");
	cache_trace(cache, SUM, 17000000003, 3, values);
	assert_true(isnan(values[0]) && isnan(values[1]));
	assert_near(values[2], 4, 0);
}

static void a_slow_series_fills_the_columns_that_it_covers(void **state)
{
	AUTO(cache_free) struct series_cache *cache = cache_new(1, 32);

	add(cache_add_sample, cache,
	    "{'time':23,'interval':1,'metrics':{'m':[{'value':7,'time':20,'interval':10}]}}");
	for (int column = 8; column < 23; column++)
		assert_int_equal(cache_read(cache, SUM, column).value == 7, column >= 10 && column < 20);
	assert_near(cache_read(cache, SUM, COLUMN_NOW).value, 7, 0);
}

static void a_sample_does_not_stand_for_a_longer_column(void **state)
{
	AUTO(cache_free) struct series_cache *cache = cache_new(10, 4);

	add(cache_add_sample, cache, "{'time':20,'interval':1,'metrics':{'m':[{'value':7}]}}");
	assert_true(isnan(cache_read(cache, SUM, 1).value));
}

static void assert_cells(const struct canvas *canvas, const wchar_t *expected)
{
	for (int x = 0; x < canvas->width; x++)
		assert_int_equal(canvas->cells[x].code, expected[x]);
}

static void wide_characters_are_never_cut_in_half(void **state)
{
	struct canvas canvas = { 0 };
	struct area area;

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	canvas_resize(&canvas, 5, 1);
	area = canvas_clear(&canvas);
	area_text(area_part(area, 0, 0, 4, 1), 0, 0, INK_TEXT, "漢字漢");
	assert_cells(&canvas, L"漢\0 … ");
	area_put(area, 0, 0, INK_TEXT, 'x');
	assert_cells(&canvas, L"x  … ");
	area_text(area, 0, 0, INK_TEXT,
	          "\033\xff"
	          "e\u0301\u202e!");
	assert_cells(&canvas, L"??e?!");
	canvas_release(&canvas);
}

static void a_loop_of_parents_loses_no_process(void **state)
{
	AUTO_JSON struct json_object *reply = parse("{'tasks':[{'pid':1,'parent_pid':2},{'pid':2,'parent_pid'"
	                                            ":1},{'pid':3,'parent_pid':3},{'pid':4}]}");
	struct task_list list =
		task_list_build(&(struct model){ 0 }, reply, &(struct task_query){ ROWS_TREE, SORT_PID });
	static const int pids[] = { 4, 1, 2, 3 };

	assert_int_equal(list.count, ARRAY_SIZE(pids));
	for (size_t i = 0; i < ARRAY_SIZE(pids); i++)
		assert_int_equal(field_integer(list.rows[i].task, "pid", 0), pids[i]);
	task_list_release(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sum_with_an_unknown_part_is_unknown),
		cmocka_unit_test(a_missed_sample_leaves_a_gap_and_not_the_rings_old_value),
		cmocka_unit_test(a_slow_series_fills_the_columns_that_it_covers),
		cmocka_unit_test(a_sample_does_not_stand_for_a_longer_column),
		cmocka_unit_test(wide_characters_are_never_cut_in_half),
		cmocka_unit_test(a_loop_of_parents_loses_no_process),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
