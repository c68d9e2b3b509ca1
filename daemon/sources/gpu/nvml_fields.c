#include "sources/gpu/nvml_fields.h"

enum state nvml_reason(int result)
{
	switch (result) {
	case NVML_OK:
		return STATE_RUNNING;
	case NVML_UNSUPPORTED:
	case NVML_NO_FUNCTION:
		return STATE_UNSUPPORTED;
	case NVML_DENIED:
		return STATE_DENIED;
	case NVML_IN_USE:
		return STATE_BUSY;
	default:
		return STATE_FAILED;
	}
}

void nvml_fields_read(const struct nvml *nvml, struct nvml_device *device, struct nvml_field *fields,
                      size_t count)
{
	int result = NVML_CALL(nvml->fields, device, (int)count, fields);

	for (size_t i = 0; result != NVML_OK && i < count; i++)
		fields[i].result = result;
}

enum state nvml_field_count(const struct nvml_field *field, uint64_t *ret)
{
	bool narrow = field->type == NVML_VALUE_UNSIGNED;

	if (field->result != NVML_OK)
		return nvml_reason(field->result);
	if (!narrow && field->type != NVML_VALUE_LONG && field->type != NVML_VALUE_LONG_LONG)
		return STATE_UNSUPPORTED;
	*ret = narrow ? field->value.as_unsigned : field->value.widest;
	return *ret == (narrow ? UINT32_MAX : UINT64_MAX) ? STATE_SATURATED : STATE_RUNNING;
}
