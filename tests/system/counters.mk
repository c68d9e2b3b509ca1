# The stand-in for perf_event_open that the counter tests preload into the daemon.
TEST_PROGRAMS += $(B)/tests/system/perf_standin.so

# Without the variant's flags: the sanitizers' runtime is in the program that loads it.
$(B)/tests/system/perf_standin.so: tests/system/perf_standin.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 -fPIC -shared $(WARNINGS) -o $@ $< -ldl
