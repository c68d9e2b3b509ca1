#include "prometheus/scrape.h"

#include <math.h>
#include <string.h>

#include "prometheus/dcgm.h"
#include "prometheus/workloads.h"
#include "verbs/output.h"

static const char usage[] =
	"Usage: hwmonctl prometheus [OPTION...] [PATTERN...]\n"
	"Prints the metrics, or those that match a pattern, in Prometheus's text format.\n\n"
	"  --textfile FILE       replace FILE atomically, for node_exporter's textfile collector\n"
	"  --listen [HOST:]PORT  serve /metrics. HOST is a numeric address, by default 127.0.0.1\n"
	"  --window DURATION     give gauges as means over this time; use the scrape interval\n"
	"  --workloads COUNT     export this many of the busiest workloads (default: 40, or 0 with a\n"
	"                        pattern), and one series for all others\n"
	"  --dcgm                add NVIDIA GPUs under the names of dcgm-exporter\n"
	"  --tasks COUNT         add this many of the busiest processes, with pid and name as labels;\n"
	"                        the pattern 'none' then leaves all metrics out\n";

void scrape_parse_options(struct invocation *invocation, struct scrape *ret)
{
	static const struct option options[] = {
		{ "textfile", required_argument, NULL, 'f' },
		{ "listen", required_argument, NULL, 'l' },
		{ "window", required_argument, NULL, 'w' },
		{ "workloads", required_argument, NULL, 'W' },
		{ "tasks", required_argument, NULL, 't' },
		{ "dcgm", no_argument, NULL, 'd' },
		{ 0 },
	};

	*ret = (struct scrape){ .workloads = -1 };
	for (int option; (option = verb_option(invocation, "", options, usage)) != -1;)
		if (option == 'f')
			ret->textfile = optarg;
		else if (option == 'l')
			ret->listen = optarg;
		else if (option == 'd')
			ret->dcgm = true;
		else if (option == 'w')
			ret->window = verb_duration("--window", optarg);
		else if (option == 'W')
			ret->workloads = verb_integer("--workloads", optarg, 0, 1000);
		else
			ret->tasks = verb_integer("--tasks", optarg, 0, 1000);
	if (ret->textfile && ret->listen)
		exit(report(EXIT_USAGE, "choose one of --textfile and --listen"));
	if (ret->window != floor(ret->window) || ret->window > 3600)
		exit(report(EXIT_USAGE, "--window: give whole seconds, up to an hour"));
	ret->patterns = invocation->argv + optind;
	ret->pattern_count = invocation->argc - optind;
	if (ret->workloads < 0)
		ret->workloads = ret->pattern_count > 0 ? 0 : WORKLOADS_EXPORTED_DEFAULT;
}

static struct json_object *with_patterns(const struct scrape *scrape, struct json_object *params)
{
	for (int i = 0; i < scrape->pattern_count; i++)
		output_add_list(params, "metrics", scrape->patterns[i]);
	return params;
}

/* Steps are aligned, so scrapes that are a window apart see each step once. */
static int fetch_window(const struct scrape *scrape, struct session *session, struct exposition_input *input)
{
	double coarsest = fmax(field_number(input->hello, "sensitive_step"), 0);
	double now = field_number(input->snapshot, "time");
	struct json_object *params = field_set_number(NULL, "step", scrape->window);

	field_set_number(params, "since", now - 2 * (scrape->window + coarsest));
	field_set_number(params, "until", now);
	return session_call(session, "history", with_patterns(scrape, params), &input->history);
}

static int fetch(const struct scrape *scrape, struct session *session, struct exposition_input *input)
{
	int r = session_call(session, "hello", NULL, &input->hello);

	if (r == 0)
		r = session_call(session, "snapshot",
		                 with_patterns(scrape, field_set_bool(NULL, "totals", true)),
		                 &input->snapshot);
	if (r == 0)
		r = session_call(session, "describe", NULL, &input->describe);
	if (r == 0)
		r = session_call(session, "status", NULL, &input->status);
	if (r == 0 && scrape->window > 0)
		r = fetch_window(scrape, session, input);
	if (r == 0 && scrape->pattern_count == 0)
		session_call(session, "incidents", field_set_number(NULL, "since", -RECENT_INCIDENTS_SECONDS),
		             &input->incidents);
	/* A daemon that has no processes to show this caller is still up. */
	if (r == 0 && scrape->tasks > 0)
		session_call(session, "tasks", field_set_number(NULL, "limit", (double)scrape->tasks),
		             &input->tasks);
	if (r == 0 && scrape->workloads > 0)
		input->workloads = workloads_fetch(session, scrape->workloads, scrape->window,
		                                   field_number(input->snapshot, "time"));
	return r;
}

static void input_clear(struct exposition_input *input)
{
	struct json_object *results[] = {
		input->hello,   input->describe, input->status,    input->snapshot,
		input->history, input->tasks,    input->workloads, input->incidents
	};

	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		json_object_put(results[i]);
	*input = (struct exposition_input){ 0 };
}

/* Patterns do not narrow these. A daemon that has just gone is for the next scrape to report. */
static void add_dcgm(FILE *out, const struct scrape *scrape, struct session *session,
                     const struct exposition_input *input)
{
	AUTO_JSON struct json_object *topology = NULL;
	struct exposition_input whole = { 0 };

	if (session_call(session, "topology", NULL, &topology) < 0)
		return;
	if (scrape->pattern_count == 0)
		dcgm_write(out, input, topology);
	else if (fetch(&(struct scrape){ .window = scrape->window }, session, &whole) == 0)
		dcgm_write(out, &whole, topology);
	input_clear(&whole);
}

int scrape_run(const struct scrape *scrape, struct session *session, char **ret_text)
{
	struct exposition_input input = { 0 };
	size_t size;
	FILE *out = must(open_memstream(ret_text, &size));
	int r = fetch(scrape, session, &input);

	if (r < 0)
		input_clear(&input);
	exposition_write(out, &input);
	if (r == 0 && scrape->dcgm)
		add_dcgm(out, scrape, session, &input);
	input_clear(&input);
	if (fclose(out) != 0)
		report_out_of_memory();
	return r;
}
