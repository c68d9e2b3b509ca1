#include "sources/health/aer.h"

#include "sources/uncore/pci_devices.h"

#include <hwmond/utf8.h>
#include <string.h>

uint64_t aer_counts_rise(struct aer_counts *counts, const char *text, char ret_type[static AER_NAME_MAX])
{
	uint32_t most = 0;
	uint64_t total;

	*ret_type = '\0';
	if (pcie_errors_parse(text, &total) < 0)
		return 0;
	for (size_t i = 0; i < AER_TYPES_MAX && strncmp(text, "TOTAL_", strlen("TOTAL_")) != 0; i++) {
		const char *end = strchr(text, '\n'), *space = end ? memrchr(text, ' ', end - text) : NULL;
		uint32_t count;

		if (!space)
			break;
		count = (uint32_t)strtoull(space + 1, NULL, 10);
		if (count > counts->types[i] && count - counts->types[i] > most) {
			most = count - counts->types[i];
			snprintf(ret_type, AER_NAME_MAX, "%.*s", (int)(space - text), text);
		}
		counts->types[i] = count;
		text = end + 1;
	}
	utf8_make_printable(ret_type, strlen(ret_type));
	return error_counter_rise(&counts->total, total);
}
