#include "http/searches.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "analysis/analysis.h"
#include "base/report.h"

#define BLOCK_BYTES 65536

/* The exit status is the errno. A connection to the daemon cannot be shared with the parent. */
static _Noreturn void search_in_child(const struct origin *origin, struct session *session,
                                      struct window window, int fd)
{
	struct json_object *report = NULL;
	int r;

	if (!origin->replay && session_open(&(struct origin){ origin->socket }, &session) != 0)
		_exit(ENOTCONN);
	session_keep_quiet(session);
	r = analysis_explain(session, &(struct question){ window }, &report);
	_exit(dprintf(fd, "%s", r < 0 ? session_error(session) : field_encode(report)) < 0 ? EIO : -r);
}

enum MHD_Result http_searches_add(struct http_searches *searches, struct MHD_Connection *connection,
                                  struct session *session, struct window window)
{
	struct http_search *search = searches->items;
	AUTO_CLOSE int read_fd = -1, write_fd = -1;
	int ends[2];
	pid_t pid;

	while (search->connection)
		if (++search == searches->items + HTTP_SEARCHES_MAX)
			return searches->send(connection, -EAGAIN, "too many pages are open; close one");
	if (pipe2(ends, O_CLOEXEC) < 0)
		return searches->send(connection, -errno, strerror(errno));
	read_fd = ends[0];
	write_fd = ends[1];
	pid = fcntl(read_fd, F_SETFL, O_NONBLOCK) < 0 ? -1 : fork();
	if (pid < 0)
		return searches->send(connection, -errno, strerror(errno));
	if (pid == 0) {
		close_fd(&read_fd);
		search_in_child(searches->origin, session, window, write_fd);
	}
	*search = (struct http_search){ connection, pid, take_fd(&read_fd) };
	MHD_suspend_connection(connection);
	return MHD_YES;
}

size_t http_searches_watch(const struct http_searches *searches, struct pollfd *ret)
{
	size_t count = 0;

	for (size_t i = 0; i < HTTP_SEARCHES_MAX; i++)
		if (searches->items[i].connection)
			ret[count++] = (struct pollfd){ searches->items[i].fd, POLLIN };
	return count;
}

/* Returns whether the child has written all. */
static bool collect(struct http_search *search)
{
	ssize_t got;

	do {
		search->text = must(realloc(search->text, search->size + BLOCK_BYTES + 1));
		got = read(search->fd, search->text + search->size, BLOCK_BYTES);
		search->size += got > 0 ? (size_t)got : 0;
		search->text[search->size] = '\0';
	} while (got > 0);
	return got == 0;
}

static void finish(const struct http_searches *searches, struct http_search *search)
{
	int status = 0;

	if (waitpid(search->pid, &status, 0) < 0 || !WIFEXITED(status) || search->size == 0)
		searches->send(search->connection, -EIO, "the search for findings ended early");
	else
		searches->send(search->connection, -WEXITSTATUS(status), search->text);
	MHD_resume_connection(search->connection);
	close(search->fd);
	free(search->text);
	*search = (struct http_search){ 0 };
}

void http_searches_wake(struct http_searches *searches, bool stopping)
{
	for (size_t i = 0; i < HTTP_SEARCHES_MAX; i++) {
		struct http_search *search = &searches->items[i];

		if (search->connection && stopping)
			kill(search->pid, SIGKILL);
		if (search->connection && (collect(search) || stopping))
			finish(searches, search);
	}
}
