/* The texts that sysfs gives about PCI devices, socket links and RAPL zones. */
#include "fuzz/fuzz.h"
#include "sources/power/powercap.h"
#include "sources/uncore/topology.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	double speed = pcie_speed_parse(text);
	struct pci_place place, again;
	uint64_t total;
	int box, die;

	assert(isfinite(speed) && speed >= 0);
	if (pci_place_parse(text, &place) == 0)
		assert(pci_place_parse(place.id, &again) == 0 && again.address == place.address);
	if (upi_peer_parse(text, &box, &die) == 0)
		assert(box >= 0 && die >= 0);
	assert(powercap_package_parse(text, &die) >= -1 && die >= -1);
	(void)pcie_errors_parse(text, &total);
	return 0;
}
