// SPDX-License-Identifier: GPL-2.0
/*
 * A DRM driver named i915, with the perf interface of Linux 6.12: the same checks, in the same order and with
 * the same errors as i915_perf.c. It has no GEM contexts, and only the full 256-byte report formats.
 */
#define DEFAULT_DEVICE 0x1912
#include "fake_oa_card.h"

#include <uapi/drm/i915_drm.h>

/* Linux 6.1's header lacks these. */
enum {
	PARAM_OA_TIMESTAMP_FREQUENCY = 57,
	FORMAT_A24U40 = 12
};
enum {
	PROP_ENGINE_CLASS = 9,
	PROP_ENGINE_INSTANCE,
	PROP_MAX
};

#define RENDER_TIMESTAMP 0x2358

static const struct oa_model models[] = {
	{ 0x0412, 750, 12500000, 12500000, 1, 2, 10, 7 },   /* Haswell GT2 */
	{ 0x1912, 900, 12000000, 12000000, 1, 3, 8, 7 },    /* Skylake GT2 */
	{ 0x8a52, 1100, 19200000, 19200000, 1, 8, 8, 7 },   /* Ice Lake */
	{ 0x9a49, 1200, 19200000, 19200000, 1, 6, 16, 7 },  /* Tiger Lake GT2 */
	{ 0x56a0, 1255, 19200000, 38400000, 1, 32, 16, 8 }, /* DG2-G10 */
	{},
};

static int max_sample_rate = 100000;

struct properties {
	u64 config_id, format, poll_period_ns;
	int exponent;
	bool sample, context, hold_preemption, has_sseu, has_class, has_instance;
	u8 class, instance;
	struct drm_i915_gem_context_param_sseu sseu;
};

static bool mux_allowed(int version, u32 address)
{
	static const struct addresses gen7[] = {
		{ 0x91b8, 0x91cc }, { 0x9800, 0x9888 }, { 0xe180, 0xe180 }, {}
	};
	static const struct addresses haswell[] = {
		{ 0x9e80, 0x9ea4 }, { 0x9ec0, 0x9ec0 }, { 0x25100, 0x2ff90 }, {}
	};
	static const struct addresses gen8[] = { { 0x0d00, 0x0d2c }, { 0x20cc, 0x20cc }, {} };
	static const struct addresses gen11[] = { { 0x91c8, 0x91dc }, {} };

	if (version >= 1200)
		return in_ranges(address, gen12_mux);
	return in_ranges(address, gen7) || in_ranges(address, version < 800 ? haswell : gen8) ||
	       (version == 1100 && in_ranges(address, gen11));
}

static bool boolean_allowed(int version, u32 address)
{
	static const struct addresses gen7[] = {
		{ 0x2710, 0x272c }, { 0x2740, 0x275c }, { 0x2770, 0x27ac }, {}
	};

	if (version < 1200)
		return in_ranges(address, gen7);
	return in_ranges(address, gen12_boolean) || (version >= 1255 && in_ranges(address, xehp_boolean));
}

static bool flex_allowed(int version, u32 address)
{
	return version >= 800 && is_flex_register(address);
}

static int add_config(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_i915_perf_oa_config *request = data;
	struct oa_programming programming = {};
	struct card *card = to_card(drm);

	if (unprivileged())
		return -EACCES;
	if ((!request->mux_regs_ptr || !request->n_mux_regs) &&
	    (!request->boolean_regs_ptr || !request->n_boolean_regs) &&
	    (!request->flex_regs_ptr || !request->n_flex_regs))
		return -EINVAL;
	return read_registers(card, &programming, request->mux_regs_ptr, request->n_mux_regs, mux_allowed)
	       ?: read_registers(card, &programming, request->boolean_regs_ptr, request->n_boolean_regs, boolean_allowed)
	       ?: read_registers(card, &programming, request->flex_regs_ptr, request->n_flex_regs, flex_allowed)
	       ?: LOCKED(card_add_config(card, request->uuid, &programming, 2));
}

static int remove_config(struct drm_device *drm, void *data, struct drm_file *file)
{
	return unprivileged() ? -EACCES : LOCKED(card_remove_config(to_card(drm), *(u64 *)data));
}

static int append_record(char __user *buffer, size_t size, size_t *offset, u32 type, const void *body,
                         size_t body_size)
{
	struct drm_i915_perf_record_header header = { .type = type, .size = sizeof(header) + body_size };

	if (size - *offset < header.size)
		return -ENOSPC;
	if (copy_to_user(buffer + *offset, &header, sizeof(header)) ||
	    (body_size && copy_to_user(buffer + *offset + sizeof(header), body, body_size)))
		return -EFAULT;
	*offset += header.size;
	return 0;
}

static int append_records(struct card *card, char __user *buffer, size_t size, size_t *offset)
{
	struct oa_unit *unit = &card->unit;
	u64 polled_ns = card_polled_ns(card);
	u32 report[OA_REPORT_BYTES_MAX / 4] __aligned(8);
	int error = 0;

	unit_check_buffer(unit);
	if (unit->overflowed) {
		error = append_record(buffer, size, offset, DRM_I915_PERF_RECORD_OA_BUFFER_LOST, NULL, 0);
		if (error)
			return error;
		unit_enable(unit);
	}
	/* It comes before the reports that were waiting, not where the loss is. */
	if (unit->report_lost) {
		error = append_record(buffer, size, offset, DRM_I915_PERF_RECORD_OA_REPORT_LOST, NULL, 0);
		if (error)
			return error;
		unit->report_lost = false;
	}
	while (!error && unit_has_report(unit, polled_ns)) {
		if (size - *offset < sizeof(struct drm_i915_perf_record_header) + 256)
			return -ENOSPC;
		if (!unit_take_report(unit, report))
			continue;
		if (unit->model->version >= 800 && unit->model->version < 1255 &&
		    !(report[0] & unit_context_valid_bit(unit)))
			report[2] = U32_MAX;
		error = append_record(buffer, size, offset, DRM_I915_PERF_RECORD_SAMPLE, report, 256);
	}
	return error;
}

static ssize_t stream_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct card *card = file->private_data;
	size_t offset = 0;
	int error;

	if (!card->unit.enabled)
		return -EIO;
	error = stream_wait(file) ?: LOCKED(append_records(card, buffer, size, &offset));
	return offset ?: error ?: -EAGAIN;
}

static long stream_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct card *card = file->private_data;

	if (command != I915_PERF_IOCTL_ENABLE && command != I915_PERF_IOCTL_DISABLE)
		return -EINVAL;
	mutex_lock(&lock);
	if (command == I915_PERF_IOCTL_DISABLE)
		card->unit.enabled = false;
	else if (!card->unit.enabled)
		unit_enable(&card->unit);
	mutex_unlock(&lock);
	return 0;
}

static const struct file_operations stream_operations = {
	.owner = THIS_MODULE,
	.read = stream_read,
	.poll = stream_poll,
	.unlocked_ioctl = stream_ioctl,
	.release = stream_release,
};

static u64 format_of(const struct oa_model *model)
{
	if (model->version >= 1255)
		return FORMAT_A24U40;
	return model->version >= 800 ? I915_OA_FORMAT_A32u40_A4u32_B8_C8 : I915_OA_FORMAT_A45_B8_C8;
}

static int set_property(const struct oa_model *model, struct properties *properties, u64 id, u64 value)
{
	switch (id) {
	case DRM_I915_PERF_PROP_CTX_HANDLE:
		properties->context = true;
		return 0;
	case DRM_I915_PERF_PROP_SAMPLE_OA:
		properties->sample |= value != 0;
		return 0;
	case DRM_I915_PERF_PROP_OA_METRICS_SET:
		properties->config_id = value;
		return value ? 0 : -EINVAL;
	case DRM_I915_PERF_PROP_OA_FORMAT:
		properties->format = value;
		return value == format_of(model) ? 0 : -EINVAL;
	case DRM_I915_PERF_PROP_OA_EXPONENT:
		if (value > OA_EXPONENT_MAX)
			return -EINVAL;
		properties->exponent = value;
		return (u64)model->oa_hz >> (value + 1) > max_sample_rate && !perfmon_capable() ? -EACCES : 0;
	case DRM_I915_PERF_PROP_HOLD_PREEMPTION:
		properties->hold_preemption = value;
		return 0;
	case DRM_I915_PERF_PROP_GLOBAL_SSEU:
		if (model->version >= 1255)
			return -ENODEV;
		properties->has_sseu = true;
		return copy_from_user(&properties->sseu, u64_to_user_ptr(value), sizeof(properties->sseu))
		               ? -EFAULT
		               : 0;
	case DRM_I915_PERF_PROP_POLL_OA_PERIOD:
		properties->poll_period_ns = value;
		return value < 100000 ? -EINVAL : 0;
	case PROP_ENGINE_CLASS:
		properties->class = value;
		properties->has_class = true;
		return 0;
	case PROP_ENGINE_INSTANCE:
		properties->instance = value;
		properties->has_instance = true;
		return 0;
	}
	return -EINVAL;
}

/* Returns the subslices that stay powered: get_default_sseu_config() and i915_gem_user_to_context_sseu(). */
static int powered_subslices(const struct oa_model *model, const struct properties *properties)
{
	const struct drm_i915_gem_context_param_sseu *sseu = &properties->sseu;
	int count = hweight64(sseu->subslice_mask);

	if (!properties->has_sseu)
		return model->version == 1100 ? model->subslices / 2 : model->subslices;
	if (sseu->engine.engine_class != I915_ENGINE_CLASS_RENDER || sseu->engine.engine_instance != 0 ||
	    sseu->slice_mask != 1 || !count || sseu->subslice_mask >> model->subslices ||
	    !sseu->min_eus_per_subslice || sseu->max_eus_per_subslice < sseu->min_eus_per_subslice ||
	    sseu->max_eus_per_subslice > model->eus)
		return -EINVAL;
	if (model->version == 1100 && ((count != model->subslices && count != model->subslices / 2) ||
	                               sseu->min_eus_per_subslice != model->eus))
		return -EINVAL;
	return count;
}

static int open_checked(struct card *card, u32 flags, const struct properties *properties)
{
	const struct oa_model *model = card->unit.model;
	int subslices = powered_subslices(model, properties);

	if (properties->has_class != properties->has_instance || properties->class || properties->instance)
		return -EINVAL;
	if (subslices < 0)
		return subslices;
	if (properties->context)
		return -ENOENT;
	if (properties->hold_preemption)
		return -EINVAL;
	if (unprivileged())
		return -EACCES;
	if (!card->metrics || !properties->sample)
		return -EINVAL;
	if (card->streaming)
		return -EBUSY;
	if (!properties->format)
		return -EINVAL;

	card->poll_period_ns = properties->poll_period_ns;
	return card_open_stream(card, "[i915_perf]", &stream_operations,
	                        (flags & I915_PERF_FLAG_FD_CLOEXEC ? O_CLOEXEC : 0) |
	                                (flags & I915_PERF_FLAG_FD_NONBLOCK ? O_NONBLOCK : 0),
	                        properties->config_id, properties->exponent,
	                        model->slices * subslices * model->eus, !(flags & I915_PERF_FLAG_DISABLED));
}

static int perf_open(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct properties properties = { .exponent = -1, .poll_period_ns = 5 * NSEC_PER_MSEC };
	struct drm_i915_perf_open_param *request = data;
	u64 __user *pairs = u64_to_user_ptr(request->properties_ptr);
	struct card *card = to_card(drm);
	u64 id, value;
	int i, error;

	if (request->flags &
	    ~(I915_PERF_FLAG_FD_CLOEXEC | I915_PERF_FLAG_FD_NONBLOCK | I915_PERF_FLAG_DISABLED))
		return -EINVAL;
	if (!request->num_properties || request->num_properties >= PROP_MAX)
		return -EINVAL;
	for (i = 0; i < request->num_properties; i++) {
		if (get_user(id, pairs + 2 * i) || get_user(value, pairs + 2 * i + 1))
			return -EFAULT;
		error = set_property(card->unit.model, &properties, id, value);
		if (error)
			return error;
	}
	return wait_for_gpu(card, LOCKED(open_checked(card, request->flags, &properties)));
}

static int get_parameter(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct oa_model *model = to_card(drm)->unit.model;
	drm_i915_getparam_t *request = data;

	switch (request->param) {
	case I915_PARAM_CHIPSET_ID:
		return put_user((int)model->device_id, request->value);
	case I915_PARAM_REVISION:
		return put_user(6, request->value);
	case I915_PARAM_PERF_REVISION:
		return put_user(7, request->value);
	case I915_PARAM_CS_TIMESTAMP_FREQUENCY:
		return put_user((int)model->streamer_hz, request->value);
	case PARAM_OA_TIMESTAMP_FREQUENCY:
		/* Like Linux 6.1 on the chips that that supports, so that both ways are taken. */
		return model->version < 1200 ? -EINVAL : put_user((int)model->oa_hz, request->value);
	}
	return -EINVAL;
}

static int get_context_parameter(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct oa_model *model = to_card(drm)->unit.model;
	struct drm_i915_gem_context_param *request = data;
	struct drm_i915_gem_context_param_sseu sseu;
	u32 size = request->size;

	if (request->ctx_id != 0)
		return -ENOENT;
	if (request->param != I915_CONTEXT_PARAM_SSEU || (size && size < sizeof(sseu)))
		return -EINVAL;
	request->size = sizeof(sseu);
	if (!size)
		return 0;
	if (copy_from_user(&sseu, u64_to_user_ptr(request->value), sizeof(sseu)))
		return -EFAULT;
	if (sseu.rsvd || sseu.flags || sseu.engine.engine_class || sseu.engine.engine_instance)
		return -EINVAL;
	sseu.slice_mask = 1;
	sseu.subslice_mask = BIT_ULL(model->subslices) - 1;
	sseu.min_eus_per_subslice = sseu.max_eus_per_subslice = model->eus;
	return copy_to_user(u64_to_user_ptr(request->value), &sseu, sizeof(sseu)) ? -EFAULT : 0;
}

static int read_register(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_i915_reg_read *request = data;

	if ((request->offset & ~(u64)I915_REG_READ_8B_WA) != RENDER_TIMESTAMP)
		return -EINVAL;
	request->val = unit_streamer_ticks(&to_card(drm)->unit, ktime_get_ns()) & GENMASK_ULL(35, 0);
	return 0;
}

static int query_topology(const struct oa_model *model, const struct drm_i915_query_item *item)
{
	int subslice_stride = DIV_ROUND_UP(model->subslices, 8), eu_stride = DIV_ROUND_UP(model->eus, 8), i;
	struct drm_i915_query_topology_info head = {
		.max_slices = 1,
		.max_subslices = model->subslices,
		.max_eus_per_subslice = model->eus,
		.subslice_offset = 1,
		.subslice_stride = subslice_stride,
		.eu_offset = 1 + subslice_stride,
		.eu_stride = eu_stride,
	};
	int size = head.eu_offset + model->subslices * eu_stride;
	u8 __user *target = u64_to_user_ptr(item->data_ptr);
	u8 masks[80] = { 1 };

	if (item->flags || (item->length && item->length < (int)sizeof(head) + size))
		return -EINVAL;
	if (!item->length)
		return sizeof(head) + size;
	for (i = 0; i < model->subslices; i++)
		masks[1 + i / 8] |= BIT(i % 8);
	for (i = 0; i < model->subslices * model->eus; i++)
		masks[head.eu_offset + i / model->eus * eu_stride + i % model->eus / 8] |=
			BIT(i % model->eus % 8);
	if (copy_to_user(target, &head, sizeof(head)) || copy_to_user(target + sizeof(head), masks, size))
		return -EFAULT;
	return sizeof(head) + size;
}

static int query(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_i915_query *request = data;
	struct drm_i915_query_item item, __user *items = u64_to_user_ptr(request->items_ptr);
	int i, length;

	if (request->flags)
		return -EINVAL;
	for (i = 0; i < request->num_items; i++) {
		if (copy_from_user(&item, items + i, sizeof(item)))
			return -EFAULT;
		if (item.query_id == 0)
			return -EINVAL;
		length = item.query_id == DRM_I915_QUERY_TOPOLOGY_INFO
		                 ? query_topology(to_card(drm)->unit.model, &item)
		                 : -EINVAL;
		if (put_user(length, &items[i].length))
			return -EFAULT;
	}
	return 0;
}

static const struct drm_ioctl_desc ioctls[] = {
	DRM_IOCTL_DEF_DRV(I915_GETPARAM, get_parameter, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(I915_REG_READ, read_register, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(I915_GEM_CONTEXT_GETPARAM, get_context_parameter, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(I915_PERF_OPEN, perf_open, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(I915_PERF_ADD_CONFIG, add_config, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(I915_PERF_REMOVE_CONFIG, remove_config, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(I915_QUERY, query, DRM_RENDER_ALLOW),
};

static const struct drm_driver driver = {
	.driver_features = DRIVER_RENDER,
	.fops = &card_operations,
	.ioctls = ioctls,
	.num_ioctls = ARRAY_SIZE(ioctls),
	.name = "i915",
	.desc = "Test stand-in",
	.date = "0",
	.major = 1,
	.minor = 6,
};

static ssize_t gt_min_freq_mhz_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "300\n");
}

static ssize_t gt_max_freq_mhz_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%u\n", mhz);
}

static DEVICE_ATTR_RO(gt_min_freq_mhz);
static DEVICE_ATTR_RO(gt_max_freq_mhz);

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	int error = card_probe(pci, &driver, models);
	struct device *node;

	if (error)
		return error;
	node = ((struct card *)pci_get_drvdata(pci))->drm.primary->kdev;
	WARN_ON(device_create_file(node, &dev_attr_gt_min_freq_mhz) ||
	        device_create_file(node, &dev_attr_gt_max_freq_mhz));
	return 0;
}

/* Where this fails, wait_for_suspend() in intel_gt_pm.c waits for ever for the stream's wakeref. */
static int prepare_sleep(struct device *device)
{
	struct card *card = dev_get_drvdata(device);

	return card->streaming ? -EBUSY : 0;
}

static struct pci_driver pci_driver = {
	.name = "i915",
	.id_table = testdev_ids,
	.probe = probe,
	.remove = card_remove,
	.driver.pm = &(const struct dev_pm_ops){ .prepare = prepare_sleep },
};

static struct ctl_table sysctls[] = {
	PARANOID_SYSCTL("perf_stream_paranoid"),
	{ .procname = "oa_max_sample_rate",
	  .data = &max_sample_rate,
	  .maxlen = sizeof(int),
	  .mode = 0644,
	  .proc_handler = proc_dointvec_minmax,
	  .extra1 = SYSCTL_ZERO },
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
	{},
#endif
};
static struct ctl_table_header *sysctl_header;

static int __init fake_init(void)
{
	int error;

	sysctl_header = register_sysctl("dev/i915", sysctls);
	if (!sysctl_header)
		return -ENOMEM;
	error = pci_register_driver(&pci_driver);
	if (error)
		unregister_sysctl_table(sysctl_header);
	return error;
}

static void __exit fake_exit(void)
{
	pci_unregister_driver(&pci_driver);
	unregister_sysctl_table(sysctl_header);
}

module_init(fake_init);
module_exit(fake_exit);
MODULE_DESCRIPTION("Test stand-in for i915's perf interface");
MODULE_LICENSE("GPL");
