/* The load average, from /proc/loadavg. */
#include "base/file.h"
#include "sources/system/collector.h"
#include "sources/system/proc.h"

#include <fcntl.h>

static const char *const window_names[LOAD_WINDOW_COUNT] = { "1m", "5m", "15m" };

struct load {
	struct output *out;
	int fd;
	int series[LOAD_WINDOW_COUNT];
};

static void *load_open(const struct collector_context *context)
{
	AUTO_CLOSE int fd = file_open(context->root_fd, O_RDONLY, "proc/loadavg");
	struct load *load = fd < 0 ? NULL : malloc(sizeof(*load));

	if (!load)
		return NULL;
	*load = (struct load){ context->out, take_fd(&fd) };
	for (size_t i = 0; i < LOAD_WINDOW_COUNT; i++)
		load->series[i] =
			output_series(context->out, &system_metrics[SYSTEM_LOAD], LABELS(window_names[i]));
	return load;
}

static int load_sample(void *state, const struct tick *tick)
{
	struct load *load = state;
	double averages[LOAD_WINDOW_COUNT];
	char line[128];
	bool known = file_reread_text(load->fd, line, sizeof(line)) > 0 && proc_parse_load(line, averages);

	for (size_t i = 0; i < LOAD_WINDOW_COUNT; i++)
		if (known)
			output_gauge(load->out, load->series[i], averages[i]);
		else
			output_missing(load->out, load->series[i], STATE_FAILED);
	return 0;
}

static void load_close(void *state)
{
	struct load *load = state;

	close_fd(&load->fd);
	free(load);
}

const struct collector collector_load = { "load", load_open, load_sample, load_close };
