# Workloads, not code under test: sanitizers would only make them slow and add threads to them.
SCHED_WORKLOADS := $(addprefix $(B)/tests/system/,sched_workload wait_stage)
TEST_PROGRAMS += $(SCHED_WORKLOADS)

$(SCHED_WORKLOADS): $(B)/%: %.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 $(WARNINGS) -pthread -o $@ $<
