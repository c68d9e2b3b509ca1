# Linters for the dashboard's page, and a Prometheus for the exporter's tests.

LINT_TARGETS += lint-web
.PHONY: lint-web

# NODE_PATH lets Debian's eslint find its modules under a Node.js that is not Debian's.
lint-web:
	NODE_PATH=/usr/share/nodejs eslint --format unix client/http/www
	tsc --project client/http

# Installing Debian's prometheus would start a service that listens on every interface, so where the machine
# has none, the package is only unpacked.
ifeq ($(shell command -v prometheus >/dev/null && command -v promtool),)
TEST_PROGRAMS += build/prometheus/usr/bin/promtool
endif

build/prometheus/usr/bin/promtool:
	@mkdir -p build/prometheus
	@cd build/prometheus && apt-get -qq download prometheus && dpkg-deb -x prometheus_*.deb . && rm ./*.deb
