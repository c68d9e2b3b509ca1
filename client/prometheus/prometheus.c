/* hwmonctl prometheus. With --listen it is the helper program's: see http/exporter.c. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "prometheus/scrape.h"
#include "session/explain.h"
#include "verbs/output.h"

static int fill(int fd, const char *text)
{
	mode_t mask = umask(0);

	umask(mask);
	return fchmod(fd, 0666 & ~mask) < 0 || dprintf(fd, "%s", text) < 0 || fsync(fd) < 0 ? -errno : 0;
}

/* The temporary name does not end in .prom, so a collector never reads half a file. */
static int write_textfile(const char *path, const char *text)
{
	AUTO_FREE char *temporary = NULL;
	AUTO_CLOSE int fd = -1;
	struct stat existing;
	int r;

	if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
		return report(EXIT_FAILURE, "cannot replace %s: it is not a regular file", path);
	if (asprintf(&temporary, "%s.XXXXXX", path) < 0)
		report_out_of_memory();
	fd = mkostemp(temporary, O_CLOEXEC);
	r = fd < 0 ? -errno : fill(fd, text);
	if (r == 0 && rename(temporary, path) < 0)
		r = -errno;
	if (r < 0 && fd >= 0)
		unlink(temporary);
	return r < 0 ? report(EXIT_FAILURE, "cannot write %s: %s", path, strerror(-r)) : 0;
}

/* A daemon that is down is for the scrape to report. */
static int check_patterns(struct session *session, const struct scrape *scrape,
                          const struct invocation *invocation)
{
	AUTO_JSON struct json_object *params = output_add_patterns(NULL, invocation);

	if (scrape->tasks + scrape->workloads + scrape->dcgm > 0 && scrape->pattern_count == 1 &&
	    strcmp(*scrape->patterns, "none") == 0)
		return 0;
	if (!params || session_call(session, "hello", NULL, NULL) < 0)
		return 0;
	return explain_patterns_now(session, field_array(params, "metrics"));
}

int verb_prometheus(struct invocation *invocation)
{
	AUTO(session_free) struct session *session = NULL;
	AUTO_FREE char *text = NULL;
	struct scrape scrape;
	int r, status;

	scrape_parse_options(invocation, &scrape);
	/* A recording may be a pipe, which the helper must be the first to read. */
	if (scrape.listen && invocation->origin.replay)
		return verb_exec_helper(invocation, "http");
	status = session_open(&invocation->origin, &session);
	if (status != 0 || (status = check_patterns(session, &scrape, invocation)) != 0)
		return status;
	if (scrape.listen)
		return verb_exec_helper(invocation, "http");
	r = scrape_run(&scrape, session, &text);
	/* After a failure the file says `hwmond_up 0`; left alone, its old values would pass for new ones. */
	if (scrape.textfile)
		status = write_textfile(scrape.textfile, text);
	else if (r == 0)
		fputs(text, stdout);
	return r < 0 ? session_fail(session, r) : status;
}
