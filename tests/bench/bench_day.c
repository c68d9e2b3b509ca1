/*
 * bench_day SOCKET: gives the real server a troubled day of a two-socket machine without waiting for it, and
 * serves that on SOCKET. Each hour a backup crowds a database and then floods a disk; every other hour a
 * service runs into its quota and a job saturates the DRAM. Some threads always wait.
 */
#include "base/clock.h"
#include "common/tables/tasks.h"
#include "common/tables/waits.h"
#include "common/tables/workloads.h"
#include "fuzz/server_rig.h"

#include <err.h>

#define DAY_SECONDS 86400
#define CPUS 128
#define WORKLOADS 48 /* that are busy all day, each with one process */

enum {
	DATABASE,
	BACKUP,
	API,
	JOB,
};

struct day {
	struct store *store;
	char names[WORKLOADS][32];
	uint32_t noise;
	double crowded, flooded, capped, saturated; /* each 0 or 1 */
};

static double near(struct day *day, double value)
{
	day->noise = day->noise * 1664525 + 1013904223;
	return value * (0.9 + 0.2 * day->noise * 0x1p-32);
}

/* `count` series, whose first label is a number. `second` and `third` are their other labels, or NULL. */
static void add_series(struct rig *rig, const char *metric, int count, const char *second, const char *third)
{
	static const uint8_t reason = STATE_PENDING;

	for (int i = 0; i < count; i++) {
		struct family *family = store_family(rig->service->store, metric);
		char labels[96];
		int size = family->metric->labels[0] ? sprintf(labels, "%d", i) + 1 : 0;

		if (strstr(metric, "stall"))
			size = 0;
		size += second ? sprintf(labels + size, "%s", second) + 1 : 0;
		size += third ? sprintf(labels + size, "%s", third) + 1 : 0;
		store_series(rig->service->store, family, labels, size)->gap_reason = &reason;
	}
}

static void build_machine(struct rig *rig)
{
	static const char *const modes[] = { "user", "system", "irq", "softirq", "iowait", "steal" };
	static const char *const resources[] = { "cpu", "memory", "io" }, *const numbers[] = { "0", "1",
		                                                                               "2" };

	add_series(rig, "cpu_busy_ratio", CPUS, NULL, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		add_series(rig, "cpu_mode_ratio", CPUS, modes[i], NULL);
	for (int i = 0; i < 3; i++) {
		add_series(rig, "pressure_stall_ratio", 1, resources[i], "some");
		add_series(rig, "workloads_stall_seconds_per_second", 1, resources[i], NULL);
		add_series(rig, "upi_utilization_ratio", 2, numbers[i], NULL);
		add_series(rig, "pcie_utilization_ratio", 2, numbers[i], "to_device");
		add_series(rig, "pcie_utilization_ratio", 2, numbers[i], "from_device");
	}
	add_series(rig, "sched_wait_seconds_per_second", 1, NULL, NULL);
	add_series(rig, "workloads_throttled_seconds_per_second", 1, NULL, NULL);
	add_series(rig, "oom_kills_per_second", 1, NULL, NULL);
	add_series(rig, "dram_utilization_ratio", 2, NULL, NULL);
	add_series(rig, "dram_bytes_per_second", 2, "read", NULL);
	add_series(rig, "disk_busy_ratio", 8, NULL, NULL);
	add_series(rig, "network_drops_per_second", 8, NULL, NULL);
	add_series(rig, "network_errors_per_second", 8, NULL, NULL);
	add_series(rig, "gpu_busy_ratio", 8, NULL, NULL);
}

static double value_of(const struct day *day, const struct series *series)
{
	const char *name = series->family->metric->name;

	if (strcmp(name, "sched_wait_seconds_per_second") == 0)
		return 0.5 + 4 * day->crowded;
	if (strcmp(name, "workloads_throttled_seconds_per_second") == 0)
		return day->capped;
	if (strstr(name, "stall"))
		return strcmp(series->labels, "io") == 0 ? 0.01 + 0.8 * day->flooded : 0.001;
	if (strcmp(name, "dram_utilization_ratio") == 0)
		return 0.3 + 0.55 * day->saturated * (*series->labels == '0');
	if (strcmp(name, "disk_busy_ratio") == 0)
		return 0.2 + 0.7 * day->flooded;
	return strcmp(name, "cpu_mode_ratio") == 0 ? 0.01 : 0.4;
}

static struct stored_table *start_rows(struct day *day, const struct table *table)
{
	struct stored_table *stored = store_table(day->store, table_id(table));

	table_rows_begin(&stored->rows, day);
	stored->join.run = NULL;
	stored->rows.observer.see = NULL;
	stored->fresh = true;
	return stored;
}

static void clear(const struct table *table, union field *row)
{
	for (size_t i = 0; i < table->column_count; i++)
		row[i] = table->columns[i].type == COLUMN_TEXT ? (union field){ .text = NULL }
		                                               : (union field){ 0 };
}

static void put_rows(struct day *day)
{
	struct stored_table *workloads = start_rows(day, &table_workloads),
			    *tasks = start_rows(day, &table_tasks);
	struct stored_table *waits = start_rows(day, &table_waits);
	union field row[COLUMNS_MAX];

	for (int i = 0; i < WORKLOADS; i++) {
		const char *name = day->names[i];
		double cpu = near(day, i == BACKUP ? 0.01 + 16 * day->crowded : 1), wait = near(day, 0.01);
		int holder = i == DATABASE && day->crowded ? BACKUP : (i + 1) % WORKLOADS;

		wait += i == DATABASE ? 4 * day->crowded : 0;
		clear(&table_workloads, row);
		row[WORKLOAD_CGROUP].text = row[WORKLOAD_NAME].text = name;
		row[WORKLOAD_KIND].text = "service";
		row[WORKLOAD_CPU].number = cpu;
		row[WORKLOAD_WAIT].number = wait;
		row[WORKLOAD_MEMORY].number = (int)near(day, 1e9);
		row[WORKLOAD_THROTTLED].number = i == API ? day->capped : 0;
		row[WORKLOAD_IO_STALL].number = i <= BACKUP ? 0.4 * day->flooded : 0;
		row[WORKLOAD_DISK_WRITE].number = near(day, i == BACKUP ? 2e9 * day->flooded : 1e6);
		row[WORKLOAD_DRAM].number = near(day, i == JOB ? 1e11 * day->saturated : 1e9);
		table_rows_put(&workloads->rows, day, row);

		clear(&table_tasks, row);
		row[TASK_PID].number = row[TASK_TID].number = row[TASK_UID].number = 1000 + i;
		row[TASK_NAME].text = "worker";
		row[TASK_WORKLOAD_CGROUP].text = row[TASK_WORKLOAD].text = name;
		row[TASK_CPU].number = cpu;
		row[TASK_WAIT].number = wait;
		table_rows_put(&tasks->rows, day, row);

		clear(&table_waits, row);
		row[WAIT_PID].number = row[WAIT_UID].number = 1000 + i;
		row[WAIT_BY_PID].number = row[WAIT_BY_UID].number = 1000 + holder;
		row[WAIT_NAME].text = row[WAIT_BY_NAME].text = "worker";
		row[WAIT_WORKLOAD_CGROUP].text = row[WAIT_WORKLOAD].text = name;
		row[WAIT_BY_WORKLOAD_CGROUP].text = row[WAIT_BY_WORKLOAD].text = day->names[holder];
		row[WAIT_CAUSE].text = "cpu";
		row[WAIT_SECONDS].number = wait;
		table_rows_put(&waits->rows, day, row);
	}
}

/* Old seconds are kept only as longer steps, so one in twenty stands for them. */
static void live_a_day(struct day *day)
{
	int64_t end = clock_wall_ms() / 1000;

	for (int64_t second = end - DAY_SECONDS; second <= clock_wall_ms() / 1000; second++) {
		int64_t minute = second / 60 % 120, stride = second > end - 1000    ? 1
		                                             : second > end - 11000 ? 10
		                                                                    : 20;

		day->crowded = minute % 60 < 5;
		day->flooded = minute % 60 >= 5 && minute % 60 < 8;
		day->capped = minute >= 20 && minute < 30;
		day->saturated = minute >= 90 && minute < 110;
		if (second % stride == 0) {
			FOREACH_SERIES(series, day->store)
				series_add(series, near(day, value_of(day, series)), 1, 1, stride * 1000);
			put_rows(day);
		}
		store_close_tick(day->store, second * 1000, 1000);
	}
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	struct day day = { .noise = 1 };
	struct rig rig;

	if (argc != 2 || strlen(argv[1]) >= sizeof(address.sun_path))
		errx(EXIT_FAILURE, "usage: bench_day SOCKET");
	memcpy(address.sun_path, argv[1], strlen(argv[1]));
	if (bind(fd, &address, sizeof(address)) < 0)
		err(EXIT_FAILURE, "%s", argv[1]);
	rig_start_on(&rig, fd, false);
	/* No worker runs that could say which container a caller is in. */
	((struct general_settings *)rig.ingest->intake.settings)->enabled[SOURCE_POSITION_tasks] = false;
	day.store = rig.service->store;
	for (int i = 0; i < WORKLOADS; i++)
		snprintf(day.names[i], sizeof(day.names[i]), "unit-%d.service", i);
	build_machine(&rig);
	live_a_day(&day);
	puts("ready");
	fflush(stdout);
	while (server_step(rig.server, UINT64_MAX) >= 0)
		continue;
	return EXIT_FAILURE;
}
