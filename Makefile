# hwmond. The targets are listed in docs/development.md.

VERSION := 0.2.0
PREFIX ?= /usr/local
SYSCONFDIR ?= /etc

# VARIANT picks the flags and the folder: release (build/), asan (build/asan/) or coverage (build/coverage/).
VARIANT ?= release
ifeq ($(VARIANT),release)
B := build
CFLAGS ?= -O2 -g
VARIANT_CFLAGS := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),-fcf-protection)
else ifeq ($(VARIANT),asan)
B := build/asan
override CC := $(LAUNCHER) clang
CFLAGS ?= -O0 -gline-tables-only
VARIANT_CFLAGS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -DINSTRUMENTED
else ifeq ($(VARIANT),coverage)
B := build/coverage
CFLAGS ?= -O0 -g
VARIANT_CFLAGS := --coverage -DINSTRUMENTED -DWITH_GCOV
else
$(error VARIANT is release, asan or coverage, not $(VARIANT))
endif

DAEMON_MODULES := libsystemd json-c inih libcap libseccomp libtracefs libtraceevent libdrm expat libzstd
CLIENT_MODULES := json-c libzstd ncursesw libmicrohttpd
pkg_cflags = $(patsubst -I%,-isystem %,$(filter -I%,$(shell pkg-config --cflags $1 2>/dev/null)))
pkg_libs = $(shell pkg-config --libs $1 2>/dev/null)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
BASE_CPPFLAGS := -D_GNU_SOURCE -Iinclude -I$(B) -isystem $(B)/skeletons $(call pkg_cflags,$(DAEMON_MODULES) $(CLIENT_MODULES) libbpf)
COMPILE = $(CC) -std=gnu11 -fPIC $(BASE_CPPFLAGS) $(INCLUDES) $(CPPFLAGS) $(WARNINGS) $(VARIANT_CFLAGS) $(CFLAGS)
LINK = $(CC) $(VARIANT_CFLAGS) $(CFLAGS) -Wl,--as-needed,-z,relro,-z,now,-z,noexecstack $(LDFLAGS)

.PHONY: all clean dependencies run FORCE
.DELETE_ON_ERROR:
.SECONDARY:
all: $(B)/hwmond $(B)/share

dependencies:
	@.ci/packages check

$(B)/config.h: FORCE | dependencies
	@mkdir -p $(@D)
	@printf '#define HWMOND_VERSION "%s"\n#define SYSCONFDIR "%s"\n' '$(VERSION)' '$(SYSCONFDIR)' >$@.$$$$; \
		if cmp -s $@.$$$$ $@; then rm $@.$$$$; else mv $@.$$$$ $@; fi

$(B)/%.o: %.c | $(B)/config.h
	@mkdir -p $(@D)
	@echo "CC   $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

# The programs look for their data in share/ beside them, or in ../share/hwmond once installed.
DATA_DIRECTORIES := conf/events conf/oa client/http/www
$(B)/share: FORCE
	@mkdir -p $@
	@$(foreach d,$(wildcard $(DATA_DIRECTORIES)),ln -sfnr $d $@/$(notdir $d);)

DAEMON_OBJECTS := $(patsubst %.c,$(B)/%.o,$(filter-out daemon/main.c %.bpf.c,$(sort $(shell find daemon -name '*.c'))))
DAEMON_LIBS := $(call pkg_libs,$(DAEMON_MODULES)) -ldl -lm
$(B)/daemon/%.o: INCLUDES := -Idaemon

# The BPF program is embedded through a header. libbpf fits it to the running kernel, so it needs nothing from
# this machine's kernel, and one object serves every architecture of the same byte order.
BPF_CLANG ?= clang
BPFTOOL ?= $(shell PATH=$$PATH:/usr/sbin command -v bpftool)
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -Idaemon $(call pkg_cflags,libbpf) \
	-idirafter /usr/include/$(shell $(BPF_CLANG) -print-multiarch 2>/dev/null)

$(B)/%.bpf.o: %.bpf.c | $(B)/config.h
	@mkdir -p $(@D)
	@echo "BPF  $<"
	@$(BPF_CLANG) $(BPF_FLAGS) $(filter-out -Wmissing-prototypes,$(WARNINGS)) -fdebug-prefix-map=$(CURDIR)=. \
		-MMD -MP -c -o $@ $<

$(B)/skeletons/hook_bpf.h: $(B)/daemon/sources/sched/hook.bpf.o
	@mkdir -p $(@D)
	@$(BPFTOOL) gen object $(@:.h=.o) $<
	@$(BPFTOOL) gen skeleton $(@:.h=.o) name hook_bpf >$@

$(B)/daemon/sources/sched/loader.o: $(B)/skeletons/hook_bpf.h

$(B)/daemon.a: $(DAEMON_OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(B)/hwmond: $(B)/daemon/main.o $(DAEMON_OBJECTS)
	@echo "LINK $@"
	@$(LINK) -pie -o $@ $^ $(DAEMON_LIBS)

run:
	@.ci/packages install build
	@$(MAKE) --no-print-directory -j$$(nproc) all
	@client/run-private $(B)

clean:
	rm -rf build

-include client/client.mk
-include docs/docs.mk
-include systemd/install.mk
include tests/tests.mk
-include $(shell find $(B)/daemon $(B)/client $(B)/tests $(B)/docs -name '*.d' 2>/dev/null)
