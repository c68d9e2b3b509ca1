#include "sources/uncore/dram_load.h"

#include "base/array.h"
#include "sources/uncore/uncore.h"

#include <string.h>

/* A record needs most of a second behind it, so that it tells nothing of shorter bursts. */
#define RECORD_SECONDS_MIN 0.9

/* There is room for a new one. */
static size_t find_record(struct counters_shared *shared, int socket)
{
	size_t i = 0;

	while (i < shared->dram_record_count && shared->dram_records[i].socket != socket)
		i++;
	if (i == shared->dram_record_count)
		shared->dram_records[shared->dram_record_count++] = (struct dram_record){ socket };
	return i;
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

static void add_socket(struct dram_load *load, const struct counters *counters, int id)
{
	const struct plan_series *series = counters->plan.series;
	struct dram_socket *socket = &load->sockets[load->count];
	size_t i = 0;

	while (i < counters->plan.series_count && !is_traffic_of(load, &series[i], LABEL_NUMBER(id)))
		i++;
	if (i == counters->plan.series_count)
		return;
	socket->record = find_record(load->shared, id);
	socket->label = plan_label(&series[i], "socket");
	socket->peak_series =
		declare(counters->out, "dram_peak_bytes_per_second", socket->label, load->configured == 0);
	socket->share_series = declare(counters->out, "dram_utilization_ratio", socket->label,
	                               load->configured == 0 || series[i].estimate);
	load->count++;
}

int dram_load_open(struct dram_load *load, const struct counters *counters, struct counters_shared *shared,
                   double configured_bytes_per_second)
{
	const struct cpu_topology *topology = counters->machine.topology;
	size_t count = topology ? topology->socket_count : 0;

	*load = (struct dram_load){
		.shared = shared,
		.sockets = calloc(count + 1, sizeof(*load->sockets)),
		.traffic = source_metric(&source_uncore, "dram_bytes_per_second"),
		.configured = configured_bytes_per_second,
	};
	if (!load->sockets || ARRAY_RESERVE(shared->dram_records, shared->dram_record_capacity,
	                                    shared->dram_record_count + count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		add_socket(load, counters, topology->sockets[i]);
	return 0;
}

static void sample_socket(const struct dram_load *load, struct dram_socket *socket,
                          const struct counters *counters, const struct tick *tick)
{
	double seconds = (double)tick->elapsed_ns / NS_PER_S, peak;
	double *record = &load->shared->dram_records[socket->record].bytes_per_second;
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
			*record = fmax(*record, socket->bytes / socket->seconds);
		socket->bytes = socket->seconds = 0;
	}
	peak = load->configured > 0 ? load->configured : *record;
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
