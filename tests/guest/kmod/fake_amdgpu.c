// SPDX-License-Identifier: GPL-2.0
/*
 * A DRM driver named amdgpu for the pci-testdev at 0000:00:05.0, with one ring under the kernel's real
 * drm_sched. A client submits a job by writing its length in milliseconds to its descriptor. The ring takes
 * two jobs at once and runs them in turn. The driver also has amdgpu's status registers, and can hang.
 */
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_ioctl.h>
#include <drm/gpu_scheduler.h>
#include <linux/delay.h>
#include <linux/devcoredump.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/seq_file.h>
#include <linux/vmalloc.h>
#include <uapi/drm/amdgpu_drm.h>

#define SLOT 5

static unsigned int busy_percent, register_reads;
module_param(busy_percent, uint, 0644);
module_param(register_reads, uint, 0444);

struct job {
	struct drm_sched_job base;
	struct work_struct work;
	struct dma_fence *fence;
	unsigned int length_ms;
};

static struct drm_device *card;
static struct drm_gpu_scheduler scheduler;
static struct workqueue_struct *ring;
static DEFINE_SPINLOCK(fence_lock);

static const char *fence_name(struct dma_fence *fence)
{
	return "fake";
}

static const struct dma_fence_ops fence_ops = { .get_driver_name = fence_name,
	                                        .get_timeline_name = fence_name };

static void execute(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, work);
	struct dma_fence *fence = job->fence;

	if (job->length_ms)
		msleep(job->length_ms);
	dma_fence_signal(fence);
	dma_fence_put(fence);
}

static struct dma_fence *run_job(struct drm_sched_job *base)
{
	struct job *job = container_of(base, struct job, base);
	struct dma_fence *fence = dma_fence_get(job->fence);

	queue_work(ring, &job->work);
	return fence;
}

static void free_job(struct drm_sched_job *base)
{
	drm_sched_job_cleanup(base);
	kfree(container_of(base, struct job, base));
}

static const struct drm_sched_backend_ops scheduler_ops = { .run_job = run_job, .free_job = free_job };

static int client_open(struct drm_device *drm, struct drm_file *file)
{
	static struct drm_gpu_scheduler *list = &scheduler;

	file->driver_priv = kzalloc(sizeof(struct drm_sched_entity), GFP_KERNEL);
	if (!file->driver_priv)
		return -ENOMEM;
	return drm_sched_entity_init(file->driver_priv, DRM_SCHED_PRIORITY_NORMAL, &list, 1, NULL);
}

static void client_close(struct drm_device *drm, struct drm_file *file)
{
	drm_sched_entity_destroy(file->driver_priv);
	kfree(file->driver_priv);
}

static ssize_t client_write(struct file *filp, const char __user *text, size_t size, loff_t *position)
{
	struct drm_file *file = filp->private_data;
	struct job *job = kzalloc(sizeof(*job), GFP_KERNEL | __GFP_NOFAIL);
	int err = kstrtouint_from_user(text, size, 10, &job->length_ms)
	                  ?: drm_sched_job_init(&job->base, file->driver_priv, 1, NULL, file->client_id);

	if (err) {
		kfree(job);
		return err;
	}
	job->fence = kzalloc(sizeof(*job->fence), GFP_KERNEL | __GFP_NOFAIL);
	dma_fence_init(job->fence, &fence_ops, &fence_lock, dma_fence_context_alloc(1), 1);
	INIT_WORK(&job->work, execute);
	drm_sched_job_arm(&job->base);
	drm_sched_entity_push_job(&job->base);
	return size;
}

static void client_show(struct seq_file *m, struct file *filp)
{
	struct drm_file *file = filp->private_data;

	seq_printf(m,
	           "drm-driver:\tamdgpu\ndrm-client-id:\t%llu\ndrm-pdev:\t%s\ndrm-memory-vram:\t1024 KiB\n",
	           file->client_id, dev_name(card->dev));
}

/* The core and its shaders are always busy, and the texture block at every other look. */
static int read_register(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct drm_amdgpu_info *info = data;

	if (info->query != AMDGPU_INFO_READ_MMR_REG || info->read_mmr_reg.count != 1 ||
	    info->read_mmr_reg.instance != 0xffffffff)
		return -EINVAL;
	if (info->read_mmr_reg.dword_offset != 0x2004)
		return -EFAULT;
	return put_user(BIT(31) | BIT(22) | (++register_reads % 2) << 14,
	                (u32 __user *)u64_to_user_ptr(info->return_pointer));
}

static const struct drm_ioctl_desc ioctls[] = { DRM_IOCTL_DEF_DRV(AMDGPU_INFO, read_register,
	                                                          DRM_RENDER_ALLOW) };

static const struct file_operations fops = {
	.owner = THIS_MODULE,
	.open = drm_open,
	.release = drm_release,
	.unlocked_ioctl = drm_ioctl,
	.write = client_write,
	.show_fdinfo = client_show,
	.fop_flags = FOP_UNSIGNED_OFFSET,
};

static const struct drm_driver drm_driver = {
	.driver_features = DRIVER_RENDER,
	.open = client_open,
	.postclose = client_close,
	.fops = &fops,
	.ioctls = ioctls,
	.num_ioctls = ARRAY_SIZE(ioctls),
	.name = "amdgpu",
	.desc = "Test stand-in",
	.date = "0",
};

static ssize_t gpu_busy_percent_show(struct device *device, struct device_attribute *attribute, char *buffer)
{
	return sysfs_emit(buffer, "%u\n", busy_percent);
}

/* A dump as in Linux 6.12, and the event of drm_dev_wedged_event() as from 6.15. */
static ssize_t hang_store(struct device *device, struct device_attribute *attribute, const char *text,
                          size_t size)
{
	dev_coredumpv(device, vzalloc(1), 1, GFP_KERNEL);
	kobject_uevent_env(&card->primary->kdev->kobj, KOBJ_CHANGE, (char *[]){ "WEDGED=rebind", NULL });
	return size;
}

static DEVICE_ATTR_RO(gpu_busy_percent);
static DEVICE_ATTR_WO(hang);
static struct attribute *card_attrs[] = { &dev_attr_gpu_busy_percent.attr, &dev_attr_hang.attr, NULL };
ATTRIBUTE_GROUPS(card);

static int probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	const struct drm_sched_init_args args = { .ops = &scheduler_ops,
		                                  .num_rqs = DRM_SCHED_PRIORITY_COUNT,
		                                  .credit_limit = 2,
		                                  .timeout = MAX_SCHEDULE_TIMEOUT,
		                                  .name = "gfx_0.0.0",
		                                  .dev = &pdev->dev };

	if (pdev->bus->number != 0 || PCI_SLOT(pdev->devfn) != SLOT)
		return -ENODEV;
	card = drm_dev_alloc(&drm_driver, &pdev->dev);
	if (IS_ERR(card))
		return PTR_ERR(card);
	ring = alloc_ordered_workqueue("fake_ring", 0);
	WARN_ON(!ring || drm_sched_init(&scheduler, &args) || drm_dev_register(card, 0));
	return 0;
}

static void remove(struct pci_dev *pdev)
{
	dev_coredump_put(&pdev->dev);
	drm_dev_unplug(card);
	destroy_workqueue(ring);
	drm_sched_fini(&scheduler);
	drm_dev_put(card);
}

static const struct pci_device_id ids[] = { { PCI_DEVICE(PCI_VENDOR_ID_REDHAT, 5) }, {} };
static struct pci_driver pci_driver = {
	.name = "amdgpu", .id_table = ids, .probe = probe, .remove = remove, .dev_groups = card_groups
};

module_pci_driver(pci_driver);
MODULE_DESCRIPTION("Test DRM driver with the real GPU scheduler");
MODULE_LICENSE("GPL");
