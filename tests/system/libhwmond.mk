TEST_PROGRAMS += $(B)/tests/system/libhwmond_example

$(B)/tests/system/libhwmond_example: %: %.o $(B)/libhwmond.so
	@$(LINK) -o $@ $< -L$(B) -lhwmond -Wl,-rpath,'$$ORIGIN/../..'
