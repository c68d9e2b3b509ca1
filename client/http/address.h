/* Addresses to listen on, and the checks that keep other sites and other users out of the dashboard. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

union http_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

#define HTTP_ADDRESS_TEXT_MAX (INET6_ADDRSTRLEN + sizeof("[]:65535"))

/* "PORT", ":PORT", "localhost:PORT" (all 127.0.0.1), "10.0.0.1:PORT" or "[::1]:PORT". No name is looked up.
 */
bool http_address_parse(const char *text, union http_address *ret);
void http_address_format(const union http_address *address, char ret[static HTTP_ADDRESS_TEXT_MAX]);
bool http_address_is_loopback(const union http_address *address);

/*
 * Whether the Host header names loopback, which a page that rebinds its own name cannot fake, and the Origin,
 * if there is one, is that host. Any port will do, since a tunnel may use another. Both may be NULL.
 */
bool http_is_own_request(const char *host, const char *origin);

/* What follows "/TOKEN" in the path, which is empty or begins with '/'; else NULL. Timing tells nothing. */
const char *http_after_token(const char *path, const char *token);
