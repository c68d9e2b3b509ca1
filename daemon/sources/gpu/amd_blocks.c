#include "sources/gpu/amd_blocks.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <sys/ioctl.h>

/* The spacing is no simple fraction of a usual frame's time, or the looks would all meet the same phase. */
#define LOOKS 100
#define SPACING_US 7130

/* GRBM_STATUS and GRBM_STATUS2, whose offsets and these bits have stayed from GFX8 to GFX12. */
#define REGISTER_COUNT 2
static const uint32_t registers[REGISTER_COUNT] = { 0x2004, 0x2002 };

/* From the kernel's gc_*_sh_mask.h. The geometry engine was two blocks up to GFX9. */
static const struct {
	struct gpu_figure_key key;
	unsigned position;
	uint32_t mask;
} blocks[] = {
	{ { GPU_CORES_BUSY }, 0, 1u << 31 },
	{ { GPU_EU_ACTIVE }, 0, 1u << 22 },
	{ { GPU_BLOCK_BUSY, "command" }, 0, 1u << 29 },
	{ { GPU_BLOCK_BUSY, "compute_command" }, 1, 1u << 29 },
	{ { GPU_BLOCK_BUSY, "geometry" }, 0, 1u << 21 | 1u << 17 },
	{ { GPU_BLOCK_BUSY, "primitive" }, 0, 1u << 25 },
	{ { GPU_BLOCK_BUSY, "rasterizer" }, 0, 1u << 24 },
	{ { GPU_BLOCK_BUSY, "shader" }, 0, 1u << 22 },
	{ { GPU_BLOCK_BUSY, "texture" }, 0, 1u << 14 },
	{ { GPU_BLOCK_BUSY, "export" }, 0, 1u << 20 },
	{ { GPU_BLOCK_BUSY, "depth" }, 0, 1u << 26 },
	{ { GPU_BLOCK_BUSY, "color" }, 0, 1u << 30 },
};

struct tally {
	enum state reasons[REGISTER_COUNT];
	unsigned looks, busy[ARRAY_SIZE(blocks)];
};

struct amd_blocks *amd_blocks_new(int root_fd, const struct drm_card *drm)
{
	struct amd_blocks *card = calloc(1, sizeof(*card));

	if (!card)
		return NULL;
	card->drm = *drm;
	card->root_fd = root_fd;
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		gpu_figures_declare(&card->reading.figures, blocks[i].key);
	return card;
}

/* The driver answers EFAULT for a register that it does not allow, and a GPU that is gone reads all ones. */
static enum state read_register(int fd, uint32_t offset, uint32_t *ret)
{
	struct drm_amdgpu_info info = {
		.return_pointer = (uintptr_t)ret,
		.return_size = sizeof(*ret),
		.query = AMDGPU_INFO_READ_MMR_REG,
		.read_mmr_reg = { .dword_offset = offset, .count = 1, .instance = UINT32_MAX },
	};

	if (fd < 0)
		return fd == -EACCES || fd == -EPERM ? STATE_DENIED : STATE_FAILED;
	if (ioctl(fd, AMD_BLOCKS_IOCTL, &info) < 0)
		return errno == EFAULT ? STATE_UNSUPPORTED : STATE_FAILED;
	return *ret == UINT32_MAX ? STATE_IMPOSSIBLE : STATE_RUNNING;
}

static void look(int fd, struct tally *tally)
{
	uint32_t values[REGISTER_COUNT] = { 0 };

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		if (tally->reasons[i] == STATE_RUNNING)
			tally->reasons[i] = read_register(fd, registers[i], &values[i]);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		tally->busy[i] += (values[blocks[i].position] & blocks[i].mask) != 0;
	tally->looks++;
}

/* A look that the thread is late for is left out, since several in a row would see the same instant. */
static void run(void *data)
{
	struct amd_blocks *card = data;
	struct gpu_figures *figures = &card->reading.figures;
	AUTO_CLOSE int fd = file_open(card->root_fd, O_RDONLY | O_NONBLOCK, "dev/dri/%s", card->drm.render);
	struct tally tally = { { STATE_RUNNING, STATE_RUNNING } };
	const int64_t spacing_ns = SPACING_US * NS_PER_US, start_ns = clock_now_ns(CLOCK_MONOTONIC);

	for (int64_t turn = 0; turn < LOOKS && card->wanted && tally.reasons[0] == STATE_RUNNING;) {
		int64_t due_ns = start_ns + turn * spacing_ns;

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
		                &(struct timespec){ due_ns / NS_PER_S, due_ns % NS_PER_S }, NULL);
		look(fd, &tally);
		turn = (clock_now_ns(CLOCK_MONOTONIC) - start_ns) / spacing_ns + 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		enum state reason = tally.reasons[tally.reasons[0] == STATE_RUNNING ? blocks[i].position : 0];

		if (reason == STATE_RUNNING && tally.looks > 0)
			gpu_figures_estimate(figures, blocks[i].key, (double)tally.busy[i] / tally.looks, 1);
		else
			gpu_figures_miss(figures, blocks[i].key, tally.looks > 0 ? reason : STATE_IDLE);
	}
}

const struct lane_job amd_blocks_job = { run, free };
