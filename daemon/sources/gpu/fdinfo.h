/* Decodes the fdinfo of a DRM descriptor: Documentation/gpu/drm-usage-stats.rst in the kernel. */
#pragma once

#include "sources/gpu/use.h"

#include <stddef.h>

#define FDINFO_ENGINES_MAX 16
#define FDINFO_NAME_MAX 32
#define FDINFO_NO_ADDRESS UINT64_MAX

/* Load is the growth of `busy` over that of `total`, or of the time in ns, divided by the capacity. */
struct fdinfo_engine {
	char name[FDINFO_NAME_MAX];
	uint64_t busy;
	uint64_t total;
	bool has_total;
	uint32_t capacity;
};

struct fdinfo {
	uint64_t client_id;
	uint64_t address; /* of the GPU, as in base/pci.h; FDINFO_NO_ADDRESS if it is not on PCI */
	size_t engine_count;
	struct fdinfo_engine engines[FDINFO_ENGINES_MAX];
	double memory_bytes;       /* resident in all regions, or NAN */
	double local_memory_bytes; /* the part in the card's own memory, or NAN if it has none */
};

/* Skips the lines that it does not understand. -ENODATA if the text names no client. */
int fdinfo_parse(const char *text, struct fdinfo *ret);

/* Sorts any driver's engine name into a class. An unknown engine is taken to render. */
enum engine_class fdinfo_engine_class(const char *name);
