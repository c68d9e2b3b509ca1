/* hwmonctl-http: the verbs that need libmicrohttpd, kept apart so that scripts do not pay for loading it. */
#include "http/verbs.h"

static const struct verb verbs[] = {
	{ "web", "serve a dashboard to a browser", http_verb_web },
	{ "prometheus", "serve the metrics to Prometheus", http_verb_prometheus },
};

int main(int argc, char **argv)
{
	return verb_main(verbs, ARRAY_SIZE(verbs), argc, argv);
}
