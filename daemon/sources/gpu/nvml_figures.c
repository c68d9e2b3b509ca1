#include "sources/gpu/nvml_figures.h"

#include "sources/gpu/nvml_fields.h"

#include <hwmond/cleanup.h>

#define MHZ 1e6
#define PERCENT 0.01
#define MILLI 0.001

struct reader {
	const struct nvml *nvml;
	struct nvml_device *device;
	struct gpu_figures *figures;
};

static void take(const struct reader *reader, struct gpu_figure_key key, int result, double value)
{
	gpu_figures_take(reader->figures, key, nvml_reason(result), value);
}

static void read_plain(const struct reader *reader, nvml_get_fn *get, struct gpu_figure_key key, double scale)
{
	unsigned value = 0;
	int result = NVML_CALL(get, reader->device, &value);

	take(reader, key, result, value * scale);
}

static void read_selected(const struct reader *reader, nvml_select_fn *get, int which,
                          struct gpu_figure_key key, double scale)
{
	unsigned value = 0;
	int result = NVML_CALL(get, reader->device, which, &value);

	take(reader, key, result, value * scale);
}

static void read_video_engine(const struct reader *reader, nvml_sampled_fn *get, const char *name)
{
	unsigned percent = 0, period_us;
	int result = NVML_CALL(get, reader->device, &percent, &period_us);

	take(reader, FIGURE(GPU_ENGINE_BUSY, name, "video"), result, percent * PERCENT);
}

/* NVML does not tell graphics from compute on the multiprocessors. Returns the call's result. */
static int read_load(const struct reader *reader, bool divided)
{
	struct nvml_utilization load = { 0 };
	int result = NVML_CALL(reader->nvml->utilization, reader->device, &load);

	gpu_figures_declare(reader->figures, NVML_LOAD);
	if (!divided || result != NVML_UNSUPPORTED)
		take(reader, NVML_LOAD, result, load.gpu_percent * PERCENT);
	take(reader, FIGURE(GPU_MEMORY_BUSY), result, load.memory_percent * PERCENT);
	return result;
}

/* The percentage is of the speed that is tolerable for its noise, which a fan can pass. */
static void read_fan(const struct reader *reader)
{
	unsigned percent = 0;
	int result = NVML_CALL(reader->nvml->fan_percent, reader->device, &percent);

	if (result == NVML_OK)
		gpu_figures_set_roughly(reader->figures, FIGURE(GPU_FAN_DUTY, "0"), percent * PERCENT);
	else
		gpu_figures_miss(reader->figures, FIGURE(GPU_FAN_DUTY, "0"), nvml_reason(result));
}

int nvml_memory_read(const struct nvml *nvml, struct nvml_device *device, struct nvml_memory_v2 *ret)
{
	struct nvml_memory_v1 old = { 0 };
	int result;

	*ret = (struct nvml_memory_v2){ .version = NVML_MEMORY_V2 };
	if (NVML_CALL(nvml->memory_v2, device, ret) == NVML_OK)
		return NVML_OK;
	result = NVML_CALL(nvml->memory_v1, device, &old);
	*ret = (struct nvml_memory_v2){ .total = old.total, .used = old.used };
	return result;
}

static void read_memory(const struct reader *reader)
{
	struct nvml_memory_v2 memory;
	int result = nvml_memory_read(reader->nvml, reader->device, &memory);

	take(reader, FIGURE(GPU_MEMORY_TOTAL), result, (double)memory.total);
	take(reader, FIGURE(GPU_MEMORY_USED), result, (double)memory.used);
	take(reader, FIGURE(GPU_MEMORY_RESERVED),
	     result
	             ?: memory.version ? NVML_OK
	                               : NVML_UNSUPPORTED,
	     (double)memory.reserved);
	gpu_figures_check_memory(reader->figures);
}

static void read_fields(const struct reader *reader)
{
	struct nvml_field fields[] = { { NVML_FIELD_MEMORY_CELSIUS }, { NVML_FIELD_ENERGY_MJ } };
	uint64_t celsius = 0, energy_mj = 0;
	enum state reason;

	nvml_fields_read(reader->nvml, reader->device, fields, ARRAY_SIZE(fields));
	reason = nvml_field_count(&fields[0], &celsius);
	/* Cards without the sensor answer 0. */
	gpu_figures_take(reader->figures, FIGURE(GPU_TEMPERATURE, "memory"),
	                 reason == STATE_RUNNING && celsius == 0 ? STATE_UNSUPPORTED : reason,
	                 (double)celsius);
	reason = nvml_field_count(&fields[1], &energy_mj);
	gpu_figures_count(reader->figures, FIGURE(GPU_ENERGY), reason, energy_mj, MILLI);
}

static void read_licence(const struct reader *reader)
{
	struct nvml_licences licences = { 0 };
	int result = NVML_CALL(reader->nvml->licences, reader->device, &licences);
	bool licensed = false;

	for (size_t i = 0; i < licences.count && i < ARRAY_SIZE(licences.items); i++)
		licensed |= licences.items[i].licensed != 0;
	take(reader, FIGURE(GPU_LICENSED), result ?: licences.needed ? NVML_OK : NVML_UNSUPPORTED, licensed);
}

static void read_throttles(const struct reader *reader)
{
	uint64_t reasons = 0;
	int result = NVML_CALL(reader->nvml->throttles, reader->device, &reasons);
	unsigned throttles = 0;

	if (result != NVML_OK) {
		gpu_figures_miss_metric(reader->figures, GPU_THROTTLED, nvml_reason(result));
		return;
	}
	if (reasons & (NVML_HARDWARE_THERMAL | NVML_POWER_BRAKE))
		reasons &= ~(uint64_t)NVML_HARDWARE_SLOWDOWN;
	if (reasons & (NVML_POWER_CAP | NVML_POWER_BRAKE))
		throttles |= GPU_THROTTLE_POWER;
	if (reasons & (NVML_SOFTWARE_THERMAL | NVML_HARDWARE_THERMAL))
		throttles |= GPU_THROTTLE_THERMAL;
	if (reasons & (NVML_HARDWARE_SLOWDOWN | NVML_SYNC_BOOST))
		throttles |= GPU_THROTTLE_OTHER;
	gpu_figures_set_throttled(reader->figures, throttles, GPU_THROTTLE_ALL & ~GPU_THROTTLE_CURRENT);
}

static void read_link(const struct reader *reader)
{
	static const double hertz[] = { NAN, 2.5e9, 5e9, 8e9, 16e9, 32e9, 64e9, 128e9 };
	unsigned generation = 0;
	int result = NVML_CALL(reader->nvml->link_generation, reader->device, &generation);

	take(reader, FIGURE(GPU_PCIE_SPEED), result, hertz[generation < ARRAY_SIZE(hertz) ? generation : 0]);
	read_plain(reader, reader->nvml->link_width, FIGURE(GPU_PCIE_LANES), 1);
}

bool nvml_figures_read(const struct nvml *nvml, struct nvml_device *device, bool everything, bool divided,
                       struct gpu_figures *figures)
{
	const struct reader *reader = &(struct reader){ nvml, device, figures };
	int result = read_load(reader, divided);
	bool lost = result == NVML_GPU_LOST || result == NVML_NEEDS_RESET;

	read_selected(reader, nvml->clock_mhz, NVML_GRAPHICS_CLOCK, FIGURE(GPU_FREQUENCY), MHZ);
	read_plain(reader, nvml->power_mw, FIGURE(GPU_POWER), MILLI);
	if (!everything)
		return lost;

	read_video_engine(reader, nvml->encoder_percent, "enc");
	read_video_engine(reader, nvml->decoder_percent, "dec");
	read_video_engine(reader, nvml->jpeg_percent, "jpeg");
	read_selected(reader, nvml->clock_limit_mhz, NVML_GRAPHICS_CLOCK, FIGURE(GPU_FREQUENCY_LIMIT), MHZ);
	read_selected(reader, nvml->clock_mhz, NVML_MEMORY_CLOCK, FIGURE(GPU_MEMORY_FREQUENCY), MHZ);
	read_selected(reader, nvml->clock_mhz, NVML_SHADER_CLOCK, FIGURE(GPU_SHADER_FREQUENCY), MHZ);
	read_selected(reader, nvml->celsius, NVML_DIE_SENSOR, FIGURE(GPU_TEMPERATURE, "gpu"), 1);
	read_plain(reader, nvml->power_limit_mw, FIGURE(GPU_POWER_LIMIT), MILLI);
	read_fan(reader);
	read_memory(reader);
	read_fields(reader);
	read_licence(reader);
	read_throttles(reader);
	read_link(reader);
	return lost;
}
