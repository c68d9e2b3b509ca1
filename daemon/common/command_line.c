#include "common/command_line.h"

#include <string.h>

void command_line_join(const char *bytes, size_t size, char *ret, size_t room)
{
	const char *end = "";

	/* A process that has shortened its title leaves zeros behind. */
	while (size > 0 && bytes[size - 1] == '\0' && (size <= room || bytes[size - 2] == '\0'))
		size--;
	if (size >= room) {
		end = "...";
		size = room - sizeof("...");
	}
	for (size_t i = 0; i < size; i++)
		ret[i] = (char)(bytes[i] ?: ' ');
	memcpy(ret + size, end, strlen(end) + 1);
}
