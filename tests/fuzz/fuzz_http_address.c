/* Listening addresses, Host and Origin headers, and paths. */
#include "fuzz/fuzz.h"
#include "http/address.h"

#include <assert.h>
#include <hwmond/cleanup.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	char formatted[HTTP_ADDRESS_TEXT_MAX], *origin = text;
	const char *host = strsep(&origin, "\n");
	union http_address address;

	if (http_address_parse(host, &address)) {
		http_address_format(&address, formatted);
		assert(http_is_own_request(formatted, NULL) == http_address_is_loopback(&address));
	}
	if (http_is_own_request(host, origin))
		assert(host[0] == '[' || strncmp(host, "127.", 4) == 0 ||
		       strncasecmp(host, "localhost", 9) == 0);
	if (http_after_token(host, "abc"))
		assert(strncmp(host, "/abc", 4) == 0);
	return 0;
}
