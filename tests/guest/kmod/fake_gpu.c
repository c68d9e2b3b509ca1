// SPDX-License-Identifier: GPL-2.0
/*
 * A DRM driver with real runtime PM, for the pci-testdev at 0000:00:05.0. It goes by the name in `driver`,
 * and as i915 or xe it has their memory query and their kind of fdinfo. Every way into it resumes the device,
 * as in xe, and is counted. A client sets its load on the render engine by writing a percentage to its
 * descriptor.
 */
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_ioctl.h>
#include <linux/delay.h>
#include <linux/hwmon.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/pm_runtime.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <uapi/drm/i915_drm.h>
#if __has_include(<drm/xe_drm.h>)
#include <drm/xe_drm.h>
#endif

#define SLOT 5
#define VRAM_BYTES (6ull * SZ_1G)
#define VRAM_USED_BYTES SZ_512M
#define NS_PER_CYCLE 52

static char *driver = "fake_gpu";
module_param(driver, charp, 0444);

static int autosuspend_ms = -1; /* never */
module_param(autosuspend_ms, int, 0444);

static unsigned int sensor_delay_ms;
module_param(sensor_delay_ms, uint, 0644);

/* As xe before Linux 6.15: a job's cycles show only when it ends, and meanwhile the idle residency stands
 * still. */
static bool counts_late;
module_param(counts_late, bool, 0444);

static atomic_t accesses, accesses_asleep, sensor_readers;
module_param_named(accesses, accesses.counter, int, 0444);
module_param_named(accesses_asleep, accesses_asleep.counter, int, 0444);
module_param_named(sensor_readers, sensor_readers.counter, int, 0444);

struct client {
	int id;
	unsigned int percent;
	u64 busy_ns, since_ns, saved_ns;
};

static DEFINE_MUTEX(clients_lock);
static unsigned int running_jobs;
static u64 idle_ns, idle_until_ns;
static struct device *hwmon;
static struct kobject *idle_folders[3];

static void count_idle_time(u64 now_ns)
{
	if (running_jobs == 0)
		idle_ns += now_ns - idle_until_ns;
	idle_until_ns = now_ns;
}

static void release_device(struct device *device)
{
	pm_runtime_mark_last_busy(device);
	pm_runtime_put_autosuspend(device);
}

static void access_device(struct device *device)
{
	atomic_inc(&accesses);
	if (pm_runtime_status_suspended(device))
		atomic_inc(&accesses_asleep);
	pm_runtime_get_sync(device);
	release_device(device);
}

static struct device *device_of(struct drm_file *file)
{
	return file->minor->dev->dev;
}

/* Returns the busy time up to now, and sets a new load unless that is negative. Work keeps the device awake.
 */
static u64 run_client(struct drm_file *file, int percent)
{
	struct client *client = file->driver_priv;
	u64 now_ns, busy_ns;

	mutex_lock(&clients_lock);
	now_ns = ktime_get_ns();
	busy_ns = client->busy_ns += (now_ns - client->since_ns) * client->percent / 100;
	client->since_ns = now_ns;
	count_idle_time(now_ns);
	if (percent > 0 && client->percent == 0) {
		pm_runtime_get_sync(device_of(file));
		running_jobs++;
	}
	if (percent == 0 && client->percent > 0) {
		release_device(device_of(file));
		running_jobs--;
		client->saved_ns = busy_ns;
	}
	if (percent >= 0)
		client->percent = percent;
	if (counts_late)
		busy_ns = client->saved_ns;
	mutex_unlock(&clients_lock);
	return busy_ns;
}

static int client_open(struct drm_device *drm, struct drm_file *file)
{
	static atomic_t last_id;
	struct client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	if (!client)
		return -ENOMEM;
	access_device(drm->dev);
	client->id = atomic_inc_return(&last_id);
	file->driver_priv = client;
	return 0;
}

static void client_close(struct drm_device *drm, struct drm_file *file)
{
	run_client(file, 0);
	kfree(file->driver_priv);
}

static ssize_t client_write(struct file *filp, const char __user *text, size_t size, loff_t *position)
{
	u8 percent;
	int err = kstrtou8_from_user(text, size, 10, &percent);

	if (err)
		return err;
	run_client(filp->private_data, percent);
	return size;
}

static void client_show(struct seq_file *m, struct file *filp)
{
	struct drm_file *file = filp->private_data;
	struct client *client = file->driver_priv;
	u64 busy_ns = run_client(file, -1);

	access_device(device_of(file));
	seq_printf(m, "drm-driver:\t%s\ndrm-client-id:\t%d\ndrm-pdev:\t%s\n", driver, client->id,
	           dev_name(device_of(file)));
	if (strcmp(driver, "xe") == 0)
		seq_printf(m,
		           "drm-resident-gtt:\t192 KiB\ndrm-resident-vram0:\t16 MiB\n"
		           "drm-cycles-rcs:\t%llu\ndrm-total-cycles-rcs:\t%llu\n",
		           busy_ns / NS_PER_CYCLE, client->since_ns / NS_PER_CYCLE);
	else
		seq_printf(m, "drm-resident-local0:\t16 MiB\ndrm-engine-render:\t%llu ns\n", busy_ns);
}

/* Both drivers tell what is used only to a caller with CAP_PERFMON. */
static u64 used_bytes(void)
{
	return perfmon_capable() ? VRAM_USED_BYTES : 0;
}

static int query_i915(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_i915_query *query = data;
	struct drm_i915_query_item item, __user *user_item = u64_to_user_ptr(query->items_ptr);
	struct drm_i915_query_memory_regions head, __user *reply;
	const struct drm_i915_memory_region_info regions[] = {
		{ .region = { I915_MEMORY_CLASS_SYSTEM }, .probed_size = SZ_1G, .unallocated_size = SZ_1G },
		{ .region = { I915_MEMORY_CLASS_DEVICE },
		  .probed_size = VRAM_BYTES,
		  .unallocated_size = VRAM_BYTES - used_bytes() },
	};
	s32 length = sizeof(head) + sizeof(regions);

	access_device(drm->dev);
	if (query->flags || query->num_items != 1 || copy_from_user(&item, user_item, sizeof(item)))
		return -EINVAL;
	reply = u64_to_user_ptr(item.data_ptr);
	if (item.query_id != DRM_I915_QUERY_MEMORY_REGIONS || item.flags ||
	    (item.length && item.length < length))
		return put_user(-EINVAL, &user_item->length);
	if (item.length) {
		if (copy_from_user(&head, reply, sizeof(head)) || memchr_inv(head.rsvd, 0, sizeof(head.rsvd)))
			return put_user(-EINVAL, &user_item->length);
		if (put_user(ARRAY_SIZE(regions), &reply->num_regions) ||
		    copy_to_user((char __user *)reply + sizeof(head), regions, sizeof(regions)))
			return -EFAULT;
	}
	return put_user(length, &user_item->length);
}

#ifdef DRM_XE_DEVICE_QUERY
static int query_xe(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_xe_device_query *query = data;
	struct drm_xe_query_mem_regions __user *reply = u64_to_user_ptr(query->data);
	const struct drm_xe_mem_region regions[] = {
		{ .mem_class = DRM_XE_MEM_REGION_CLASS_SYSMEM, .total_size = SZ_1G, .used = SZ_1M },
		{ .mem_class = DRM_XE_MEM_REGION_CLASS_VRAM, .total_size = VRAM_BYTES, .used = used_bytes() },
	};
	u32 size = sizeof(*reply) + sizeof(regions);

	access_device(drm->dev);
	if (query->extensions || query->query != DRM_XE_DEVICE_QUERY_MEM_REGIONS ||
	    (query->size && query->size != size))
		return -EINVAL;
	if (query->size && (put_user(ARRAY_SIZE(regions), &reply->num_mem_regions) ||
	                    copy_to_user((char __user *)reply + sizeof(*reply), regions, sizeof(regions))))
		return -EFAULT;
	query->size = size;
	return 0;
}
#endif

static const struct drm_ioctl_desc ioctls[] = {
#ifdef DRM_XE_DEVICE_QUERY
	DRM_IOCTL_DEF_DRV(XE_DEVICE_QUERY, query_xe, DRM_RENDER_ALLOW),
#endif
	DRM_IOCTL_DEF_DRV(I915_QUERY, query_i915, DRM_RENDER_ALLOW),
};

static const struct file_operations fops = {
	.owner = THIS_MODULE,
	.open = drm_open,
	.release = drm_release,
	.unlocked_ioctl = drm_ioctl,
	.write = client_write,
	.show_fdinfo = client_show,
#ifdef FOP_UNSIGNED_OFFSET
	.fop_flags = FOP_UNSIGNED_OFFSET,
#endif
};

static struct drm_driver drm_driver = {
	.driver_features = DRIVER_RENDER,
	.open = client_open,
	.postclose = client_close,
	.fops = &fops,
	.ioctls = ioctls,
	.num_ioctls = ARRAY_SIZE(ioctls),
	.desc = "Test stand-in",
	.date = "0",
};

static void access_sensor(struct device *sensor)
{
	atomic_inc(&sensor_readers);
	access_device(sensor->parent);
	if (sensor_delay_ms)
		msleep(sensor_delay_ms);
	atomic_dec(&sensor_readers);
}

static ssize_t temp1_input_show(struct device *sensor, struct device_attribute *attribute, char *buffer)
{
	access_sensor(sensor);
	return sysfs_emit(buffer, "47000\n");
}

/* Microjoules, at 25 W. */
static ssize_t energy1_input_show(struct device *sensor, struct device_attribute *attribute, char *buffer)
{
	access_sensor(sensor);
	return sysfs_emit(buffer, "%llu\n", ktime_get_ns() / NSEC_PER_USEC * 25);
}

static DEVICE_ATTR_RO(temp1_input);
static DEVICE_ATTR_RO(energy1_input);
static struct attribute *sensor_attrs[] = { &dev_attr_temp1_input.attr, &dev_attr_energy1_input.attr, NULL };
ATTRIBUTE_GROUPS(sensor);

static ssize_t idle_residency_ms_show(struct kobject *folder, struct kobj_attribute *attribute, char *buffer)
{
	u64 idle_ms;

	mutex_lock(&clients_lock);
	count_idle_time(ktime_get_ns());
	idle_ms = idle_ns / NSEC_PER_MSEC;
	mutex_unlock(&clients_lock);
	return sysfs_emit(buffer, "%llu\n", idle_ms);
}

static int add_idle_residency(struct kobject *parent)
{
	static const char *const names[] = { "tile0", "gt0", "gtidle" };
	static struct kobj_attribute residency = __ATTR_RO(idle_residency_ms);

	for (size_t i = 0; parent && i < ARRAY_SIZE(names); i++)
		parent = idle_folders[i] = kobject_create_and_add(names[i], parent);
	return parent ? sysfs_create_file(parent, &residency.attr) : -ENOMEM;
}

/* sysfs and uevents show these cached ids, while the configuration space keeps QEMU's. */
static void set_identity(struct pci_dev *pdev, u16 vendor, u16 device, u32 class)
{
	pdev->vendor = vendor;
	pdev->device = device;
	pdev->class = class << 8;
}

static int probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct drm_device *drm;
	int err;

	if (pdev->bus->number != 0 || PCI_SLOT(pdev->devfn) != SLOT)
		return -ENODEV;
	drm = drm_dev_alloc(&drm_driver, &pdev->dev);
	if (IS_ERR(drm))
		return PTR_ERR(drm);
	if (strcmp(driver, "i915") == 0 || strcmp(driver, "xe") == 0)
		set_identity(pdev, PCI_VENDOR_ID_INTEL, 0x56a5, PCI_CLASS_DISPLAY_VGA);
	err = drm_dev_register(drm, 0);
	if (err) {
		drm_dev_put(drm);
		return err;
	}
	pci_set_drvdata(pdev, drm);
	WARN_ON(counts_late && add_idle_residency(&pdev->dev.kobj));
	hwmon = hwmon_device_register_with_groups(&pdev->dev, driver, NULL, sensor_groups);

	pm_runtime_set_autosuspend_delay(&pdev->dev, autosuspend_ms);
	pm_runtime_use_autosuspend(&pdev->dev);
	pm_runtime_allow(&pdev->dev);
	release_device(&pdev->dev);
	return 0;
}

static void remove(struct pci_dev *pdev)
{
	struct drm_device *drm = pci_get_drvdata(pdev);

	pm_runtime_get_sync(&pdev->dev);
	pm_runtime_forbid(&pdev->dev);
	pm_runtime_dont_use_autosuspend(&pdev->dev);
	if (!IS_ERR(hwmon))
		hwmon_device_unregister(hwmon);
	for (size_t i = ARRAY_SIZE(idle_folders); i-- > 0;)
		kobject_put(xchg(&idle_folders[i], NULL));
	drm_dev_unplug(drm);
	drm_dev_put(drm);
	set_identity(pdev, PCI_VENDOR_ID_REDHAT, 5, PCI_CLASS_OTHERS);
}

static int change_power_state(struct device *device)
{
	return 0;
}

static const struct dev_pm_ops pm_ops = { .runtime_suspend = change_power_state,
	                                  .runtime_resume = change_power_state };
static const struct pci_device_id ids[] = { { PCI_DEVICE(PCI_VENDOR_ID_REDHAT, 5) }, {} };
static struct pci_driver pci_driver = {
	.id_table = ids, .probe = probe, .remove = remove, .driver.pm = &pm_ops
};

static int __init fake_gpu_init(void)
{
	pci_driver.name = drm_driver.name = driver;
	return pci_register_driver(&pci_driver);
}

static void __exit fake_gpu_exit(void)
{
	pci_unregister_driver(&pci_driver);
}

module_init(fake_gpu_init);
module_exit(fake_gpu_exit);
MODULE_DESCRIPTION("Test DRM driver that counts accesses");
MODULE_LICENSE("GPL");
