# A job and an MPI library for stat's tests. Neither is code under test, so neither takes a sanitizer.
TEST_PROGRAMS += $(B)/tests/system/job_workload $(B)/tests/system/mpi_stand_in.so

$(B)/tests/system/job_workload: tests/system/job_workload.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 $(WARNINGS) -pthread -o $@ $<

$(B)/tests/system/mpi_stand_in.so: tests/system/mpi_stand_in.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -O2 $(WARNINGS) -shared -fPIC -o $@ $<
