#include "stat/output.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/report.h"
#include "common/json/write.h"

/* `report --html *.zst` takes the first recording for the page's name. */
static bool is_recording(const char *path)
{
	struct stat status;
	AUTO_CLOSE int fd =
		stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	char start[128] = "";

	return fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 &&
	       (memcmp(start, "\x28\xb5\x2f\xfd", 4) == 0 ||
	        (*start == '{' && strstr(start, "hwmond-recording")));
}

static int open_file(const char *path, FILE **ret)
{
	if (!path)
		return 0;
	if (is_recording(path))
		return report(EXIT_USAGE,
		              "%s looks like a recording, and is not overwritten; name a file for the report",
		              path);
	*ret = fopen(path, "we");
	return *ret ? 0 : report(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
}

static bool page_is_on_stdout(const struct output *output)
{
	return output->html_path && strcmp(output->html_path, "-") == 0;
}

int output_open_files(struct output *output)
{
	if (output->json && output->csv)
		return report(EXIT_USAGE, "give either --json or --csv");
	if (page_is_on_stdout(output) && (output->json || output->csv) && !output->path)
		return report(EXIT_USAGE, "the page and the %s cannot both go to standard output",
		              output->json ? "JSON" : "CSV");
	if (output->path && output->html_path && strcmp(output->path, output->html_path) == 0)
		return report(EXIT_USAGE, "--output and --html name the same file");
	return open_file(output->path, &output->file)
	               ?: open_file(page_is_on_stdout(output) ? NULL : output->html_path, &output->html);
}

void output_close_files(struct output *output)
{
	fclose_cleanup(&output->file);
	fclose_cleanup(&output->html);
}

static int check_file(FILE *file, const char *path)
{
	return file && (fflush(file) != 0 || ferror(file))
	               ? report(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno))
	               : 0;
}

int output_write(const struct output *output, struct json_object *summary, FILE *usual)
{
	int r;

	if (output->json)
		json_print(output->file ?: stdout, field_encode(summary));
	else if (output->csv)
		summary_print_csv(output->file ?: stdout, summary);
	else if (output->file || usual || !output->html_path)
		summary_print(output->file ?: usual ?: stdout, summary);
	r = check_file(output->file, output->path);
	if (output->html_path)
		summary_print_html(output->html ?: stdout, summary);
	return check_file(output->html, output->html_path) ?: r;
}
