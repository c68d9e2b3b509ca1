/* hwmonctl top. It is a program of its own so that the other verbs do not load curses. */
#include <poll.h>
#include <signal.h>

#include "top/keys.h"
#include "top/layout.h"
#include "top/refresh.h"
#include "top/screen.h"
#include "top/task_list.h"
#include "verb.h"

static const char usage[] = "Usage: hwmonctl top [OPTION...]\n"
			    "Watch the whole machine. F1 lists the keys.\n\n"
			    "  -d, --delay DURATION  time between samples (default 1s)\n"
			    "  -v, --view VIEW       overview, cpus, platform, gpu, scheduler, processes,\n"
			    "                        workloads or findings\n"
			    "  -s, --sort KEY        cpu, wait, switches, preempted, rss, gpu, pid or name\n"
			    "  -F, --filter TEXT     only tasks with this name, cgroup, user or pid\n"
			    "  -p, --pid PID         only the threads of this process\n"
			    "  -U, --ascii           draw with ASCII only\n"
			    "  -C, --no-color        no colours, as with NO_COLOR\n";

struct settings {
	double delay;
	bool ascii, colour;
};

static int parse_view(const char *text, enum view *ret)
{
	for (*ret = 0; *ret < VIEW_COUNT; ++*ret)
		if (strcmp(view_name(*ret), text) == 0)
			return 0;
	return report(EXIT_USAGE,
	              "--view: '%s' is not overview, cpus, platform, gpu, scheduler, processes, workloads or "
	              "findings",
	              text);
}

static int parse_sort(const char *text, enum sort *ret)
{
	for (*ret = 0; *ret < SORT_COUNT; ++*ret)
		if (strcmp(sort_name(*ret), text) == 0)
			return 0;
	return report(EXIT_USAGE, "--sort: '%s' is not cpu, wait, switches, preempted, rss, gpu, pid or name",
	              text);
}

static int parse_options(struct invocation *invocation, struct settings *settings, struct choices *choices)
{
	static const struct option options[] = {
		{ "delay", required_argument, NULL, 'd' }, { "view", required_argument, NULL, 'v' },
		{ "sort", required_argument, NULL, 's' },  { "filter", required_argument, NULL, 'F' },
		{ "pid", required_argument, NULL, 'p' },   { "ascii", no_argument, NULL, 'U' },
		{ "no-color", no_argument, NULL, 'C' },    { 0 },
	};
	int letter, status = 0;

	while (status == 0 && (letter = verb_option(invocation, "d:v:s:F:p:UC", options, usage)) != -1)
		if (letter == 'd')
			settings->delay = verb_duration("--delay", optarg);
		else if (letter == 'v')
			status = parse_view(optarg, &choices->view);
		else if (letter == 's')
			status = parse_sort(optarg, &choices->sort);
		else if (letter == 'F')
			snprintf(choices->filter, sizeof(choices->filter), "%s", optarg);
		else if (letter == 'p')
			choices->pid = (pid_t)verb_integer("--pid", optarg, 1, INT32_MAX);
		else if (letter == 'U')
			settings->ascii = true;
		else
			settings->colour = false;
	if (choices->pid)
		choices->rows = ROWS_THREADS;
	if (status == 0)
		verb_refuse_operands(invocation);
	return status;
}

/* Through a forwarded socket, in a container, or long after a freeze, the number can be another process's. */
static bool is_same_process(const struct target *target)
{
	char path[64], name[FILTER_MAX] = "";
	AUTO(fclose) FILE *file = NULL;
	size_t length;

	snprintf(path, sizeof(path), "/proc/%d/comm", target->pid);
	file = fopen(path, "re");
	length = file ? fread(name, 1, sizeof(name) - 1, file) : 0;
	if (length == 0)
		return false;
	name[length - 1] = '\0';
	return strcmp(name, target->name) == 0;
}

static void send_signal(struct choices *choices, int number)
{
	const char *outcome = "sent";

	if (!is_same_process(&choices->target))
		outcome = "no process here has that number and name";
	else if (kill(choices->target.pid, number) < 0)
		outcome = strerror(errno);
	snprintf(choices->notice, sizeof(choices->notice), "SIG%s to %d: %s",
	         number == SIGKILL ? "KILL" : "TERM", choices->target.pid, outcome);
}

static void draw(struct screen *screen, struct refresh *refresh, struct choices *choices)
{
	struct canvas *canvas = screen_canvas(screen);

	refresh_update(refresh, choices, canvas->width, canvas->height);
	layout_draw(canvas, &refresh->model, choices);
}

static bool read_keys(struct screen *screen, struct refresh *refresh, struct choices *choices)
{
	bool pressed = false;

	for (int key; !choices->quit && (key = screen_read_key(screen)) != PRESS_NONE; pressed = true) {
		int number;

		/* A key that was typed ahead acts on what the keys before it selected. */
		if (pressed &&
		    (key == PRESS_ENTER || key == 'p' || key == 'n' || key == 'k' || key == PRESS_F0 + 9))
			draw(screen, refresh, choices);
		number = keys_press(choices, &refresh->model, key);
		if (number)
			send_signal(choices, number);
	}
	return pressed;
}

static int watch(struct screen *screen, struct refresh *refresh, struct choices *choices)
{
	struct pollfd polled[] = { { STDIN_FILENO, POLLIN }, { session_fd(refresh->session), POLLIN } };
	sigset_t resize, waiting;
	bool changed = true;

	/* A resize is let in only while waiting, so that none falls between the last key and the wait. */
	sigemptyset(&resize);
	sigaddset(&resize, SIGWINCH);
	sigprocmask(SIG_BLOCK, &resize, &waiting);
	while (!choices->quit) {
		double patience;
		int r;

		if (changed) {
			draw(screen, refresh, choices);
			screen_show(screen);
		}
		patience = refresh_patience(refresh);
		r = ppoll(polled, ARRAY_SIZE(polled),
		          isfinite(patience) ? &(struct timespec){ (time_t)patience } : NULL, &waiting);
		if (r == 0)
			refresh_give_up(refresh);
		if (r < 0 && errno != EINTR)
			return -errno;
		if (r > 0 && polled[0].revents & (POLLHUP | POLLERR | POLLNVAL))
			return -EIO;
		changed = (r < 0 || polled[0].revents) && read_keys(screen, refresh, choices);
		changed |= r == 0 || (r > 0 && polled[1].revents && refresh_receive(refresh, choices));
	}
	return 0;
}

static int run_top(struct invocation *invocation)
{
	const char *no_color = getenv("NO_COLOR");
	struct settings settings = { .delay = 1, .colour = !no_color || !*no_color };
	struct choices choices = { 0 };
	AUTO(session_free) struct session *session = NULL;
	__attribute__((cleanup(refresh_release))) struct refresh refresh = { 0 };
	struct screen *screen;
	int r = parse_options(invocation, &settings, &choices);

	if (r != 0 || (r = session_open(&invocation->origin, &session)) != 0)
		return r;
	session_keep_quiet(session);
	refresh = (struct refresh){ session, .delay = settings.delay };
	r = refresh_start(&refresh, &choices, invocation->origin.at);
	if (r < 0)
		return session_fail(session, r);
	/* Standard input may have brought the recording. */
	if (!isatty(STDOUT_FILENO) || (!isatty(STDIN_FILENO) && !freopen("/dev/tty", "r", stdin)))
		return report(EXIT_FAILURE, "top needs a terminal; for a pipe, see 'hwmonctl watch'");
	r = screen_open(settings.ascii, settings.colour, &screen);
	if (r == -ENOENT)
		return report(EXIT_FAILURE, "top cannot draw on TERM=%s; try TERM=xterm",
		              getenv("TERM") ? getenv("TERM") : "");
	if (r == 0) {
		r = watch(screen, &refresh, &choices);
		screen_close(screen);
	}
	return r < 0 ? report(EXIT_FAILURE, "cannot use the terminal: %s", strerror(-r)) : 0;
}

int main(int argc, char **argv)
{
	static const struct verb verb = { "top", "watch the whole machine, live", run_top };

	return verb_main(&verb, 1, argc, argv);
}
