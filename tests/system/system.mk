# The stand-in for a slow cpufreq, which a test preloads into the daemon.
TEST_PROGRAMS += $(B)/tests/system/slow_read.so

$(B)/tests/system/slow_read.so: tests/system/slow_read.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 -fPIC -shared $(WARNINGS) -o $@ $<
