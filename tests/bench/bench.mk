# `make bench`: hwmond, its peers and the floor in one run. ROWS="basic snapshot" picks some rows.

BENCH_TOOLS := $(addprefix $(B)/tests/bench/,bench_floor bench_ask bench_launch bench_crowd)
BENCH_PROGRAMS := $(BENCH_TOOLS) $(addprefix $(B)/tests/bench/,bench_ring bench_day bench_tick bench_oa bench_gpu_search)
BENCH_SOURCES := $(filter-out %/top_cost.py,$(wildcard tests/bench/*.py))

.PHONY: bench bench-programs lint-bench
bench:
	@.ci/packages install build bench
	@$(MAKE) --no-print-directory -j$(JOBS) bench-programs
	@HWMOND_BUILD=$(B) $(PYTHON) -B tests/bench/run.py $(ROWS)

bench-programs: all $(BENCH_PROGRAMS) $(B)/tests/system/tasks_crowd

$(BENCH_TOOLS): %: %.o
	@$(LINK) -o $@ $^

$(B)/tests/bench/bench_ring $(B)/tests/bench/bench_day $(B)/tests/bench/bench_tick: %: %.o $(B)/daemon.a
	@$(LINK) -o $@ $^ $(DAEMON_LIBS)

LINT_TARGETS += lint-bench
lint-bench:
	MYPYPATH=tests/system $(PYTHON) -m mypy --strict --allow-untyped-calls --follow-imports=silent \
		--cache-dir $(B)/mypy-bench $(BENCH_SOURCES)
