# Stand-ins for NVIDIA's library, as a current and as an old driver has it.

NVML_STAND_INS := $(B)/tests/nvml/current/libnvidia-ml.so.1 $(B)/tests/nvml/old/libnvidia-ml.so.1
TEST_PROGRAMS += $(NVML_STAND_INS)

$(NVML_STAND_INS): tests/system/nvml_stand_in.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 -fPIC -shared $(WARNINGS) $(if $(findstring /nvml/old/,$@),-DOLD_DRIVER) -o $@ $<
