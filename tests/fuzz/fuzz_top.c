/*
 * Draws every view from replies of any shape. The input is a width, a height, six keys, and one JSON object
 * that serves as every reply at once.
 */
#include <assert.h>
#include <locale.h>

#include "base/report.h"
#include "fuzz/fuzz.h"
#include "hwmond/utf8.h"
#include "top/keys.h"
#include "top/layout.h"

#define HEAD 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = size > HEAD ? must(strndup((const char *)data + HEAD, size - HEAD)) : NULL;
	AUTO_JSON struct json_object *reply = text ? json_tokener_parse(text) : NULL;
	AUTO(cache_free) struct series_cache *cache = cache_new(1, 64);
	struct model model = { reply,           reply,
		               reply,           { reply, reply },
		               .report = reply, .incidents = reply,
		               .cache = cache,  .interval = 1 };
	struct choices choices = { .step = 1 };
	struct canvas canvas = { .colour = size % 2 };

	if (!reply)
		return 0;
	setlocale(LC_CTYPE, "C.UTF-8");
	cache_add_history(cache, reply);
	cache_add_sample(cache, reply);
	canvas_resize(&canvas, data[0], data[1] / 2);
	for (enum view view = 0; view < VIEW_COUNT; view++) {
		choices.view = view;
		keys_press(&choices, &model, data[2 + view % (HEAD - 2)]);
		layout_draw(&canvas, &model, &choices);
		for (int i = 0; i < canvas.width * canvas.height; i++)
			assert(canvas.cells[i].ink < INK_COUNT &&
			       (canvas.cells[i].code == 0 || !utf8_is_control(canvas.cells[i].code)));
	}
	canvas_release(&canvas);
	return 0;
}
