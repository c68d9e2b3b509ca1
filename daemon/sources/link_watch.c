#include "sources/link_watch.h"

uint64_t link_watch_falls(struct link_watch *watch, bool up, const uint64_t *downs)
{
	uint64_t falls = downs ? error_counter_rise(&watch->downs, *downs) : 0;
	bool fell = watch->up && !up;

	if (falls > 0 && watch->ahead)
		falls--;
	watch->ahead = fell && falls == 0;
	watch->up = up;
	return falls + watch->ahead;
}

bool link_watch_degrades(struct link_watch *watch, double level)
{
	bool sank = level < watch->level || watch->level == 0;

	if (!(level > 0))
		return false;
	watch->level = level;
	watch->best = fmax(watch->best, level);
	return sank && level < watch->best;
}
