# A workload, not code under test: sanitizers would only make it slow and add threads to it.
TEST_PROGRAMS += $(B)/tests/system/sched_workload

$(B)/tests/system/sched_workload: tests/system/sched_workload.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 $(WARNINGS) -pthread -o $@ $<
