#include "sources/gpu/nvml_figures.h"

#include <hwmond/cleanup.h>

#define MHZ 1e6
#define PERCENT 0.01
#define MILLI 0.001
#define PCIE_COVERAGE 0.02 /* the call watches the link for 20 ms, and is made once a second */

struct reader {
	const struct nvml *nvml;
	struct nvml_device *device;
	struct gpu_figures *figures;
};

static enum state reason_for(int result)
{
	return result == NVML_UNSUPPORTED || result == NVML_NO_FUNCTION ? STATE_UNSUPPORTED
	       : result == NVML_DENIED                                  ? STATE_DENIED
	                                                                : STATE_FAILED;
}

static void take(const struct reader *reader, struct gpu_figure_key key, int result, double value)
{
	if (result == NVML_OK)
		gpu_figures_set(reader->figures, key, value);
	else
		gpu_figures_miss(reader->figures, key, reason_for(result));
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

/* NVML does not tell graphics from compute on the multiprocessors. */
static void read_load(const struct reader *reader)
{
	struct gpu_figure_key key = { GPU_ENGINE_BUSY, "sm", "compute" };
	struct nvml_utilization load = { 0 };
	int result = NVML_CALL(reader->nvml->utilization, reader->device, &load);

	gpu_figures_declare(reader->figures, key);
	take(reader, key, result, load.gpu_percent * PERCENT);
	take(reader, FIGURE(GPU_MEMORY_BUSY), result, load.memory_percent * PERCENT);
}

/* The percentage is of the speed that is tolerable for its noise, which a fan can pass. */
static void read_fan(const struct reader *reader)
{
	unsigned percent = 0;
	int result = NVML_CALL(reader->nvml->fan_percent, reader->device, &percent);

	if (result == NVML_OK)
		gpu_figures_set_roughly(reader->figures, FIGURE(GPU_FAN_DUTY, "0"), percent * PERCENT);
	else
		gpu_figures_miss(reader->figures, FIGURE(GPU_FAN_DUTY, "0"), reason_for(result));
}

static void read_memory(const struct reader *reader)
{
	struct nvml_memory_v2 memory = { .version = NVML_MEMORY_V2 };
	int result = NVML_CALL(reader->nvml->memory_v2, reader->device, &memory);

	if (result != NVML_OK) {
		struct nvml_memory_v1 old = { 0 };

		result = NVML_CALL(reader->nvml->memory_v1, reader->device, &old);
		memory.total = old.total;
		memory.used = old.used;
	}
	take(reader, FIGURE(GPU_MEMORY_TOTAL), result, (double)memory.total);
	take(reader, FIGURE(GPU_MEMORY_USED), result, (double)memory.used);
	gpu_figures_check_memory(reader->figures);
}

static void read_memory_temperature(const struct reader *reader)
{
	struct nvml_field field = { .id = NVML_FIELD_MEMORY_CELSIUS };
	int result = NVML_CALL(reader->nvml->fields, reader->device, 1, &field) ?: field.result;

	/* Cards without the sensor answer 0. */
	if (result == NVML_OK && (field.type != NVML_VALUE_UNSIGNED || field.value.as_unsigned == 0))
		result = NVML_UNSUPPORTED;
	take(reader, FIGURE(GPU_TEMPERATURE, "memory"), result, field.value.as_unsigned);
}

static void read_throttles(const struct reader *reader)
{
	uint64_t reasons = 0;
	int result = NVML_CALL(reader->nvml->throttles, reader->device, &reasons);
	unsigned throttles = 0;

	if (result != NVML_OK) {
		gpu_figures_miss_metric(reader->figures, GPU_THROTTLED, reason_for(result));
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

static void read_traffic(const struct reader *reader, int which, const char *direction)
{
	unsigned kb_per_second = 0;
	int result = NVML_CALL(reader->nvml->pcie_kb_per_second, reader->device, which, &kb_per_second);

	if (result == NVML_OK)
		gpu_figures_estimate(reader->figures, FIGURE(GPU_PCIE_BYTES, direction),
		                     kb_per_second * 1024.0, PCIE_COVERAGE);
	else
		gpu_figures_miss(reader->figures, FIGURE(GPU_PCIE_BYTES, direction), reason_for(result));
}

void nvml_figures_read(const struct nvml *nvml, struct nvml_device *device, bool everything,
                       struct gpu_figures *figures)
{
	const struct reader *reader = &(struct reader){ nvml, device, figures };

	read_load(reader);
	read_selected(reader, nvml->clock_mhz, NVML_GRAPHICS_CLOCK, FIGURE(GPU_FREQUENCY), MHZ);
	read_plain(reader, nvml->power_mw, FIGURE(GPU_POWER), MILLI);
	if (!everything)
		return;

	read_video_engine(reader, nvml->encoder_percent, "enc");
	read_video_engine(reader, nvml->decoder_percent, "dec");
	read_video_engine(reader, nvml->jpeg_percent, "jpeg");
	read_selected(reader, nvml->clock_limit_mhz, NVML_GRAPHICS_CLOCK, FIGURE(GPU_FREQUENCY_LIMIT), MHZ);
	read_selected(reader, nvml->clock_mhz, NVML_MEMORY_CLOCK, FIGURE(GPU_MEMORY_FREQUENCY), MHZ);
	read_selected(reader, nvml->celsius, NVML_DIE_SENSOR, FIGURE(GPU_TEMPERATURE, "gpu"), 1);
	read_plain(reader, nvml->power_limit_mw, FIGURE(GPU_POWER_LIMIT), MILLI);
	read_fan(reader);
	read_memory(reader);
	read_memory_temperature(reader);
	read_throttles(reader);
	read_link(reader);
	read_traffic(reader, NVML_PCIE_RECEIVED, "rx");
	read_traffic(reader, NVML_PCIE_SENT, "tx");
}
