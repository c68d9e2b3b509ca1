# Stand-ins for NVIDIA's library, as a current and as an old driver has it.

NVML_STAND_INS := $(B)/tests/nvml/current/libnvidia-ml.so.1 $(B)/tests/nvml/old/libnvidia-ml.so.1
TEST_PROGRAMS += $(NVML_STAND_INS)

$(NVML_STAND_INS): tests/system/nvml_stand_in.c
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 -fPIC -shared $(WARNINGS) $(if $(findstring /nvml/old/,$@),-DOLD_DRIVER) -o $@ $<

# NVIDIA's header may not be redistributed, and Debian has it only in non-free. HWMOND_NVML_HEADER names
# another copy, such as that of a CUDA installation.
TEST_PROGRAMS += $(if $(HWMOND_NVML_HEADER),,build/nvml/nvml.h)

build/nvml/nvml.h:
	@command -v micromamba >/dev/null || \
		{ echo "The tests need NVIDIA's nvml.h: install micromamba, or set HWMOND_NVML_HEADER." >&2; exit 1; }
	@rm -rf $(@D)
	@micromamba create --quiet --yes --no-deps --prefix $(abspath $(@D))/package -c conda-forge cuda-nvml-dev >/dev/null
	@cp $(@D)/package/targets/*/include/nvml.h $@
