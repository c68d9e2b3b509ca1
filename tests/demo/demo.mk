# `make demo`: top on a recording of a simulated server.

DEMO_SOURCES := $(wildcard tests/demo/*.py)

.PHONY: demo lint-demo
demo: client $(B)/demo.hwrec
	@$(B)/hwmonctl top --replay $(B)/demo.hwrec

$(B)/demo.hwrec: $(DEMO_SOURCES)
	@mkdir -p $(@D)
	@echo "GEN  $@"
	@$(PYTHON) -B tests/demo/generate.py $@

TEST_PROGRAMS += $(B)/demo.hwrec
LINT_TARGETS += lint-demo
lint-demo:
	$(PYTHON) -m mypy --strict --cache-dir $(B)/mypy-demo $(DEMO_SOURCES)
