# A workload, not code under test: sanitizers would only make it slow and add threads to it.
TEST_PROGRAMS += $(B)/tests/system/tasks_crowd

$(B)/tests/system/tasks_crowd: tests/system/tasks_crowd.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 $(WARNINGS) -pthread -o $@ $<
