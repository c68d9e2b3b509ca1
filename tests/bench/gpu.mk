.PHONY: bench-gpu
bench-gpu: $(B)/tests/bench/bench_gpu_search
	@$<

$(B)/tests/bench/bench_gpu_search: $(B)/tests/bench/bench_gpu_search.o $(B)/daemon.a
	@$(LINK) -o $@ $^ $(DAEMON_LIBS)

bench-programs: $(B)/tests/nvml/current/libnvidia-ml.so.1
