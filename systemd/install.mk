# install, uninstall and deb. docs/install.md describes the layout.

.PHONY: install uninstall deb

# The programs find their data and helpers relative to themselves, so only these folders can be moved.
LIBDIR ?= $(PREFIX)/lib
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
# Debian's zsh looks in site-functions only below /usr/local.
ZSHDIR ?= $(or $(wildcard $(PREFIX)/share/zsh/vendor-completions),$(PREFIX)/share/zsh/site-functions)

libexecdir = $(PREFIX)/libexec/hwmond
datadir = $(PREFIX)/share/hwmond
docdir = $(PREFIX)/share/doc/hwmond
settings_file = $(DESTDIR)$(SYSCONFDIR)/hwmond/hwmond.conf
sleep_wants = $(DESTDIR)$(UNITDIR)/sleep.target.wants

# Each entry is MODE:SOURCE:TARGET. A source that ends in .in is a template.
into = $(foreach file,$3,$1:$(file):$2/$(patsubst %.in,%,$(notdir $(file))))
INSTALLED = \
	$(call into,755,$(PREFIX)/sbin,$(B)/hwmond daemon/sources/oa/hwmond-install-oa) \
	$(call into,755,$(PREFIX)/bin,$(B)/hwmonctl) \
	$(call into,755,$(libexecdir),$(CLIENT_HELPERS)) \
	$(call into,644,$(libexecdir),$(MPI_LIBRARY)) \
	$(call into,644,$(PREFIX)/include/hwmond,include/hwmond/hwmond.h) \
	$(call into,644,$(LIBDIR),$(B)/$(LIBHWMOND_SONAME)) \
	$(call into,644,$(LIBDIR)/pkgconfig,client/lib/hwmond.pc.in) \
	$(call into,644,$(UNITDIR),$(wildcard systemd/*.service systemd/*.service.in systemd/*.socket)) \
	644:systemd/hwmond.sysusers:$(SYSUSERSDIR)/hwmond.conf \
	$(foreach page,$(MAN_PAGES),$(call into,644,$(PREFIX)/share/man/man$(subst .,,$(suffix $(page))),$(page))) \
	644:completions/hwmonctl.bash:$(PREFIX)/share/bash-completion/completions/hwmonctl \
	644:completions/hwmonctl.zsh:$(ZSHDIR)/_hwmonctl \
	$(call into,644,$(docdir),$(wildcard README.md)) \
	$(call into,644,$(docdir)/docs,$(wildcard docs/*.md)) \
	$(call into,644,$(docdir)/examples/prometheus,$(wildcard conf/prometheus/*)) \
	$(call into,644,$(docdir)/examples/grafana,$(wildcard conf/grafana/*))

field = $(word $1,$(subst :, ,$2))
# Filled while installing, since the build may have been made for other folders.
FILL_TEMPLATE = sed -e 's|@BINDIR@|$(PREFIX)/bin|g; s|@SBINDIR@|$(PREFIX)/sbin|g' \
	-e 's|@PREFIX@|$(PREFIX)|g; s|@LIBDIR@|$(LIBDIR)|g; s|@VERSION@|$(VERSION)|g'

define install_file
	@install -D -m $1 $2 '$(DESTDIR)$3'$(if $(filter %.in,$2), && $(FILL_TEMPLATE) -i '$(DESTDIR)$3')

endef

# True where the files go into a running system that looks for units and libraries in this prefix.
LIVE_SYSTEM = [ -z '$(DESTDIR)' ] && [ -n '$(filter /usr /usr/local,$(PREFIX))' ] && \
	[ "$$(id -u)" = 0 ] && [ -d /run/systemd/system ]

install: all $(MAN_PAGES)
	$(foreach entry,$(INSTALLED),$(call install_file,$(call field,1,$(entry)),$(call field,2,$(entry)),$(call field,3,$(entry))))
	@sed -i 's|/etc/hwmond|$(SYSCONFDIR)/hwmond|' '$(DESTDIR)$(PREFIX)/sbin/hwmond-install-oa'
	@install -d '$(DESTDIR)$(SYSCONFDIR)/hwmond/hwmond.conf.d' '$(DESTDIR)$(datadir)' '$(DESTDIR)$(libexecdir)'
	@cp -RL $(B)/share/. '$(DESTDIR)$(datadir)'
	@chmod -R u=rwX,go=rX '$(DESTDIR)$(datadir)'
	@ln -sfn $(LIBHWMOND_SONAME) '$(DESTDIR)$(LIBDIR)/libhwmond.so'
	@ln -sfn ../../bin/hwmonctl '$(DESTDIR)$(libexecdir)/intel_gpu_top'
	@install -d '$(sleep_wants)'
	@ln -sfn ../hwmond-sleep.service '$(sleep_wants)/hwmond-sleep.service'
	@[ -e '$(settings_file)' ] || [ ! -e conf/hwmond.conf ] || install -m 644 conf/hwmond.conf '$(settings_file)'
	@if $(LIVE_SYSTEM); then \
		ldconfig && systemd-sysusers hwmond.conf && systemctl daemon-reload && \
		systemctl try-restart hwmond.service && \
		echo "Installed. Start it, now and at every boot, with: systemctl enable --now hwmond"; \
	else echo "Installed in $(DESTDIR)$(PREFIX)"; fi

# Changed settings, the history and the accounts stay.
uninstall:
	@if $(LIVE_SYSTEM) && [ -e '$(UNITDIR)/hwmond.service' ]; then \
		systemctl disable --now hwmond-prometheus.service hwmond.service hwmond.socket hwmond-public.socket; \
	fi
	@rm -f $(foreach entry,$(INSTALLED),'$(DESTDIR)$(call field,3,$(entry))') '$(DESTDIR)$(LIBDIR)/libhwmond.so'
	@rm -rf $(foreach folder,$(libexecdir) $(datadir) $(docdir) $(PREFIX)/include/hwmond,'$(DESTDIR)$(folder)')
	@if cmp -s conf/hwmond.conf '$(settings_file)'; then rm '$(settings_file)'; fi
	@rm -f '$(sleep_wants)/hwmond-sleep.service'
	@rmdir '$(sleep_wants)' '$(settings_file).d' '$(dir $(settings_file))' 2>/dev/null || true
	@if $(LIVE_SYSTEM); then ldconfig && systemctl daemon-reload; fi

# The packages are built from a copy, since dpkg-buildpackage cleans the tree and writes beside it.
DEB_TREE := build/deb/hwmond-$(VERSION)
deb:
	@[ "$$(dpkg-parsechangelog -S Version)" = '$(VERSION)' ] || \
		{ echo "debian/changelog must begin with version $(VERSION); is dpkg-dev installed?" >&2; exit 1; }
	@rm -rf build/deb
	@mkdir -p $(DEB_TREE)
	@tar -c --exclude=./build --exclude=./.git --exclude=node_modules . | tar -x -C $(DEB_TREE)
	cd $(DEB_TREE) && env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign
	@ls build/deb/*.deb
