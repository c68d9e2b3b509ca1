.PHONY: bench-oa
bench-oa: $(B)/tests/bench/bench_oa
	@$<

$(B)/tests/bench/bench_oa: $(B)/tests/bench/bench_oa.o $(B)/daemon.a
	@$(LINK) -o $@ $^ $(DAEMON_LIBS)
