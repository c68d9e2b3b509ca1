# The library that test_filters.py preloads into the daemon, to try calls under each of its filters.
TEST_PROGRAMS += $(B)/tests/system/filter_probe.so

$(B)/tests/system/filter_probe.so: tests/system/filter_probe.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 -fPIC -shared $(WARNINGS) -o $@ $< -ldl
