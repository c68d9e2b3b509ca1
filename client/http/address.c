#include "http/address.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool parse_port(const char *text, in_port_t *ret)
{
	size_t digits = strspn(text, "0123456789");
	unsigned long port = strtoul(text, NULL, 10);

	if (digits == 0 || digits > 5 || text[digits] || port > UINT16_MAX)
		return false;
	*ret = htons((uint16_t)port);
	return true;
}

static bool parse_host(const char *text, size_t length, in_port_t port, union http_address *ret)
{
	char host[INET6_ADDRSTRLEN];
	bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';

	if (bracketed) {
		text++;
		length -= 2;
	}
	if (length >= sizeof(host))
		return false;
	*(char *)mempcpy(host, text, length) = '\0';
	if (bracketed) {
		ret->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = port };
		return inet_pton(AF_INET6, host, &ret->v6.sin6_addr) == 1;
	}
	ret->v4 = (struct sockaddr_in){ AF_INET, port, { htonl(INADDR_LOOPBACK) } };
	return strcasecmp(host, "localhost") == 0 || inet_pton(AF_INET, host, &ret->v4.sin_addr) == 1;
}

bool http_address_parse(const char *text, union http_address *ret)
{
	const char *colon = strrchr(text, ':');
	in_port_t port;

	if (!parse_port(colon ? colon + 1 : text, &port))
		return false;
	return colon && colon > text ? parse_host(text, colon - text, port, ret)
	                             : parse_host("localhost", strlen("localhost"), port, ret);
}

void http_address_format(const union http_address *address, char ret[static HTTP_ADDRESS_TEXT_MAX])
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET6)
		snprintf(ret, HTTP_ADDRESS_TEXT_MAX, "[%s]:%u",
		         inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
		         ntohs(address->v6.sin6_port));
	else
		snprintf(ret, HTTP_ADDRESS_TEXT_MAX, "%s:%u",
		         inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
		         ntohs(address->v4.sin_port));
}

bool http_address_is_loopback(const union http_address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool http_is_own_request(const char *host, const char *origin)
{
	const char *colon = host ? strrchr(host, ':') : NULL;
	union http_address address;
	in_port_t port;

	if (!host ||
	    !parse_host(host, colon && parse_port(colon + 1, &port) ? (size_t)(colon - host) : strlen(host),
	                0, &address))
		return false;
	return http_address_is_loopback(&address) &&
	       (!origin || (strncmp(origin, "http://", 7) == 0 && strcasecmp(origin + 7, host) == 0));
}

const char *http_after_token(const char *path, const char *token)
{
	size_t length = strlen(token);
	volatile unsigned char difference = 0;

	if (path[0] != '/' || strcspn(++path, "/") != length)
		return NULL;
	for (size_t i = 0; i < length; i++)
		difference |= path[i] ^ token[i];
	return difference ? NULL : path + length;
}
