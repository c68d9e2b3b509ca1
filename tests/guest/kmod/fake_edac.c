// SPDX-License-Identifier: GPL-2.0
/*
 * A memory controller with two modules, for the kernel's own EDAC core. Writing a module's number to the
 * parameter `corrected` or `uncorrected` reports one error in it, and -1 one that cannot be placed.
 */
#include <linux/edac.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#define MODULES 2

/* drivers/edac/edac_mc.h is not among the installed headers. */
struct mem_ctl_info *edac_mc_alloc(unsigned number, unsigned layer_count, struct edac_mc_layer *layers,
                                   unsigned private_size);
int edac_mc_add_mc_with_groups(struct mem_ctl_info *controller, const struct attribute_group **groups);
struct mem_ctl_info *edac_mc_del_mc(struct device *device);
void edac_mc_free(struct mem_ctl_info *controller);
void edac_mc_handle_error(enum hw_event_mc_err_type type, struct mem_ctl_info *controller, u16 count,
                          unsigned long page, unsigned long offset, unsigned long syndrome, int top,
                          int middle, int low, const char *message, const char *detail);

static struct platform_device *device;
static struct mem_ctl_info *controller;

static int inject(const char *text, const struct kernel_param *parameter)
{
	int module;

	if (!controller || kstrtoint(text, 10, &module) || module >= MODULES)
		return -EINVAL;
	edac_mc_handle_error((long)parameter->arg, controller, 1, 0, 0, 0, module, -1, -1, "test", "");
	return 0;
}

static const struct kernel_param_ops inject_ops = { .set = inject };
module_param_cb(corrected, &inject_ops, (void *)HW_EVENT_ERR_CORRECTED, 0200);
module_param_cb(uncorrected, &inject_ops, (void *)HW_EVENT_ERR_UNCORRECTED, 0200);

static void fake_edac_exit(void)
{
	if (controller) {
		edac_mc_del_mc(&device->dev);
		edac_mc_free(controller);
	}
	platform_device_unregister(device);
}

static int fake_edac_init(void)
{
	struct edac_mc_layer layer = { EDAC_MC_LAYER_SLOT, MODULES, true };

	device = platform_device_register_simple("fake_edac", 0, NULL, 0);
	if (IS_ERR(device))
		return PTR_ERR(device);
	controller = edac_mc_alloc(0, 1, &layer, 0);
	if (controller) {
		controller->pdev = &device->dev;
		controller->mod_name = controller->ctl_name = controller->dev_name = "fake_edac";
		for (int i = 0; i < MODULES; i++) {
			controller->dimms[i]->nr_pages = 1024;
			controller->dimms[i]->grain = 8;
			snprintf(controller->dimms[i]->label, EDAC_MC_LABEL_LEN, "DIMM_A%d", i);
		}
		if (edac_mc_add_mc_with_groups(controller, NULL) == 0)
			return 0;
	}
	fake_edac_exit();
	return -ENODEV;
}

module_init(fake_edac_init);
module_exit(fake_edac_exit);
MODULE_DESCRIPTION("A memory controller for tests");
MODULE_LICENSE("GPL");
