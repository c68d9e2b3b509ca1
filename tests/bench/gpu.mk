.PHONY: bench-gpu
bench-gpu: $(B)/tests/bench/bench_gpu_search
	@$<

$(B)/tests/bench/bench_gpu_search: $(B)/tests/bench/bench_gpu_search.o $(B)/daemon.a
	@$(LINK) -o $@ $^ $(DAEMON_LIBS)
