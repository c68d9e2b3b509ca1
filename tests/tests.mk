# Tests and linters. Each tests/unit/test_*.c and tests/fuzz/fuzz_*.c is a program of its own.

PYTHON ?= /usr/bin/python3
JOBS := $(shell nproc)
SUBMAKE := env MAKEFLAGS= $(MAKE) --no-print-directory -j$(JOBS) WERROR=1 VARIANT=$(VARIANT)
FUZZ_SECONDS ?= 120
# The static analyzer's own limit, 225000 nodes a function, takes ten times as long.
ANALYZER_NODES ?= 5000
SYSTEM_PYTEST = HWMOND_BUILD=$(B) $(PYTHON) -m pytest -q tests/system

# Every pytest run of `make test` or `make test-full` adds its skips to one list.
test test-full: export HWMOND_SKIPS := $(abspath build/skips.tsv)
REPORT_SKIPS = $(PYTHON) tests/skips.py $$HWMOND_SKIPS $(or $(HWMOND_TEST_DATA),../shared/data) $(UNIT_TESTS:=.log)

UNIT_TESTS := $(patsubst %.c,$(B)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(B)/%,$(wildcard tests/fuzz/fuzz_*.c))
TEST_ARCHIVES = $(B)/daemon.a $(CLIENT_ARCHIVE)
TEST_LIBS = $(DAEMON_LIBS) $(call pkg_libs,$(CLIENT_MODULES))

.PHONY: check test test-full test-programs unit system lint lint-c lint-scripts lint-includes format fuzz \
	fuzzers coverage beside-guest system-together system-quick system-input system-alone

$(B)/tests/%.o: INCLUDES := -Idaemon -Iclient -Itests

$(UNIT_TESTS): %: %.o $(TEST_ARCHIVES)
	@$(LINK) -o $@ $^ $(TEST_LIBS) -lcmocka

$(FUZZERS): %: %.o $(TEST_ARCHIVES)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(TEST_LIBS)

-include $(wildcard tests/*/*.mk)

test-programs: all $(UNIT_TESTS) $(TEST_PROGRAMS)
fuzzers: $(FUZZERS)

unit: $(UNIT_TESTS) $(B)/share
	@for test in $(UNIT_TESTS); do $$test >$$test.log 2>&1 || { cat $$test.log; exit 1; }; done
	@echo "unit: $$(cat $(UNIT_TESTS:=.log) | grep -c '^\[       OK \]') passed, 0 failed"

# Most system tests wait for ticks, so many run at once. Those that count the machine's load run alone.
system:
	@$(SUBMAKE) system-together
	@$(SUBMAKE) system-alone

system-together: test-programs
	$(SYSTEM_PYTEST) -m 'not alone and not slow' -n 8 --dist loadfile

system-quick: test-programs
	$(SYSTEM_PYTEST) -m quick -n 6

# Those that give the programs other people's bytes, where the sanitizers matter most.
INPUT_TESTS := protocol client_replay client_distrust recording_limits replay_parity history_files containers report
system-input: test-programs
	HWMOND_BUILD=$(B) $(PYTHON) -m pytest -q $(INPUT_TESTS:%=tests/system/test_%.py) \
		-m 'not alone and not slow and not quick' -n 4 --dist loadfile

system-alone: test-programs
	$(SYSTEM_PYTEST) -m 'alone and not slow'

fuzz:
	@$(SUBMAKE) VARIANT=asan fuzzers
	@tests/fuzz/run $(FUZZ_SECONDS)

sources = $(shell git ls-files --cached --others --exclude-standard $1)
C_FILES = $(call sources,'*.c' '*.h')
# Kernel modules and BPF programs are built by the kernel's rules, and MPI programs by their library's.
TIDY_FILES = $(filter-out tests/guest/kmod/% %.bpf.c tests/system/mpi/%,$(filter %.c,$(C_FILES)))
SHELL_FILES = $(shell awk '/^.!.*\/(ba|busybox )?sh/ { print FILENAME } { nextfile }' $(call sources))

$(B)/tidy/%.ok: %.c $(B)/%.o .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- -std=gnu11 $(BASE_CPPFLAGS) -Idaemon -Iclient -Itests \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint-c: $(TIDY_FILES:%.c=$(B)/tidy/%.ok)
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	shellcheck $(SHELL_FILES)
	$(PYTHON) -m flake8
	$(PYTHON) -m mypy --strict --cache-dir $(B)/mypy tests/includes.py tests/skips.py

lint-includes:
	$(PYTHON) tests/includes.py

lint: lint-c lint-scripts lint-includes check-reference $(LINT_TARGETS)

format:
	@clang-format -i $(C_FILES)

check:
	@$(SUBMAKE) unit system-quick

# The guest takes longest and often waits, so the host does its part meanwhile, at a lower priority. Both must start
# at once: GNU make 4.3 can put off a goal that has prerequisites until the other one has ended.
test:
	@.ci/packages install build test
	@$(SUBMAKE) all
	@: >$$HWMOND_SKIPS
	@$(MAKE) --no-print-directory -j2 WERROR=1 --assume-old=all guest beside-guest
	@$(SUBMAKE) system-alone
	@$(REPORT_SKIPS)

beside-guest:
	@nice $(SUBMAKE) test-programs lint
	@$(SUBMAKE) unit system-together
	@nice $(SUBMAKE) VARIANT=asan test-programs fuzzers
	@$(SUBMAKE) VARIANT=asan unit system-quick system-input
	@nice tests/fuzz/run 1

test-full: test
	@.ci/packages install full
	@$(SUBMAKE) VARIANT=asan system
	@$(SUBMAKE) guest-full
	@$(SUBMAKE) coverage
	$(SYSTEM_PYTEST) -m 'slow and not alone' -n 4
	$(SYSTEM_PYTEST) -m 'slow and alone'
	@$(REPORT_SKIPS)

coverage:
	@$(SUBMAKE) VARIANT=coverage test-programs
	@tests/coverage reset
	@$(SUBMAKE) VARIANT=coverage unit system
	@tests/coverage report
