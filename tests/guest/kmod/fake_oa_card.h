/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the test i915 and xe drivers share: a DRM card on QEMU's pci-testdev, its OA configurations in sysfs,
 * and these parameters:
 *   devices  the PCI ids to pose as in slots 2, 3 and 4; 0 leaves a slot alone
 *   streams  (read) a bit for each of those slots whose stream is open
 *   opens    (read) how many streams have been opened
 *   wait_ms  for each slot, how long opening and closing a stream wait for the GPU
 *   read_ms  the same for each read of a stream
 *   inject   (write) "lose N" reports, "overflow", "zero" the counters, or "stop" as a GPU reset does
 * The including file defines DEFAULT_DEVICE first.
 */
#pragma once

#include "fake_oa_unit.h"

#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_ioctl.h>
#include <linux/anon_inodes.h>
#include <linux/delay.h>
#include <linux/idr.h>
#include <linux/pci.h>
#include <linux/poll.h>
#include <linux/sysctl.h>
#include <linux/uuid.h>
#include <linux/version.h>

#define FIRST_SLOT 2
#define SLOTS 3
#define OA_EXPONENT_MAX 31

struct oa_config {
	char uuid[UUID_STRING_LEN + 1];
	int id;
	struct oa_programming programming;
	struct kobj_attribute attribute;
	struct attribute *attributes[2];
	struct attribute_group group;
};

struct card {
	struct drm_device drm;
	int slot;
	u32 class;
	struct kobject *metrics;
	struct idr configs;
	struct oa_unit unit;
	bool streaming;
	wait_queue_head_t readers;
	struct timer_list timer;
	u64 poll_period_ns;
	u32 status; /* xe's copy of the status register */
	u64 idle_ns, idle_read_ns;
};

struct addresses {
	u32 first, last;
};

static DEFINE_MUTEX(lock); /* of everything */
static struct card *cards[SLOTS];
static int paranoid = 1;

static ushort devices[SLOTS] = { DEFAULT_DEVICE };
module_param_array(devices, ushort, NULL, 0444);
static uint streams;
module_param(streams, uint, 0444);
static uint opens;
module_param(opens, uint, 0444);
static uint wait_ms[SLOTS];
module_param_array(wait_ms, uint, NULL, 0644);
static uint read_ms[SLOTS];
module_param_array(read_ms, uint, NULL, 0644);

static struct card *to_card(struct drm_device *drm)
{
	return container_of(drm, struct card, drm);
}

static bool unprivileged(void)
{
	return paranoid && !perfmon_capable();
}

static bool in_ranges(u32 address, const struct addresses *range)
{
	for (; range->last; range++)
		if (address >= range->first && address <= range->last)
			return true;
	return false;
}

static bool is_flex_register(u32 address)
{
	return address == 0xe458 || address == 0xe558 || address == 0xe658 || address == 0xe758 ||
	       address == 0xe45c || address == 0xe55c || address == 0xe65c;
}

static const struct addresses gen12_boolean[] = {
	{ 0x2b2c, 0x2b2c }, { 0xd900, 0xd97c }, { 0xdc00, 0xdc40 }, { 0xdc44, 0xdc44 }, {},
};
static const struct addresses xehp_boolean[] = { { 0xdc48, 0xdc48 }, { 0xdd00, 0xdd48 }, {} };
static const struct addresses gen12_mux[] = {
	{ 0x0d00, 0x0d04 }, { 0x0d0c, 0x0d2c }, { 0x9840, 0x9840 },
	{ 0x9884, 0x9888 }, { 0x20cc, 0x20cc }, {},
};

static int read_registers(struct card *card, struct oa_programming *programming, u64 pointer, u32 count,
                          bool (*allowed)(int version, u32 address))
{
	u32 __user *pairs = u64_to_user_ptr(pointer);
	u32 address, value;

	for (; count > 0; count--, pairs += 2) {
		if (get_user(address, pairs) || get_user(value, pairs + 1))
			return -EFAULT;
		if (!allowed(card->unit.model->version, address))
			return -EINVAL;
		unit_write_register(programming, address, value);
	}
	return 0;
}

static ssize_t show_id(struct kobject *kobject, struct kobj_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%d\n", container_of(attribute, struct oa_config, attribute)->id);
}

static int card_add_config(struct card *card, const char *uuid, const struct oa_programming *programming,
                           int first_id)
{
	struct oa_config *config;
	int id, error;

	if (!card->metrics || !uuid_is_valid(uuid))
		return -EINVAL;
	idr_for_each_entry(&card->configs, config,
	                   id) if (!memcmp(config->uuid, uuid, UUID_STRING_LEN)) return -EADDRINUSE;
	config = kzalloc(sizeof(*config), GFP_KERNEL);
	if (!config)
		return -ENOMEM;
	memcpy(config->uuid, uuid, UUID_STRING_LEN);
	config->programming = *programming;
	config->attribute = (struct kobj_attribute)__ATTR(id, 0444, show_id, NULL);
	config->attributes[0] = &config->attribute.attr;
	config->group = (struct attribute_group){ .name = config->uuid, .attrs = config->attributes };

	config->id = idr_alloc(&card->configs, config, first_id, 0, GFP_KERNEL);
	error = config->id < 0 ? config->id : sysfs_create_group(card->metrics, &config->group);
	if (!error)
		return config->id;
	if (config->id >= 0)
		idr_remove(&card->configs, config->id);
	kfree(config);
	return error;
}

static int card_remove_config(struct card *card, u64 id)
{
	struct oa_config *config = idr_remove(&card->configs, id);

	if (!config)
		return -ENOENT;
	sysfs_remove_group(card->metrics, &config->group);
	kfree(config);
	return 0;
}

/* Uninterruptibly, and with no lock that another GPU needs. Passes on the result of the call before it. */
static long wait_for_gpu(const struct card *card, long result)
{
	if (result >= 0 && wait_ms[card->slot])
		msleep(wait_ms[card->slot]);
	return result;
}

static void wake_readers(struct timer_list *timer)
{
	struct card *card = container_of(timer, struct card, timer);

	wake_up_interruptible(&card->readers);
	mod_timer(timer, jiffies + nsecs_to_jiffies(card->poll_period_ns) + 1);
}

static int card_open_stream(struct card *card, const char *name, const struct file_operations *operations,
                            int flags, u64 config_id, int exponent, u32 eus, bool enabled)
{
	struct oa_config *config = idr_find(&card->configs, config_id);
	int fd;

	if (!config)
		return -EINVAL;
	fd = anon_inode_getfd(name, operations, card, flags);
	if (fd < 0)
		return fd;
	unit_start(&card->unit, &config->programming, exponent, eus);
	if (enabled)
		unit_enable(&card->unit);
	card->streaming = true;
	streams |= BIT(card->slot);
	opens++;
	drm_dev_get(&card->drm);
	mod_timer(&card->timer, jiffies + 1);
	return fd;
}

static int stream_release(struct inode *inode, struct file *file)
{
	struct card *card = file->private_data;

	wait_for_gpu(card, 0);
	del_timer_sync(&card->timer);
	mutex_lock(&lock);
	card->streaming = card->unit.enabled = false;
	if (cards[card->slot] == card || !cards[card->slot])
		streams &= ~BIT(card->slot);
	mutex_unlock(&lock);
	drm_dev_put(&card->drm);
	return 0;
}

/* Reports show only once the driver's timer has seen them. */
static u64 card_polled_ns(const struct card *card)
{
	return div64_u64(ktime_get_ns(), card->poll_period_ns) * card->poll_period_ns;
}

static __poll_t stream_poll(struct file *file, poll_table *table)
{
	struct card *card = file->private_data;

	poll_wait(file, &card->readers, table);
	return unit_has_report(&card->unit, card_polled_ns(card)) ? EPOLLIN : 0;
}

static int stream_wait(struct file *file)
{
	struct card *card = file->private_data;

	if (read_ms[card->slot])
		msleep(read_ms[card->slot]);
	if (file->f_flags & O_NONBLOCK)
		return 0;
	return wait_event_interruptible(card->readers, unit_has_report(&card->unit, card_polled_ns(card)));
}

static int inject(const char *text, const struct kernel_param *parameter)
{
	int error = 0, slot;

	mutex_lock(&lock);
	for (slot = 0; slot < SLOTS; slot++) {
		struct oa_unit *unit = cards[slot] ? &cards[slot]->unit : NULL;

		if (!unit)
			continue;
		if (sscanf(text, "lose %u", &unit->to_drop) == 1)
			unit->report_lost = true;
		else if (sysfs_streq(text, "overflow"))
			unit->overflowed = true;
		else if (sysfs_streq(text, "zero"))
			unit_zero_counters(unit);
		else if (sysfs_streq(text, "stop"))
			unit->stopped = true;
		else
			error = -EINVAL;
	}
	mutex_unlock(&lock);
	return error;
}
module_param_cb(inject, &(const struct kernel_param_ops){ .set = inject }, NULL, 0200);

static const struct file_operations card_operations = {
	.owner = THIS_MODULE,
	.open = drm_open,
	.release = drm_release,
	.unlocked_ioctl = drm_ioctl,
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 5, 0)
	.show_fdinfo = drm_show_fdinfo,
#endif
#ifdef FOP_UNSIGNED_OFFSET
	.fop_flags = FOP_UNSIGNED_OFFSET,
#endif
};

/* sysfs and uevents show these cached ids; the raw configuration space keeps QEMU's. */
static void pose_as(struct pci_dev *pci, u16 vendor, u16 device, u32 class)
{
	pci->vendor = vendor;
	pci->device = device;
	pci->class = class;
}

static int card_probe(struct pci_dev *pci, const struct drm_driver *driver, const struct oa_model *model)
{
	int slot = PCI_SLOT(pci->devfn) - FIRST_SLOT, error;
	struct card *card;

	if (pci->bus->number != 0 || slot < 0 || slot >= SLOTS || !devices[slot])
		return -ENODEV;
	while (model->device_id && model->device_id != devices[slot])
		model++;
	if (!model->device_id)
		return -EINVAL;

	card = devm_drm_dev_alloc(&pci->dev, driver, struct card, drm);
	if (IS_ERR(card))
		return PTR_ERR(card);
	card->slot = slot;
	card->class = pci->class;
	idr_init(&card->configs);
	init_waitqueue_head(&card->readers);
	timer_setup(&card->timer, wake_readers, 0);
	unit_init(&card->unit, model);
	pci_set_drvdata(pci, card);

	pose_as(pci, PCI_VENDOR_ID_INTEL, model->device_id, PCI_CLASS_DISPLAY_VGA << 8);
	error = drm_dev_register(&card->drm, 0);
	if (error) {
		pose_as(pci, PCI_VENDOR_ID_REDHAT, 5, card->class);
		return error;
	}
	/* After the card has been announced, as in both drivers. */
	mutex_lock(&lock);
	card->metrics = kobject_create_and_add("metrics", &card->drm.primary->kdev->kobj);
	cards[slot] = card;
	mutex_unlock(&lock);
	return 0;
}

static void card_remove(struct pci_dev *pci)
{
	struct card *card = pci_get_drvdata(pci);
	struct oa_config *config;
	int id;

	mutex_lock(&lock);
	idr_for_each_entry(&card->configs, config, id) card_remove_config(card, id);
	idr_destroy(&card->configs);
	kobject_put(card->metrics);
	card->metrics = NULL;
	card->unit.stopped = true;
	cards[card->slot] = NULL;
	mutex_unlock(&lock);
	drm_dev_unplug(&card->drm);
	pose_as(pci, PCI_VENDOR_ID_REDHAT, 5, card->class);
}

static const struct pci_device_id testdev_ids[] = { { PCI_DEVICE(PCI_VENDOR_ID_REDHAT, 5) }, {} };

#define PARANOID_SYSCTL(name)                                                                                \
	{                                                                                                    \
		.procname = name, .data = &paranoid, .maxlen = sizeof(int), .mode = 0644,                    \
		.proc_handler = proc_dointvec_minmax, .extra1 = SYSCTL_ZERO, .extra2 = SYSCTL_ONE,           \
	}

#define LOCKED(call)                                                                                         \
	({                                                                                                   \
		long result_;                                                                                \
		mutex_lock(&lock);                                                                           \
		result_ = (call);                                                                            \
		mutex_unlock(&lock);                                                                         \
		result_;                                                                                     \
	})
