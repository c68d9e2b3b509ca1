#include "recording/compression.h"

#include <dlfcn.h>

#include "base/report.h"

static void *require(void *found)
{
	if (!found)
		exit(report(EXIT_FAILURE, "recordings need libzstd: %s", dlerror()));
	return found;
}

struct compression compression_load(void)
{
	void *library = require(dlopen("libzstd.so.1", RTLD_NOW));
	struct compression zstd;

#define X(name) zstd.name = require(dlsym(library, "ZSTD_" #name));
	COMPRESSION_FUNCTIONS(X)
#undef X
	return zstd;
}
