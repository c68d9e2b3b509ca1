/* NUL bytes part the input into readings of a card's clients, two to a round. */
#include "fuzz/fuzz.h"

#include "sources/gpu/drm_clients.h"

#include <assert.h>
#include <hwmond/cleanup.h>
#include <string.h>

static void check_uses(const struct drm_clients *clients)
{
	for (size_t i = 0; i < clients->use_count; i++) {
		assert(!(clients->uses[i].memory_bytes < 0));
		for (size_t k = 0; k < ENGINE_CLASS_COUNT; k++)
			assert(!(clients->uses[i].busy_ratio[k] < 0 || clients->uses[i].busy_ratio[k] > 1));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct drm_clients clients = { .omits_unused_engines = size % 2 };
	AUTO_FREE char *text = calloc(1, size + 1);
	int32_t reading = 0;

	if (!text)
		return 0;
	memcpy(text, data, size);
	for (const char *part = text; part < text + size; part += strlen(part) + 1) {
		struct fdinfo info;

		reading++;
		if (fdinfo_parse(part, &info) == 0)
			drm_clients_take(&clients, &info, reading % 3, 0, reading * INT64_C(500000000));
		if (reading % 2 == 0) {
			drm_clients_finish(&clients);
			check_uses(&clients);
		}
	}
	drm_clients_clear(&clients);
	return 0;
}
