# Workloads, not code under test: sanitizers would only make them slow and add threads to them.
TEST_PROGRAMS += $(B)/tests/system/tasks_crowd $(B)/tests/system/tasks_storm

$(B)/tests/system/tasks_crowd $(B)/tests/system/tasks_storm: $(B)/%: %.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 $(WARNINGS) -pthread -o $@ $<
