/* The book of GPU jobs, the newer events' format, and the loads of ROCm processes. */
#include "unit/unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "sources/gpu/job_book.h"
#include "sources/gpu/job_format.h"
#include "sources/gpu/kfd_processes.h"

#include <fcntl.h>

#define GPU "0000:03:00.0"

static void add(struct job_book *book, int64_t ms, enum job_step step, uint64_t fence, int32_t pid)
{
	job_book_add(book, &(struct job_event){ ms * NS_PER_MS, fence, step, .ring = "gfx" },
	             &(struct job_owner){ pid, "game", GPU });
}

static int64_t waited_ms(const struct job_book *book, int32_t pid)
{
	const struct job_tally *tally = job_book_tally(book, pid, GPU);

	return tally ? tally->wait_ns / NS_PER_MS : 0;
}

static void wait_is_charged_as_it_passes_until_the_job_ahead_is_done(void **state)
{
	struct job_book book = { 0 };

	add(&book, 100, JOB_SUBMITTED, 1, 10);
	add(&book, 110, JOB_HANDED_OVER, 1, 0);
	add(&book, 200, JOB_SUBMITTED, 2, 20);
	add(&book, 210, JOB_HANDED_OVER, 2, 0);
	job_book_settle(&book, 1000 * NS_PER_MS);
	assert_int_equal(waited_ms(&book, 10), 10);
	assert_int_equal(waited_ms(&book, 20), 800);
	job_book_clear_tallies(&book);
	add(&book, 1300, JOB_DONE, 1, 0);
	job_book_settle(&book, 2000 * NS_PER_MS);
	assert_int_equal(waited_ms(&book, 10), 0);
	assert_int_equal(waited_ms(&book, 20), 300);
	job_book_clear(&book);
}

static void jobs_that_were_lost_dropped_or_crowded_out_stop_waiting(void **state)
{
	struct job_book book = { 0 };

	add(&book, 100, JOB_SUBMITTED, 1, 10);
	add(&book, 200, JOB_EVENTS_LOST, 0, 0);
	assert_true(book.losses == 1 && book.unfinished.count == 0);
	for (uint64_t fence = 0; fence < JOB_BOOK_JOBS + 100; fence++)
		add(&book, 300, JOB_SUBMITTED, fence, 10);
	assert_int_equal(book.unfinished.count, JOB_BOOK_JOBS);
	job_book_settle(&book, (300 + JOB_LIFE_MAX_MS) * NS_PER_MS);
	assert_int_equal(book.unfinished.count + waited_ms(&book, 10), 0);
	job_book_clear(&book);
}

static void event_of_linux_6_17_names_its_device_and_is_never_read_past_its_end(void **state)
{
	static const char text[] = "name: drm_sched_job_queue\nID: 7\nformat:\n"
				   "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
				   "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
				   "\tfield:__data_loc char[] name;\toffset:8;\tsize:4;\tsigned:0;\n"
				   "\tfield:__data_loc char[] dev;\toffset:12;\tsize:4;\tsigned:0;\n"
				   "\tfield:u64 fence_context;\toffset:16;\tsize:8;\tsigned:0;\n"
				   "\tfield:u64 fence_seqno;\toffset:24;\tsize:8;\tsigned:0;\n\n"
				   "print fmt: \"job\"\n";
	struct {
		uint16_t type, flags;
		uint32_t pid, name, dev;
		uint64_t context, seqno;
		char texts[24];
	} record = { 7, 0, 55, 4 << 16 | 32, 13 << 16 | 36, 9, 1, "gfx\0" GPU };
	struct job_format format = { 0 };
	struct job_event event, next;

	assert_int_equal(job_format_add(&format, JOB_SUBMITTED, text), 0);
	assert_true(job_format_decode(&format, &record, sizeof(record), &event));
	assert_true(event.tid == 55 && strcmp(event.ring, "gfx") == 0 && strcmp(event.device, GPU) == 0);
	record.seqno++;
	assert_true(job_format_decode(&format, &record, 40, &next));
	assert_true(next.fence != event.fence && next.device[0] == '\0');
	assert_false(job_format_decode(&format, &record, 31, &next));
	job_format_clear(&format);
}

static void rocm_processes_share_the_load_that_no_client_explains(void **state)
{
	static const char script[] = "for p in 70:30 71:10; do pid=${p%:*}; k=" KFD_DIRECTORY
				     "/proc/$pid; mkdir -p proc/$pid $k/stats_5;"
				     "echo 4096 >$k/vram_5; echo ${p#*:} >$k/stats_5/cu_occupancy;"
				     "echo $pid '(a)' S $(seq 4 24) >proc/$pid/stat; done";
	static struct gpu_figures figures;
	const struct kfd_nodes nodes = { 1, { { 5, 0, 100 } } };
	struct drm_clients clients = { .engine_count = 1, .engines = { { "gfx", ENGINE_RENDER, 0.1 } } };
	struct kfd_processes processes = { 0 };
	char root[] = "/tmp/hwmond-kfd-XXXXXX", command[512];
	AUTO_CLOSE int root_fd = file_open(AT_FDCWD, O_PATH, "%s", mkdtemp(root));

	snprintf(command, sizeof(command), "cd %s && %s", root, script);
	assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
	kfd_processes_read(&processes, &(struct kfd_round){ root_fd, &nodes, .load = 0.9 }, &clients,
	                   &figures);
	snprintf(command, sizeof(command), "rm -r %s", root);
	assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
	assert_int_equal(clients.use_count, 2);
	for (const struct task_gpu *use = clients.uses; use < clients.uses + 2; use++) {
		assert_near(use->busy_ratio[ENGINE_COMPUTE], use->pid == 70 ? 0.6 : 0.2, 1e-6);
		assert_true(use->estimate && use->memory_bytes == 4096);
	}
	free(processes.items);
	drm_clients_clear(&clients);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wait_is_charged_as_it_passes_until_the_job_ahead_is_done),
		cmocka_unit_test(jobs_that_were_lost_dropped_or_crowded_out_stop_waiting),
		cmocka_unit_test(event_of_linux_6_17_names_its_device_and_is_never_read_past_its_end),
		cmocka_unit_test(rocm_processes_share_the_load_that_no_client_explains),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
