/* Leaves out samples, evenly over a file, so that a bounded amount of text is parsed. */
#pragma once

#include "recording/zstd_lines.h"

struct thinning {
	double allowance, file_bytes; /* an allowance of 0 keeps all */
	double kept_bytes, kept_samples, kept_lines, left_lines;
	double debt; /* bytes that the next sample waits for, which keeps the choice from following a rhythm
	              */
	bool leaving;
	char *last_sample; /* if it was left out. It tells when the file ends. The caller frees it */
};

/* Only a regular file is thinned, since nothing else tells its size. */
struct thinning thinning_start(int fd, uint64_t text_bytes);
/* As lines_read(). A sample goes or stays with its rows. It adds the lines that it leaves out to
 * *line_number. */
int thinning_read(struct thinning *thinning, struct lines_reader *reader, struct span *ret,
                  size_t *line_number);
double thinning_read_ratio(const struct thinning *thinning);
