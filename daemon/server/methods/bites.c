#include "server/methods/bites.h"

#include <string.h>
#include <sys/param.h>

static bool is_same_cap(const struct query_cap *a, const struct query_cap *b)
{
	return a->source == b->source && a->left_out.what == b->left_out.what;
}

static void merge_oldest(struct bitten_cap *bitten)
{
	struct bite *bites = bitten->bites;

	bites[1] = (struct bite){ MIN(bites[0].from_ms, bites[1].from_ms),
		                  MAX(bites[0].until_ms, bites[1].until_ms),
		                  MAX(bites[0].count, bites[1].count) };
	memmove(bites, bites + 1, --bitten->bite_count * sizeof(*bites));
}

void bites_note(struct bites *bites, const struct query_cap *cap, struct query_window window)
{
	struct bite bite = { window.end_ms - window.length_ms, window.end_ms, cap->left_out.count }, *last;
	struct bitten_cap *bitten = bites->caps;

	while (bitten < bites->caps + bites->count && !is_same_cap(&bitten->cap, cap))
		bitten++;
	if (bitten == bites->caps + QUERY_CAPS_MAX)
		return;
	if (bitten == bites->caps + bites->count)
		bites->caps[bites->count++].cap = *cap;
	last = bitten->bite_count ? &bitten->bites[bitten->bite_count - 1] : NULL;
	if (last && last->count == bite.count && last->from_ms <= bite.from_ms &&
	    bite.from_ms <= last->until_ms) {
		last->until_ms = MAX(last->until_ms, bite.until_ms);
		return;
	}
	if (bitten->bite_count == BITES_PER_CAP)
		merge_oldest(bitten);
	bitten->bites[bitten->bite_count++] = bite;
}

size_t bites_during(const struct bites *bites, const struct query_span *span,
                    struct query_cap ret[static QUERY_CAPS_MAX])
{
	size_t count = 0;

	for (const struct bitten_cap *bitten = bites->caps; bitten < bites->caps + bites->count; bitten++) {
		struct query_cap cap = bitten->cap;

		cap.left_out.count = 0;
		for (const struct bite *bite = bitten->bites; bite < bitten->bites + bitten->bite_count;
		     bite++)
			if (bite->from_ms < span->until_ms && bite->until_ms > span->since_ms)
				cap.left_out.count = MAX(cap.left_out.count, bite->count);
		if (cap.left_out.count > 0)
			ret[count++] = cap;
	}
	return count;
}
