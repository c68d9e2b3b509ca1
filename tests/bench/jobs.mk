# `make bench-jobs`: what --mpi adds to a call, and a report of 256 hosts. The second writes 6 GB to $TMPDIR.
.PHONY: bench-jobs
bench-jobs: client $(B)/tests/bench/bench_mpi
	@$(B)/hwmonctl stat --mpi -o /dev/null -- $(B)/tests/bench/bench_mpi
	@HWMOND_BUILD=$(B) $(PYTHON) -B tests/bench/report_hosts.py

$(B)/tests/bench/bench_mpi: $(B)/tests/bench/bench_mpi.o $(B)/tests/system/mpi_stand_in.so
	@$(LINK) -o $@ $(abspath $^)
