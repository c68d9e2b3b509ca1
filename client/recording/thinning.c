#include "recording/thinning.h"

#include <math.h>
#include <sys/stat.h>

#include "base/report.h"
#include "common/tables/list.h"

/* The last sample and the job's line are needed, so near the end every line is looked at. */
#define TAIL_BYTES (64 << 10)
#define TAIL_SHARE 0.005
#define HEAD_START 0.02 /* of the allowance, so that a file that fits it loses nothing at its start */
#define GOLDEN_RATIO 1.618033988749895

struct thinning thinning_start(int fd, uint64_t text_bytes)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return (struct thinning){ 0 };
	return (struct thinning){ (double)text_bytes, (double)status.st_size };
}

/* The line has not been checked. One whose type does not come first is simply kept. */
static bool has_type(struct span line, const char *type)
{
	char start[48] = "", found[32], end;

	memcpy(start, line.text, line.size < sizeof(start) ? line.size : sizeof(start) - 1);
	return sscanf(start, "{ \"type\" : \"%31[a-z_]%c", found, &end) == 2 && end == '"' &&
	       strcmp(found, type) == 0;
}

/* A log's rows are few, and none repeats another. */
static bool is_rows(struct span line)
{
	for (const struct table *const *table = tables; *table; table++)
		if ((*table)->lifetime != ROWS_LOGGED && has_type(line, (*table)->name))
			return true;
	return has_type(line, "events");
}

/* Where in the file the allowance has caught up with what was kept. */
static double due_offset(const struct thinning *thinning)
{
	return ((thinning->kept_bytes + thinning->debt) / thinning->allowance - HEAD_START) *
	       thinning->file_bytes;
}

static double tail_offset(const struct thinning *thinning)
{
	return thinning->file_bytes - fmax(TAIL_BYTES, TAIL_SHARE * thinning->file_bytes);
}

static bool keeps(struct thinning *thinning, const struct lines_reader *reader, struct span line)
{
	bool sample = has_type(line, "sample");

	if (!sample && !is_rows(line))
		return true;
	if (sample)
		thinning->leaving =
			thinning->kept_samples > 0 && (double)lines_offset(reader) < due_offset(thinning);
	if (sample) {
		free(thinning->last_sample);
		thinning->last_sample =
			thinning->leaving && (double)lines_offset(reader) >= tail_offset(thinning)
				? must(strndup(line.text, line.size))
				: NULL;
	}
	if (thinning->leaving) {
		thinning->left_lines++;
		return false;
	}
	thinning->kept_bytes += (double)line.size;
	thinning->kept_lines++;
	if (sample)
		thinning->debt = (double)line.size * fmod(++thinning->kept_samples * GOLDEN_RATIO, 1) / 2;
	return true;
}

int thinning_read(struct thinning *thinning, struct lines_reader *reader, struct span *ret,
                  size_t *line_number)
{
	int r;

	while ((r = lines_read(reader, ret)) > 0 && thinning->allowance > 0 &&
	       !keeps(thinning, reader, *ret)) {
		size_t skipped = lines_skip(
			reader, (uint64_t)fmax(fmin(due_offset(thinning), tail_offset(thinning)), 0));

		thinning->left_lines += (double)skipped;
		*line_number += 1 + skipped;
	}
	return r;
}

double thinning_read_ratio(const struct thinning *thinning)
{
	return thinning->left_lines > 0 ? thinning->kept_lines / (thinning->kept_lines + thinning->left_lines)
	                                : 1;
}
