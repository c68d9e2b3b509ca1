#include "sources/uncore/dram_load.h"

#include "sources/uncore/uncore.h"

#include <string.h>

/* A record needs most of a second behind it, so that it tells nothing of shorter bursts. */
#define RECORD_SECONDS_MIN 0.9

static double *find_record(struct counters_shared *shared, int socket)
{
	size_t i = 0;

	while (i < shared->dram_record_count && shared->dram_records[i].socket != socket)
		i++;
	if (i == COUNTERS_SOCKETS_MAX)
		return NULL;
	if (i == shared->dram_record_count)
		shared->dram_records[shared->dram_record_count++].socket = socket;
	return &shared->dram_records[i].bytes_per_second;
}

static bool is_traffic_of(const struct dram_load *load, const struct plan_series *series, const char *socket)
{
	return series->metric == load->traffic && series->state != STATE_ABSENT &&
	       strcmp(plan_label(series, "socket"), socket) == 0;
}

static int declare(struct output *out, const char *metric, const char *socket, bool estimate)
{
	int series = output_series(out, source_metric(&source_uncore, metric), LABELS(socket));

	if (estimate)
		output_estimate(out, series);
	return series;
}

static void add_socket(struct dram_load *load, const struct counters *counters,
                       struct counters_shared *shared, int id)
{
	const struct plan_series *series = counters->plan.series;
	struct dram_socket *socket = &load->sockets[load->count];
	size_t i = 0;

	while (i < counters->plan.series_count && !is_traffic_of(load, &series[i], LABEL_NUMBER(id)))
		i++;
	if (i == counters->plan.series_count)
		return;
	socket->record = find_record(shared, id);
	if (!socket->record)
		return;
	socket->label = plan_label(&series[i], "socket");
	socket->peak_series =
		declare(counters->out, "dram_peak_bytes_per_second", socket->label, load->configured == 0);
	socket->share_series = declare(counters->out, "dram_utilization_ratio", socket->label,
	                               load->configured == 0 || series[i].estimate);
	load->count++;
}

void dram_load_open(struct dram_load *load, const struct counters *counters, struct counters_shared *shared,
                    double configured_bytes_per_second)
{
	const struct cpu_topology *topology = counters->machine.topology;

	*load = (struct dram_load){
		.traffic = source_metric(&source_uncore, "dram_bytes_per_second"),
		.configured = configured_bytes_per_second,
	};
	for (size_t i = 0; topology && i < topology->socket_count && load->count < COUNTERS_SOCKETS_MAX; i++)
		add_socket(load, counters, shared, topology->sockets[i]);
}

static void sample_socket(const struct dram_load *load, struct dram_socket *socket,
                          const struct counters *counters, const struct tick *tick)
{
	double seconds = (double)tick->elapsed_ns / NS_PER_S, peak;
	struct plan_sum traffic = PLAN_SUM_EMPTY;

	for (size_t i = 0; i < counters->plan.series_count; i++)
		if (is_traffic_of(load, &counters->plan.series[i], socket->label))
			plan_sum_add(&traffic, &counters->plan.series[i]);
	if (traffic.state == STATE_RUNNING) {
		socket->bytes += traffic.value * seconds;
		socket->seconds += seconds;
	}
	if (tick->whole_second) {
		if (socket->seconds >= RECORD_SECONDS_MIN)
			*socket->record = fmax(*socket->record, socket->bytes / socket->seconds);
		socket->bytes = socket->seconds = 0;
	}
	peak = load->configured > 0 ? load->configured : *socket->record;
	if (peak > 0)
		output_gauge(counters->out, socket->peak_series, peak);
	else
		output_missing(counters->out, socket->peak_series, traffic.state);
	/* The peak is a guess or a second's mean, so traffic above it is full load and no fault. */
	seconds *= traffic.coverage;
	if (peak > 0 && traffic.state == STATE_RUNNING)
		output_ratio(counters->out, socket->share_series, fmin(traffic.value, peak) * seconds,
		             peak * seconds, traffic.coverage);
	else
		output_missing(counters->out, socket->share_series, traffic.state);
}

void dram_load_sample(struct dram_load *load, const struct counters *counters, const struct tick *tick)
{
	for (size_t i = 0; i < load->count; i++)
		sample_socket(load, &load->sockets[i], counters, tick);
}
