# Manual pages, and the files that are generated from the declarations of metrics and settings.

MAN_PAGES := $(patsubst docs/man/%.scd,$(B)/man/%,$(wildcard docs/man/*.scd))
GENERATED := docs/metrics.md docs/man/hwmond.conf.5.scd conf/hwmond.conf

.PHONY: man reference check-reference
all: man
man: $(MAN_PAGES)

$(B)/man/%: docs/man/%.scd | dependencies
	@mkdir -p $(@D)
	@scdoc <$< >$@

$(B)/docs/%.o: INCLUDES := -Idaemon
$(B)/docs/reference: $(B)/docs/reference.o $(B)/daemon.a
	@$(LINK) -o $@ $^ $(DAEMON_LIBS)

reference: $(B)/docs/reference
	$(foreach file,$(GENERATED),$< $(notdir $(file)) >$(file) &&) true

check-reference: $(B)/docs/reference
	@$(foreach file,$(GENERATED),$< $(notdir $(file)) | diff -u $(file) - &&) true || \
		{ echo 'The declarations have changed: run make reference.'; exit 1; }
