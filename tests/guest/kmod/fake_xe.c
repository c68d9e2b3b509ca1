// SPDX-License-Identifier: GPL-2.0
/*
 * A DRM driver named xe, with the observation interface of Linux 6.12: the same checks, in the same order and
 * with the same errors as xe_oa.c and xe_query.c. It has no execution queues, and one report format a chip.
 */
#define DEFAULT_DEVICE 0x64a0
#include "fake_oa_card.h"

#include <drm/drm_print.h>
#include <linux/bitfield.h>
#include <uapi/drm/xe_drm.h>

#define EXTENSIONS_MAX 16
#define ANSWER_BYTES 1024
#define REVISION 4

static const struct oa_model models[] = {
	{ 0x56a0, 1255, 19200000, 38400000, 1, 32, 16, 8 }, /* DG2-G10 */
	{ 0x0bd5, 1260, 12500000, 25000000, 1, 64, 8, 8 },  /* Ponte Vecchio */
	{ 0x64a0, 2000, 19200000, 19200000, 1, 8, 8, 8 },   /* Lunar Lake */
	{ 0xb080, 3000, 19200000, 19200000, 1, 12, 8, 10 }, /* Panther Lake */
	{},
};

/* The main GT, whose unit is 0, and the media GT, whose unit is 1. */
static const struct drm_xe_engine_class_instance engines[] = {
	{ DRM_XE_ENGINE_CLASS_RENDER },
	{ DRM_XE_ENGINE_CLASS_COMPUTE },
	{ DRM_XE_ENGINE_CLASS_COPY },
	{ DRM_XE_ENGINE_CLASS_VIDEO_DECODE, .gt_id = 1 },
};

struct properties {
	u64 unit, config_id, queue;
	int exponent;
	bool sample, format, disabled, no_preempt;
};

static bool register_allowed(int version, u32 address)
{
	static const struct addresses xe2_mux[] = {
		{ 0x5194, 0x5194 }, { 0x8704, 0x8704 }, { 0xb1bc, 0xb1bc },   { 0xd0e0, 0xd0f4 },
		{ 0xe18c, 0xe18c }, { 0xe590, 0xe590 }, { 0x13000, 0x137fc }, {},
	};

	return is_flex_register(address) || in_ranges(address, gen12_boolean) ||
	       in_ranges(address, xehp_boolean) || in_ranges(address, version >= 2000 ? xe2_mux : gen12_mux);
}

static int add_config(struct card *card, u64 pointer)
{
	struct oa_programming programming = {};
	struct drm_xe_oa_config request;

	if (unprivileged())
		return -EACCES;
	if (copy_from_user(&request, u64_to_user_ptr(pointer), sizeof(request)))
		return -EFAULT;
	if (request.extensions || !request.regs_ptr || !request.n_regs)
		return -EINVAL;
	return read_registers(card, &programming, request.regs_ptr, request.n_regs, register_allowed)
	               ?: card_add_config(card, request.uuid, &programming, 1);
}

static int remove_config(struct card *card, u64 pointer)
{
	u64 id;

	if (unprivileged())
		return -EACCES;
	return get_user(id, (u64 __user *)u64_to_user_ptr(pointer)) ?: card_remove_config(card, id);
}

static int append_reports(struct card *card, char __user *buffer, size_t size, size_t *offset)
{
	struct oa_unit *unit = &card->unit;
	size_t report_size = unit_report_size(unit);
	u64 report[OA_REPORT_BYTES_MAX / 8], now_ns = ktime_get_ns();

	/* Reading clears the status but mends nothing: after an overflow the buffer is of no use until a
	 * restart. */
	unit_check_buffer(unit);
	card->status = (unit->report_lost ? DRM_XE_OASTATUS_REPORT_LOST : 0) |
	               (unit->overflowed ? DRM_XE_OASTATUS_BUFFER_OVERFLOW : 0);
	unit->report_lost = false;
	if (card->status)
		return -EIO;

	while (unit_has_report(unit, now_ns)) {
		if (size - *offset < report_size)
			return -ENOSPC;
		if (!unit_take_report(unit, report))
			continue;
		if (copy_to_user(buffer + *offset, report, report_size))
			return -EFAULT;
		*offset += report_size;
	}
	return 0;
}

static ssize_t stream_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	size_t offset = 0;
	int error = stream_wait(file) ?: LOCKED(append_reports(file->private_data, buffer, size, &offset));

	return offset ?: error ?: -EAGAIN;
}

static long control_stream(struct card *card, unsigned int command, unsigned long argument)
{
	struct drm_xe_oa_stream_status status = { .oa_status = card->status };

	switch (command) {
	case DRM_XE_OBSERVATION_IOCTL_ENABLE:
		if (!card->unit.enabled)
			unit_enable(&card->unit);
		return 0;
	case DRM_XE_OBSERVATION_IOCTL_DISABLE:
		card->unit.enabled = false;
		return 0;
	case DRM_XE_OBSERVATION_IOCTL_STATUS:
		return copy_to_user((void __user *)argument, &status, sizeof(status)) ? -EFAULT : 0;
	}
	return -EINVAL;
}

static long stream_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	return LOCKED(control_stream(file->private_data, command, argument));
}

static const struct file_operations stream_operations = {
	.owner = THIS_MODULE,
	.read = stream_read,
	.poll = stream_poll,
	.unlocked_ioctl = stream_ioctl,
	.release = stream_release,
};

/* The rows of oa_formats[] for PEC64u64 and A24u40_A14u32_B8_C8. */
static bool is_format(const struct oa_model *model, u64 value)
{
	bool pec = model->version >= 2000;

	return FIELD_GET(DRM_XE_OA_FORMAT_MASK_FMT_TYPE, value) ==
	               (pec ? DRM_XE_OA_FMT_TYPE_PEC : DRM_XE_OA_FMT_TYPE_OAG) &&
	       FIELD_GET(DRM_XE_OA_FORMAT_MASK_COUNTER_SEL, value) == (pec ? 1 : 5) &&
	       FIELD_GET(DRM_XE_OA_FORMAT_MASK_COUNTER_SIZE, value) == pec &&
	       FIELD_GET(DRM_XE_OA_FORMAT_MASK_BC_REPORT, value) == 0;
}

static int set_property(const struct oa_model *model, struct properties *properties, u32 id, u64 value)
{
	switch (id) {
	case DRM_XE_OA_PROPERTY_OA_UNIT_ID:
		properties->unit = value;
		return value < 2 ? 0 : -EINVAL;
	case DRM_XE_OA_PROPERTY_SAMPLE_OA:
		properties->sample = value;
		return 0;
	case DRM_XE_OA_PROPERTY_OA_METRIC_SET:
		properties->config_id = value;
		return 0;
	case DRM_XE_OA_PROPERTY_OA_FORMAT:
		properties->format = true;
		return is_format(model, value) ? 0 : -EINVAL;
	case DRM_XE_OA_PROPERTY_OA_PERIOD_EXPONENT:
		properties->exponent = value;
		return value > OA_EXPONENT_MAX ? -EINVAL : 0;
	case DRM_XE_OA_PROPERTY_OA_DISABLED:
		properties->disabled = value;
		return 0;
	case DRM_XE_OA_PROPERTY_EXEC_QUEUE_ID:
		properties->queue = value;
		return 0;
	case DRM_XE_OA_PROPERTY_OA_ENGINE_INSTANCE:
		return 0;
	case DRM_XE_OA_PROPERTY_NO_PREEMPT:
		properties->no_preempt = value;
		return 0;
	}
	return -EINVAL;
}

static int read_properties(const struct oa_model *model, struct properties *properties, u64 pointer)
{
	struct drm_xe_ext_set_property extension;
	int count = 0, error;

	do {
		if (count++ == EXTENSIONS_MAX)
			return -E2BIG;
		if (copy_from_user(&extension, u64_to_user_ptr(pointer), sizeof(extension)))
			return -EFAULT;
		if (extension.base.pad || extension.base.name != DRM_XE_OA_EXTENSION_SET_PROPERTY ||
		    extension.pad)
			return -EINVAL;
		error = set_property(model, properties, extension.property, extension.value);
		pointer = extension.base.next_extension;
	} while (!error && pointer);
	return error;
}

static int open_stream(struct card *card, u64 pointer)
{
	const struct oa_model *model = card->unit.model;
	struct properties properties = { .exponent = -1 };
	int error = read_properties(model, &properties, pointer);

	if (error)
		return error;
	if (properties.queue)
		return -ENOENT;
	if (properties.no_preempt)
		return -EINVAL;
	if (unprivileged())
		return -EACCES;
	/* The media unit has formats of its own. */
	if (!properties.sample || !properties.format || properties.unit != 0)
		return -EINVAL;
	if (card->streaming)
		return -EBUSY;

	card->poll_period_ns = 5 * NSEC_PER_MSEC;
	return card_open_stream(card, "[xe_oa]", &stream_operations, 0, properties.config_id,
	                        properties.exponent, model->subslices * model->eus, !properties.disabled);
}

static int observe(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_xe_observation_param *request = data;

	if (request->extensions || request->observation_type != DRM_XE_OBSERVATION_TYPE_OA)
		return -EINVAL;
	switch (request->observation_op) {
	case DRM_XE_OBSERVATION_OP_STREAM_OPEN:
		return wait_for_gpu(to_card(drm), LOCKED(open_stream(to_card(drm), request->param)));
	case DRM_XE_OBSERVATION_OP_ADD_CONFIG:
		return LOCKED(add_config(to_card(drm), request->param));
	case DRM_XE_OBSERVATION_OP_REMOVE_CONFIG:
		return LOCKED(remove_config(to_card(drm), request->param));
	}
	return -EINVAL;
}

static size_t answer_config(const struct oa_model *model, struct drm_xe_query_config *config)
{
	config->num_params = DRM_XE_QUERY_CONFIG_MAX_EXEC_QUEUE_PRIORITY + 1;
	config->info[DRM_XE_QUERY_CONFIG_REV_AND_DEVICE_ID] = model->device_id | REVISION << 16;
	return struct_size(config, info, config->num_params);
}

static size_t answer_engines(struct drm_xe_query_engines *list)
{
	for (; list->num_engines < ARRAY_SIZE(engines); list->num_engines++)
		list->engines[list->num_engines].instance = engines[list->num_engines];
	return struct_size(list, engines, list->num_engines);
}

static size_t answer_gts(const struct oa_model *model, struct drm_xe_query_gt_list *list)
{
	for (; list->num_gt < 2; list->num_gt++)
		list->gt_list[list->num_gt] = (struct drm_xe_gt){
			.type = list->num_gt ? DRM_XE_QUERY_GT_TYPE_MEDIA : DRM_XE_QUERY_GT_TYPE_MAIN,
			.gt_id = list->num_gt,
			.reference_clock = model->streamer_hz,
		};
	return struct_size(list, gt_list, list->num_gt);
}

static void *put_mask(void *at, u16 gt, u16 type, u32 size, int bits)
{
	struct drm_xe_query_topology_mask *entry = at;

	entry->gt_id = gt;
	entry->type = type;
	entry->num_bytes = size;
	while (bits-- > 0)
		entry->mask[bits / 8] |= BIT(bits % 8);
	return entry->mask + size;
}

static size_t answer_topology(const struct oa_model *model, void *answer)
{
	u16 eu_type = model->version >= 2000 ? DRM_XE_TOPO_SIMD16_EU_PER_DSS : DRM_XE_TOPO_EU_PER_DSS;
	void *at = answer;
	int gt;

	/* The media GT has the same entries, empty. */
	for (gt = 0; gt < 2; gt++) {
		at = put_mask(at, gt, DRM_XE_TOPO_DSS_GEOMETRY, 16, gt ? 0 : model->subslices);
		at = put_mask(at, gt, DRM_XE_TOPO_DSS_COMPUTE, 16, gt ? 0 : model->subslices);
		at = put_mask(at, gt, DRM_XE_TOPO_L3_BANK, 8, gt ? 0 : 8);
		at = put_mask(at, gt, eu_type, 8, gt ? 0 : model->eus);
	}
	return at - answer;
}

static size_t answer_units(const struct oa_model *model, struct drm_xe_query_oa_units *list)
{
	struct drm_xe_oa_unit *unit = (void *)list->oa_units;
	int i;

	for (; list->num_oa_units < 2; list->num_oa_units++) {
		unit->oa_unit_id = list->num_oa_units;
		unit->oa_unit_type = unit->oa_unit_id ? DRM_XE_OA_UNIT_TYPE_OAM : DRM_XE_OA_UNIT_TYPE_OAG;
		unit->capabilities = DRM_XE_OA_CAPS_BASE;
		unit->oa_timestamp_freq = model->oa_hz;
		for (i = 0; i < ARRAY_SIZE(engines); i++)
			if (engines[i].gt_id == unit->oa_unit_id &&
			    engines[i].engine_class != DRM_XE_ENGINE_CLASS_COPY)
				unit->eci[unit->num_engines++] = engines[i];
		unit = (void *)&unit->eci[unit->num_engines];
	}
	return (void *)unit - (void *)list;
}

static ssize_t answer_cycles(struct card *card, const struct drm_xe_device_query *request,
                             struct drm_xe_query_engine_cycles *cycles)
{
	if (request->size != sizeof(*cycles))
		return sizeof(*cycles);
	if (copy_from_user(cycles, u64_to_user_ptr(request->data), sizeof(*cycles)))
		return -EFAULT;
	if (cycles->clockid != CLOCK_MONOTONIC || memcmp(&cycles->eci, &engines[0], sizeof(engines[0])))
		return -EINVAL;
	cycles->width = card->unit.model->version >= 2000 ? 64 : 36;
	cycles->cpu_timestamp = ktime_get_ns();
	cycles->cpu_delta = 0;
	cycles->engine_cycles = unit_streamer_ticks(&card->unit, cycles->cpu_timestamp);
	return sizeof(*cycles);
}

static ssize_t answer(struct card *card, const struct drm_xe_device_query *request, void *buffer)
{
	switch (request->query) {
	case DRM_XE_DEVICE_QUERY_ENGINES:
		return answer_engines(buffer);
	case DRM_XE_DEVICE_QUERY_CONFIG:
		return answer_config(card->unit.model, buffer);
	case DRM_XE_DEVICE_QUERY_GT_LIST:
		return answer_gts(card->unit.model, buffer);
	case DRM_XE_DEVICE_QUERY_GT_TOPOLOGY:
		return answer_topology(card->unit.model, buffer);
	case DRM_XE_DEVICE_QUERY_ENGINE_CYCLES:
		return answer_cycles(card, request, buffer);
	case DRM_XE_DEVICE_QUERY_OA_UNITS:
		return answer_units(card->unit.model, buffer);
	}
	return -EINVAL;
}

static int query(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_xe_device_query *request = data;
	ssize_t size;
	void *buffer;

	if (request->extensions || request->reserved[0] || request->reserved[1])
		return -EINVAL;
	buffer = kzalloc(ANSWER_BYTES, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	size = answer(to_card(drm), request, buffer);
	if (size > 0 && request->size == 0)
		request->size = size;
	else if (size > 0 && request->size != size)
		size = -EINVAL;
	else if (size > 0 && copy_to_user(u64_to_user_ptr(request->data), buffer, size))
		size = -EFAULT;
	kfree(buffer);
	return size < 0 ? size : 0;
}

static const struct drm_ioctl_desc ioctls[] = {
	DRM_IOCTL_DEF_DRV(XE_DEVICE_QUERY, query, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(XE_OBSERVATION, observe, DRM_RENDER_ALLOW),
};

/* A job that is never switched out: its cycles do not show in fdinfo, but it keeps the GT from idling. */
static bool long_job;
module_param(long_job, bool, 0644);

static void show_fdinfo(struct drm_printer *printer, struct drm_file *file)
{
	drm_printf(printer, "drm-cycles-ccs:\t1000\ndrm-total-cycles-ccs:\t%llu\n",
	           unit_streamer_ticks(&to_card(file->minor->dev)->unit, ktime_get_ns()));
}

/* An open stream holds forcewake, so it stops the residency too. */
static ssize_t show_idle_residency(struct kobject *gt, struct kobj_attribute *attribute, char *text)
{
	struct card *card = dev_get_drvdata(kobj_to_dev(gt->parent->parent));
	u64 now_ns = ktime_get_ns();

	if (!long_job && !card->streaming)
		card->idle_ns += now_ns - card->idle_read_ns;
	card->idle_read_ns = now_ns;
	return sysfs_emit(text, "%llu\n", div_u64(card->idle_ns, NSEC_PER_MSEC));
}

static struct kobj_attribute idle_residency = __ATTR(idle_residency_ms, 0444, show_idle_residency, NULL);
static const struct attribute_group gtidle = {
	.name = "gtidle",
	.attrs = (struct attribute *[]){ &idle_residency.attr, NULL },
};

static const struct drm_driver driver = {
	.show_fdinfo = show_fdinfo,
	.driver_features = DRIVER_RENDER,
	.fops = &card_operations,
	.ioctls = ioctls,
	.num_ioctls = ARRAY_SIZE(ioctls),
	.name = "xe",
	.desc = "Test stand-in",
	.date = "0",
	.major = 1,
	.minor = 1,
};

static void put_folder(void *folder)
{
	kobject_put(folder);
}

static struct kobject *add_folder(struct pci_dev *pci, struct kobject *parent, const char *name)
{
	struct kobject *folder = parent ? kobject_create_and_add(name, parent) : NULL;

	return folder && devm_add_action_or_reset(&pci->dev, put_folder, folder) == 0 ? folder : NULL;
}

static int probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	int error = card_probe(pci, &driver, models);
	struct kobject *gt;

	if (error)
		return error;
	gt = add_folder(pci, add_folder(pci, &pci->dev.kobj, "tile0"), "gt0");
	WARN_ON(!gt || sysfs_create_group(gt, &gtidle));
	return 0;
}

static struct pci_driver pci_driver = {
	.name = "xe", .id_table = testdev_ids, .probe = probe, .remove = card_remove
};
static struct ctl_table sysctls[] = { PARANOID_SYSCTL("observation_paranoid") };
static struct ctl_table_header *sysctl_header;

static int __init fake_init(void)
{
	int error;

	sysctl_header = register_sysctl("dev/xe", sysctls);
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
MODULE_DESCRIPTION("Test stand-in for xe's observation interface");
MODULE_LICENSE("GPL");
