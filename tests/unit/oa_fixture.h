/* Devices and definitions for the OA tests, fuzzers and benchmark. */
#pragma once

#include "sources/oa/definitions.h"

#include <string.h>
#include <sys/mman.h>

enum {
	HASWELL = 0x0412,
	BROADWELL = 0x1616,
	SKYLAKE = 0x1912,
	DG2 = 0x56a0,
	LUNAR_LAKE = 0x64a0
};

/* One slice of three subslices with eight EUs each. */
static inline struct oa_device fixture_device(uint32_t device_id)
{
	return (struct oa_device){
		.chip = oa_chip_find(device_id),
		.revision = 6,
		.timestamp_hz = 12000000,
		.eu_count = 24,
		.subslices = { 7 },
	};
}

static inline int fixture_file(const void *bytes, size_t size)
{
	int fd = memfd_create("definitions", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
		abort();
	return fd;
}

static inline int fixture_read(const void *xml, size_t size, oa_set_visitor *visit, void *userdata,
                               char problem[static OA_PROBLEM_MAX])
{
	AUTO_CLOSE int fd = fixture_file(xml, size);

	return oa_definitions_read(fd, "test.xml", visit, userdata, problem);
}

/* A visitor that leaves the last set in a `struct oa_set *`. */
static inline int fixture_keep(void *userdata, struct oa_set **set)
{
	struct oa_set **kept = userdata;

	oa_set_free(*kept);
	*kept = TAKE(*set);
	return 0;
}

#define FIXTURE_SET(body)                                                                                    \
	"<metrics>\n<set symbol_name='S' hw_config_guid='01234567-89ab-cdef-0123-456789abcdef'>\n" body      \
	"</set></metrics>"
#define FIXTURE_COUNTER(name, type, units, equation)                                                         \
	"<counter symbol_name='" name "' data_type='" type "' units='" units "' equation='" equation "'/>\n"
