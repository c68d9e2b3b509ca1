#include "sources/oa/battery.h"
#include "base/file.h"

#include <string.h>

static bool attribute_is(DIR *supplies, const char *supply, const char *attribute, const char *expected)
{
	char text[32];

	return file_read_text(dirfd(supplies), text, sizeof(text), "%s/%s", supply, attribute) >= 0 &&
	       strcmp(text, expected) == 0;
}

/* Most laptops' batteries have no `scope`. */
bool oa_machine_has_battery(int root_fd)
{
	AUTO(closedir) DIR *supplies = file_list(root_fd, "sys/class/power_supply");

	FOREACH_DIRENT(entry, supplies)
		if (attribute_is(supplies, entry->d_name, "type", "Battery") &&
		    !attribute_is(supplies, entry->d_name, "scope", "Device") &&
		    !attribute_is(supplies, entry->d_name, "present", "0"))
			return true;
	return false;
}
