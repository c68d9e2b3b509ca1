/* PCI addresses as numbers, for the records that carry no text. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define PCI_ADDRESS_TEXT_MAX 20

/* Parses "0000:03:00.0". The domain can have more than four digits. */
static inline int pci_address_parse(const char *text, uint64_t *ret)
{
	static const struct {
		unsigned bits;
		char end;
	} parts[] = { { 32, ':' }, { 8, ':' }, { 5, '.' }, { 3, '\0' } };
	uint64_t address = 0;

	for (size_t i = 0; i < 4; i++) {
		char *end;
		uint64_t part = strtoull(text, &end, 16);

		if (end == text || *end != parts[i].end || part >> parts[i].bits)
			return -EINVAL;
		address = address << parts[i].bits | part;
		text = end + 1;
	}
	*ret = address;
	return 0;
}

static inline void pci_address_format(uint64_t address, char ret[static PCI_ADDRESS_TEXT_MAX])
{
	snprintf(ret, PCI_ADDRESS_TEXT_MAX, "%04x:%02x:%02x.%x", (unsigned)(address >> 16),
	         (unsigned)(address >> 8 & 0xff), (unsigned)(address >> 3 & 0x1f), (unsigned)(address & 7));
}
