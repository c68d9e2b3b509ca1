// SPDX-License-Identifier: MIT
/*
 * Keeps the virtio devices running while the guest suspends. The 9p driver cannot resume its device, and the
 * guest's /usr would be gone.
 */
#include <linux/module.h>
#include <linux/pci.h>

static int __init keep_virtio_init(void)
{
	struct pci_dev *device = NULL;

	while ((device = pci_get_device(PCI_VENDOR_ID_REDHAT_QUMRANET, PCI_ANY_ID, device)))
		dev_pm_syscore_device(&device->dev, true);
	return 0;
}
module_init(keep_virtio_init);

MODULE_DESCRIPTION("Exempts virtio devices from system suspend");
MODULE_LICENSE("Dual MIT/GPL");
