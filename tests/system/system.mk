# The stand-ins for a slow cpufreq and a slow RDMA adapter, which tests preload into the daemon.
SLOW_STAND_INS := $(B)/tests/system/slow_read.so $(B)/tests/system/slow_adapter.so
TEST_PROGRAMS += $(SLOW_STAND_INS)
bench-programs: $(B)/tests/system/slow_adapter.so

$(SLOW_STAND_INS): $(B)/%.so: %.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 -fPIC -shared $(WARNINGS) -o $@ $<
