# libhwmond and hwmonctl. Each folder with a main.c becomes a helper program, named hwmonctl- and the last
# word of the folder's name. All other sources go into one archive, from which each program takes what it
# uses. The linker drops unused libraries, so hwmonctl itself loads neither ncurses nor libmicrohttpd.

LIBHWMOND_SONAME := libhwmond.so.1

CLIENT_SOURCES := $(sort $(shell find client -name '*.c'))
COMMON_SOURCES := $(sort $(shell find daemon/common -name '*.c'))
CLIENT_OBJECTS := $(patsubst %.c,$(B)/%.o,$(filter-out %/main.c client/mpi/%,$(CLIENT_SOURCES)) $(COMMON_SOURCES))
CLIENT_ARCHIVE := $(B)/client.a
HELPER_FOLDERS := $(patsubst client/%/main.c,%,$(wildcard client/*/main.c))
helper_program = $(B)/hwmonctl-$(lastword $(subst _, ,$1))
CLIENT_HELPERS := $(foreach folder,$(HELPER_FOLDERS),$(call helper_program,$(folder)))
CLIENT_LIBS := $(call pkg_libs,$(CLIENT_MODULES)) -ldl -lm

all: client
.PHONY: client
client: $(B)/hwmonctl $(CLIENT_HELPERS) $(B)/intel_gpu_top $(B)/libhwmond.so $(B)/share

$(B)/client/%.o: INCLUDES := -Iclient -Idaemon

$(CLIENT_ARCHIVE): $(CLIENT_OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(B)/hwmonctl: $(B)/client/main.o
$(foreach folder,$(HELPER_FOLDERS),$(eval $(call helper_program,$(folder)): $(B)/client/$(folder)/main.o))
$(B)/hwmonctl $(CLIENT_HELPERS): $(CLIENT_ARCHIVE)
	@echo "LINK $@"
	@$(LINK) -pie -o $@ $(filter %.o,$^) $(CLIENT_ARCHIVE) $(CLIENT_LIBS)

-include $(wildcard client/*/*.mk)

$(B)/intel_gpu_top: | $(B)/hwmonctl
	@ln -sf hwmonctl $@

$(B)/$(LIBHWMOND_SONAME): $(filter $(B)/client/lib/% %/json/check.o %/json/scan.o,$(CLIENT_OBJECTS)) client/lib/libhwmond.map
	@echo "LINK $@"
	@$(LINK) -shared -Wl,-soname,$(@F),--version-script,$(filter %.map,$^) -o $@ $(filter %.o,$^)

$(B)/libhwmond.so: $(B)/$(LIBHWMOND_SONAME)
	@ln -sf $(<F) $@
