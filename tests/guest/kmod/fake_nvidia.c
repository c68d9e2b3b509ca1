// SPDX-License-Identifier: GPL-2.0
/* The character device of NVIDIA's driver, by its number and name, which the unit's DeviceAllow= must match.
 */
#include <linux/fs.h>
#include <linux/module.h>

#define NVIDIA_MAJOR 195
#define NVIDIA_NAME "nvidia-frontend"

static const struct file_operations fops = { .owner = THIS_MODULE };

static int __init fake_nvidia_init(void)
{
	return register_chrdev(NVIDIA_MAJOR, NVIDIA_NAME, &fops);
}

static void __exit fake_nvidia_exit(void)
{
	unregister_chrdev(NVIDIA_MAJOR, NVIDIA_NAME);
}

module_init(fake_nvidia_init);
module_exit(fake_nvidia_exit);
MODULE_DESCRIPTION("Test stand-in for NVIDIA's device node");
MODULE_LICENSE("GPL");
