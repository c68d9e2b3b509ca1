#include "sources/gpu/amd_ras.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <string.h>

#define SUFFIX "_err_count"
#define PAGES_FILE "ras/gpu_vram_bad_pages"
#define PERIOD_MS 9500
#define BLOCKS_AT_ONCE 3

void amd_ras_find(struct amd_ras *ras, int device_fd)
{
	AUTO(closedir) DIR *dir = file_list(device_fd, "ras");

	*ras = (struct amd_ras){ .lists_pages = file_exists(device_fd, PAGES_FILE) };
	FOREACH_DIRENT(entry, dir) {
		const char *suffix = strstr(entry->d_name, SUFFIX);

		if (suffix && strcmp(suffix, SUFFIX) == 0 && ras->count < AMD_RAS_BLOCKS_MAX)
			snprintf(ras->blocks[ras->count++].name, GPU_LABEL_MAX, "%.*s",
			         (int)(suffix - entry->d_name), entry->d_name);
	}
}

static const char *common_name(const char *block)
{
	return strcmp(block, "umc") == 0         ? "memory"
	       : strcmp(block, "xgmi_wafl") == 0 ? "link"
	       : strcmp(block, "pcie_bif") == 0  ? "pcie"
	                                         : block;
}

/* amdgpu_ras_sysfs_read() writes lines such as "ue: 0", or a sentence while the GPU is being reset. */
static void read_block(const char *name, int device_fd, struct gpu_figures *figures)
{
	static const char *const kinds[][2] = { { "ue: ", "uncorrectable" },
		                                { "ce: ", "correctable" },
		                                { "de: ", "deferred" } };
	char text[128];
	int r = file_read_text(device_fd, text, sizeof(text), "ras/%s" SUFFIX, name);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct gpu_figure_key key = { GPU_ERRORS, common_name(name), kinds[i][1] };
		const char *line = r < 0 ? NULL : strstr(text, kinds[i][0]);
		char *end = NULL;
		uint64_t count = line ? strtoull(line + strlen(kinds[i][0]), &end, 10) : 0;

		if (line && end > line + strlen(kinds[i][0]))
			gpu_figures_take(figures, key, count == UINT64_MAX ? STATE_SATURATED : STATE_RUNNING,
			                 (double)count);
		else
			gpu_figures_miss(figures, key,
			                 r >= 0 && strstr(text, "inaccessible") ? STATE_RESET : STATE_FAILED);
	}
}

/* It has a line for each page. */
static void count_pages(int device_fd, struct gpu_figures *figures)
{
	AUTO_CLOSE int fd = file_open(device_fd, O_RDONLY, PAGES_FILE);
	char text[4096];
	ssize_t size = -1;
	double pages = 0;

	while (fd >= 0 && (size = read(fd, text, sizeof(text))) > 0)
		for (ssize_t i = 0; i < size; i++)
			pages += text[i] == '\n';
	gpu_figures_take(figures, FIGURE(GPU_RETIRED_PAGES), size < 0 ? STATE_FAILED : STATE_RUNNING, pages);
}

void amd_ras_read(struct amd_ras *ras, int device_fd, struct gpu_figures *figures)
{
	int64_t next_ns = figures->now_ns + PERIOD_MS * NS_PER_MS;

	for (int turn = 0; turn < BLOCKS_AT_ONCE && ras->count > 0; turn++) {
		size_t oldest = 0;

		for (size_t i = 1; i < ras->count; i++)
			if (ras->blocks[i].due_ns < ras->blocks[oldest].due_ns)
				oldest = i;
		if (ras->blocks[oldest].due_ns > figures->now_ns)
			break;
		ras->blocks[oldest].due_ns = next_ns;
		read_block(ras->blocks[oldest].name, device_fd, figures);
	}
	if (ras->lists_pages && ras->pages_due_ns <= figures->now_ns) {
		ras->pages_due_ns = next_ns;
		count_pages(device_fd, figures);
	}
}
