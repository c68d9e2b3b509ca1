/* hwmonctl prometheus --listen. */
#include <string.h>

#include "http/server.h"
#include "http/verbs.h"
#include "prometheus/scrape.h"

struct exporter {
	struct scrape scrape;
	struct session *session;
	bool failing;
};

static enum MHD_Result answer(void *state, struct MHD_Connection *connection, const char *path)
{
	struct exporter *exporter = state;
	AUTO_FREE char *text = NULL;
	int r;

	if (strcmp(path, "/metrics") != 0)
		return http_refuse(connection, MHD_HTTP_NOT_FOUND, "hwmond's metrics are at /metrics.");
	r = scrape_run(&exporter->scrape, exporter->session, &text);
	if (r < 0 && !exporter->failing)
		session_fail(exporter->session, r);
	exporter->failing = r < 0;
	return http_send_text(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
}

/* The daemon may come later, so only an answer is of interest. */
static void warn_of_tier(struct session *session)
{
	AUTO_JSON struct json_object *hello = NULL;

	if (session_call(session, "hello", NULL, &hello) == 0 &&
	    strcmp(field_string(hello, "tier", "public"), "public") != 0)
		report(0,
		       "anyone who reaches this port sees what the %s tier sees; run as an ordinary user to "
		       "avoid that",
		       field_string(hello, "tier", ""));
}

int http_verb_prometheus(struct invocation *invocation)
{
	AUTO(session_free) struct session *session = NULL;
	struct exporter exporter = { 0 };
	char text[HTTP_ADDRESS_TEXT_MAX];
	union http_address address;
	int fd, status;

	scrape_parse_options(invocation, &exporter.scrape);
	if (!exporter.scrape.listen || !http_address_parse(exporter.scrape.listen, &address))
		return report(EXIT_USAGE,
		              "--listen: give a port, or a numeric address and a port, as in 0.0.0.0:9947");
	status = session_open(&invocation->origin, &session);
	if (status != 0)
		return status;
	exporter.session = session;
	fd = http_listen(&address);
	if (fd < 0)
		return EXIT_FAILURE;
	warn_of_tier(session);
	http_address_format(&address, text);
	printf("http://%s/metrics\n", text);
	fflush(stdout);
	return http_serve(fd, &(struct http_service){ .state = &exporter, .answer = answer });
}
