#include "sources/gpu/nvml_errors.h"

#include "base/clock.h"
#include "sources/gpu/nvml_fields.h"
#include "sources/output.h"

#define XIDS_AT_ONCE 1024
#define REPAIRS_PERIOD_MS 4500 /* they are kept in the card's flash memory, which is slow to read */

void nvml_errors_release(struct nvml_errors *errors, const struct nvml *nvml)
{
	if (errors->events)
		(void)NVML_CALL(nvml->events_free, TAKE(errors->events));
}

/* Each GPU has a set of its own, so that one that hangs delays no other's errors. */
static int register_for_xids(struct nvml_errors *errors, const struct nvml *nvml, struct nvml_device *device)
{
	int result;

	if (errors->events || errors->lacks_events)
		return errors->events ? NVML_OK : NVML_UNSUPPORTED;
	result = NVML_CALL(nvml->events_new, &errors->events);
	if (result != NVML_OK)
		errors->events = NULL;
	else if ((result = NVML_CALL(nvml->events_register, device, NVML_EVENT_XID, errors->events)) !=
	         NVML_OK)
		nvml_errors_release(errors, nvml);
	errors->lacks_events = nvml_reason(result) == STATE_UNSUPPORTED;
	return result;
}

static size_t find_xid(const struct nvml_errors *errors, unsigned code)
{
	size_t i = 0;

	while (i < errors->xid_count && errors->xids[i].code != code)
		i++;
	return i;
}

static void count_xid(struct nvml_errors *errors, uint64_t reported)
{
	unsigned code = errors->last_xid = reported < NVML_XID_UNKNOWN ? reported : NVML_XID_UNKNOWN;
	size_t i = find_xid(errors, code);

	if (i == errors->xid_count && i >= NVML_XID_KINDS_MAX - 1)
		i = find_xid(errors, code = NVML_XID_UNKNOWN);
	errors->xid_count += i == errors->xid_count;
	errors->xids[i].code = code;
	errors->xids[i].count++;
}

/* The counts hold even when the wait fails, as it does once the GPU has fallen off the bus. */
static void read_xids(struct nvml_errors *errors, const struct nvml *nvml, struct nvml_device *device,
                      struct gpu_figures *figures)
{
	int result = register_for_xids(errors, nvml, device);

	for (int i = 0; result == NVML_OK && i < XIDS_AT_ONCE; i++) {
		struct nvml_event event = { 0 };

		result = NVML_CALL(nvml->events_wait, errors->events, &event, 0);
		if (result == NVML_OK && event.type == NVML_EVENT_XID)
			count_xid(errors, event.data);
	}
	for (size_t i = 0; i < errors->xid_count; i++)
		gpu_figures_set(figures, FIGURE(GPU_XID_ERRORS, LABEL_NUMBER(errors->xids[i].code)),
		                (double)errors->xids[i].count);
	gpu_figures_take(figures, FIGURE(GPU_LAST_XID),
	                 result == NVML_TIMEOUT || errors->last_xid ? STATE_RUNNING : nvml_reason(result),
	                 errors->last_xid);
}

static void read_ecc(const struct nvml *nvml, struct nvml_device *device, int kind, const char *severity,
                     struct gpu_figures *figures)
{
	uint64_t count = 0;
	enum state reason =
		nvml_reason(NVML_CALL(nvml->ecc_errors, device, kind, NVML_ECC_SINCE_LOAD, &count));

	gpu_figures_take(figures, FIGURE(GPU_ERRORS, "memory", severity),
	                 count == UINT64_MAX ? STATE_SATURATED : reason, (double)count);
}

static void take_sum(struct gpu_figures *figures, struct gpu_figure_key key, const struct nvml_field *fields,
                     size_t count)
{
	enum state reason = STATE_RUNNING;
	uint64_t part = 0;
	double sum = 0;

	for (size_t i = 0; i < count && reason == STATE_RUNNING; i++) {
		reason = nvml_field_count(&fields[i], &part);
		sum += (double)part;
	}
	gpu_figures_take(figures, key, reason, sum);
}

/* A link repeats a packet whose checksum is wrong. It needs a recovery when that does not help. */
static void read_links(const struct nvml *nvml, struct nvml_device *device, struct gpu_figures *figures)
{
	struct nvml_field fields[] = { { NVML_FIELD_LINK_FLIT_CRC },
		                       { NVML_FIELD_LINK_DATA_CRC },
		                       { NVML_FIELD_LINK_RECOVERIES },
		                       { NVML_FIELD_PCIE_REPLAYS } };

	nvml_fields_read(nvml, device, fields, ARRAY_SIZE(fields));
	take_sum(figures, FIGURE(GPU_ERRORS, "link", "correctable"), fields, 2);
	take_sum(figures, FIGURE(GPU_ERRORS, "link", "uncorrectable"), fields + 2, 1);
	take_sum(figures, FIGURE(GPU_ERRORS, "pcie", "correctable"), fields + 3, 1);
}

static void read_repairs(const struct nvml *nvml, struct nvml_device *device, struct gpu_figures *figures)
{
	struct nvml_field pages[] = { { NVML_FIELD_RETIRED_CORRECTED },
		                      { NVML_FIELD_RETIRED_UNCORRECTED },
		                      { NVML_FIELD_RETIRED_PENDING } };
	unsigned corrected = 0, uncorrected = 0, pending = 0, failed = 0;
	enum state reason = nvml_reason(
		NVML_CALL(nvml->remapped_rows, device, &corrected, &uncorrected, &pending, &failed));

	gpu_figures_take(figures, FIGURE(GPU_REMAPPED_ROWS, "correctable"), reason, corrected);
	gpu_figures_take(figures, FIGURE(GPU_REMAPPED_ROWS, "uncorrectable"), reason, uncorrected);
	gpu_figures_take(figures, FIGURE(GPU_REPAIR, "pending"), reason, pending != 0);
	gpu_figures_take(figures, FIGURE(GPU_REPAIR, "failed"), reason, failed != 0);
	if (reason == STATE_RUNNING)
		return;
	nvml_fields_read(nvml, device, pages, ARRAY_SIZE(pages));
	take_sum(figures, FIGURE(GPU_RETIRED_PAGES), pages, 2);
	take_sum(figures, FIGURE(GPU_REPAIR, "pending"), pages + 2, 1);
}

void nvml_errors_read(struct nvml_errors *errors, const struct nvml *nvml, struct nvml_device *device,
                      struct gpu_figures *figures)
{
	read_xids(errors, nvml, device, figures);
	read_ecc(nvml, device, NVML_ECC_CORRECTED, "correctable", figures);
	read_ecc(nvml, device, NVML_ECC_UNCORRECTED, "uncorrectable", figures);
	read_links(nvml, device, figures);
	if (figures->now_ns < errors->repairs_due_ns)
		return;
	errors->repairs_due_ns = figures->now_ns + REPAIRS_PERIOD_MS * NS_PER_MS;
	read_repairs(nvml, device, figures);
}
