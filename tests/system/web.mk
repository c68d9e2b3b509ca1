# Linters for the dashboard's page.

LINT_TARGETS += lint-web
.PHONY: lint-web

# NODE_PATH lets Debian's eslint find its modules under a Node.js that is not Debian's.
lint-web:
	NODE_PATH=/usr/share/nodejs eslint client/http/www
	tsc --project client/http
