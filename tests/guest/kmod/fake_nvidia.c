// SPDX-License-Identifier: GPL-2.0
/*
 * What hwmond sees of NVIDIA's driver: a PCI driver of that name, here for the pci-testdev at 0000:00:05.0,
 * and a character device whose number the unit's DeviceAllow= must match. Like the real one, it creates no
 * node.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/pci.h>

#define NVIDIA_MAJOR 195
#define NVIDIA_NAME "nvidia-frontend"
#define SLOT 5

static int probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	return pdev->bus->number == 0 && PCI_SLOT(pdev->devfn) == SLOT ? 0 : -ENODEV;
}

static const struct file_operations fops = { .owner = THIS_MODULE };
static const struct pci_device_id ids[] = { { PCI_DEVICE(PCI_VENDOR_ID_REDHAT, 5) }, {} };
static struct pci_driver pci_driver = { .name = "nvidia", .id_table = ids, .probe = probe };

static int __init fake_nvidia_init(void)
{
	int err = pci_register_driver(&pci_driver);

	if (err)
		return err;
	err = register_chrdev(NVIDIA_MAJOR, NVIDIA_NAME, &fops);
	if (err)
		pci_unregister_driver(&pci_driver);
	return err;
}

static void __exit fake_nvidia_exit(void)
{
	unregister_chrdev(NVIDIA_MAJOR, NVIDIA_NAME);
	pci_unregister_driver(&pci_driver);
}

module_init(fake_nvidia_init);
module_exit(fake_nvidia_exit);
MODULE_DESCRIPTION("Test stand-in for NVIDIA's driver");
MODULE_LICENSE("GPL");
