#include "base/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/when.h"

#define PAUSE_SECONDS 0.2

struct progress progress_start(const char *what)
{
	return (struct progress){ isatty(STDERR_FILENO) ? what : NULL, when_monotonic() + PAUSE_SECONDS };
}

void progress_show(struct progress *progress, double share)
{
	if (!progress->what || when_monotonic() < progress->due)
		return;
	fprintf(stderr, "hwmonctl: %s: %.0f%%\033[K\r", progress->what, share * 100);
	progress->due = when_monotonic() + PAUSE_SECONDS;
	progress->on_screen = true;
}

void progress_clear(struct progress *progress)
{
	if (progress->on_screen)
		fputs("\033[K", stderr);
	progress->on_screen = false;
}
