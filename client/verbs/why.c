/* hwmonctl why */
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>

#include "analysis/account.h"
#include "analysis/analysis.h"
#include "base/text.h"
#include "base/when.h"
#include "common/json/write.h"
#include "session/explain.h"
#include "verbs/output.h"

#define DEFAULT_SECONDS 60
#define WIDTH_MAX 110
#define INDENT 3
#define LABEL_WIDTH 10

static const char usage[] = "Usage: hwmonctl why [OPTION...]\n"
			    "Says what held work back and who caused it, the worst first.\n\n"
			    "  -s, --since TIME      start of the window (default: a minute before its end,\n"
			    "                        or the start of a recording)\n"
			    "  -u, --until TIME      its end (default: now, or the time of --at)\n"
			    "  -w, --workload NAME   only what held this service, container or job back\n"
			    "  -p, --pid PID         only what held this process back\n"
			    "  -j, --json            print JSON\n";

/* Lines are broken only on a terminal, so that grep finds whole sentences. */
static size_t line_width(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_col < 40)
		return SIZE_MAX;
	return size.ws_col < WIDTH_MAX ? size.ws_col : WIDTH_MAX;
}

static void print_paragraph(int indent, const char *label, const char *text)
{
	AUTO_FREE char *words = must(strdup(text));
	size_t margin = indent + (*label ? LABEL_WIDTH : 0), column = margin, width = line_width();

	if (!*text)
		return;
	printf("%*s%-*s", indent, "", *label ? LABEL_WIDTH : 0, label);
	for (char *rest = words, *word; (word = strsep(&rest, " ")); column += text_columns(word)) {
		if (column > margin && column + 1 + text_columns(word) > width) {
			printf("\n%*s", (int)margin, "");
			column = margin;
		} else if (word != words) {
			column += printf(" ");
		}
		text_print(stdout, word);
	}
	putchar('\n');
}

static bool is_among(struct json_object *victims, struct json_object *victim)
{
	for (size_t i = 0; i < field_count(victims); i++)
		if (json_object_equal(field_get(field_at(victims, i), "workload"),
		                      field_get(victim, "workload")))
			return true;
	return !victim;
}

static bool repeats(struct json_object *finding, struct json_object *worse)
{
	struct json_object *culprit = field_object(finding, "culprit"),
			   *other = field_object(worse, "culprit");
	bool overlap = field_number(finding, "since") < field_number(worse, "until") &&
	               field_number(worse, "since") < field_number(finding, "until");

	return !overlap && culprit && other &&
	       json_object_equal(field_get(finding, "cause"), field_get(worse, "cause")) &&
	       json_object_equal(field_get(culprit, "workload"), field_get(other, "workload")) &&
	       json_object_equal(field_get(culprit, "name"), field_get(other, "name")) &&
	       is_among(field_array(worse, "victims"), field_at(field_array(finding, "victims"), 0));
}

static void print_finding(struct json_object *report, struct json_object *finding, size_t number)
{
	printf("\n%zu. %s, %s\n", number, account_title(finding).text, account_span(report, finding).text);
	print_paragraph(INDENT, "", field_string(finding, "summary", ""));
	if (field_count(field_array(finding, "victims")) > 1 || field_is_true(finding, "estimate"))
		print_paragraph(INDENT, "Victims:", account_victims(finding).text);
	print_paragraph(INDENT, "Evidence:", account_evidence(finding).text);
	print_paragraph(INDENT, "Try:", field_string(finding, "remedy", ""));
}

/* What the same culprit did to the same victim at other times stands under the worst of them. */
static void print_findings(struct json_object *report)
{
	struct json_object *findings = field_array(report, "findings");
	size_t count = field_count(findings), number = 0;
	AUTO_FREE bool *printed = must(calloc(count + 1, sizeof(*printed)));

	for (size_t i = 0; i < count; i++) {
		if (printed[i])
			continue;
		print_finding(report, field_at(findings, i), ++number);
		for (size_t j = i + 1; j < count; j++) {
			struct json_object *again = field_at(findings, j);

			if (!repeats(again, field_at(findings, i)))
				continue;
			printed[j] = true;
			printf("%*s%-*s%s", INDENT, "", LABEL_WIDTH,
			       "Also:", account_span(report, again).text);
			if (field_get(again, "lost_seconds"))
				printf(", %s lost", SECONDS(field_number(again, "lost_seconds")));
			putchar('\n');
		}
	}
}

static void print_report(struct json_object *report)
{
	size_t count = field_count(field_array(report, "findings"));
	struct json_object *notes = field_array(report, "notes");

	print_paragraph(0, "", account_verdict(report).text);
	print_findings(report);
	if (count > 0 && (field_count(notes) > 0 || *account_blind_spots(report).text))
		putchar('\n');
	print_paragraph(0, "", account_blind_spots(report).text);
	for (size_t i = 0; i < field_count(notes); i++)
		print_paragraph(0, "", json_object_get_string(field_at(notes, i)));
}

static int explain(struct session *session, const struct question *question, bool json)
{
	AUTO_JSON struct json_object *report = NULL;
	int r;

	output_note_simulated(session);
	explain_reach(session, question->window);
	/* Each of the many answers would remark on the rows that history does not keep. */
	session_keep_quiet(session);
	r = analysis_explain(session, question, &report);
	if (r < 0)
		return session_fail(session, r);
	if (!json) {
		print_report(report);
		return 0;
	}
	if (field_is_true(report, "unseen"))
		session_say(session, "%s", json_object_get_string(field_at(field_array(report, "notes"), 0)));
	json_print(stdout, field_encode(report));
	return 0;
}

int verb_why(struct invocation *invocation)
{
	static const struct option options[] = {
		{ "since", required_argument, NULL, 's' },    { "until", required_argument, NULL, 'u' },
		{ "workload", required_argument, NULL, 'w' }, { "pid", required_argument, NULL, 'p' },
		{ "json", no_argument, NULL, 'j' },           { 0 },
	};
	AUTO(session_free) struct session *session = NULL;
	const char *since = NULL, *until = NULL;
	struct question question = { 0 };
	bool json = false;
	pid_t pid = 0;
	int r;

	while ((r = verb_option(invocation, "s:u:w:p:j", options, usage)) != -1)
		if (r == 'p')
			pid = (pid_t)verb_integer("--pid", optarg, 1, INT_MAX);
		else if (r == 'j')
			json = true;
		else
			*(r == 's' ? &since : r == 'u' ? &until : &question.workload) = optarg;
	verb_refuse_operands(invocation);
	if (pid && question.workload)
		return report(EXIT_USAGE, "give either --pid or --workload");
	if (question.workload && !*question.workload)
		return report(EXIT_USAGE, "--workload: the name is empty; 'hwmonctl workloads' lists them");
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	question.pids = &pid;
	question.pid_count = pid > 0;
	question.window = window_parse(session, since, until, DEFAULT_SECONDS);
	if (invocation->origin.at && !since)
		question.window.since = fmax(question.window.since, question.window.until - DEFAULT_SECONDS);
	return explain(session, &question, json);
}
