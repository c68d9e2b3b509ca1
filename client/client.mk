# libhwmond and hwmonctl. Each folder with a main.c becomes the helper program hwmonctl-FOLDER; all other
# sources go into one archive, from which each program takes what it uses. The linker drops unused libraries,
# so hwmonctl itself loads neither ncurses nor libmicrohttpd.

LIBDIR ?= $(PREFIX)/lib
LIBHWMOND_SONAME := libhwmond.so.1

CLIENT_SOURCES := $(sort $(shell find client -name '*.c'))
COMMON_SOURCES := $(sort $(shell find daemon/common -name '*.c'))
CLIENT_OBJECTS := $(patsubst %.c,$(B)/%.o,$(filter-out %/main.c,$(CLIENT_SOURCES)) $(COMMON_SOURCES))
CLIENT_ARCHIVE := $(B)/client.a
CLIENT_HELPERS := $(patsubst client/%/main.c,$(B)/hwmonctl-%,$(wildcard client/*/main.c))
CLIENT_LIBS := $(call pkg_libs,$(CLIENT_MODULES)) -ldl -lm

all: client
.PHONY: client
client: $(B)/hwmonctl $(CLIENT_HELPERS) $(B)/intel_gpu_top $(B)/libhwmond.so $(B)/hwmond.pc $(B)/share

$(B)/client/%.o: INCLUDES := -Iclient -Idaemon

$(CLIENT_ARCHIVE): $(CLIENT_OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(B)/hwmonctl: $(B)/client/main.o $(CLIENT_ARCHIVE)
	@echo "LINK $@"
	@$(LINK) -pie -o $@ $^ $(CLIENT_LIBS)

$(CLIENT_HELPERS): $(B)/hwmonctl-%: $(B)/client/%/main.o $(CLIENT_ARCHIVE)
	@echo "LINK $@"
	@$(LINK) -pie -o $@ $^ $(CLIENT_LIBS)

-include $(wildcard client/*/*.mk)

$(B)/intel_gpu_top: | $(B)/hwmonctl
	@ln -sf hwmonctl $@

$(B)/$(LIBHWMOND_SONAME): $(filter $(B)/client/lib/%,$(CLIENT_OBJECTS)) client/lib/libhwmond.map
	@echo "LINK $@"
	@$(LINK) -shared -Wl,-soname,$(@F),--version-script,$(filter %.map,$^) -o $@ $(filter %.o,$^)

$(B)/libhwmond.so: $(B)/$(LIBHWMOND_SONAME)
	@ln -sf $(<F) $@

$(B)/hwmond.pc: client/lib/hwmond.pc.in FORCE
	@mkdir -p $(@D)
	@sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' $< >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
