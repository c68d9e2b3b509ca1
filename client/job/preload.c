#include "job/preload.h"

#include <hwmond/paths.h>

#include "base/report.h"
#include "job/figures.h"
#include "mpi/rank_file.h"

#define LIBRARY "hwmonctl-mpi.so"

char *preload_make_folder(const char *parent, struct json_object *summary)
{
	const char *temporary = getenv("TMPDIR");
	char path[PATH_MAX];

	parent = parent ?: temporary && *temporary ? temporary : "/tmp";
	snprintf(path, sizeof(path), "%s/hwmond-mpi-XXXXXX", parent);
	/* Ranks may start in another folder. */
	if (mkdtemp(path))
		return must(realpath(path, NULL));
	figure_say(summary, "notes",
	           "MPI calls were not timed: no folder can be made in %s (%s); name another with --mpi-dir.",
	           parent, strerror(errno));
	return NULL;
}

void preload_remove_folder(char *folder)
{
	AUTO(closedir) DIR *files = folder ? opendir(folder) : NULL;

	for (const struct dirent *file; files && (file = readdir(files));)
		unlinkat(dirfd(files), file->d_name, 0);
	if (folder)
		rmdir(folder);
	free(folder);
}

static void prepend(const char *variable, const char *item)
{
	const char *rest = getenv(variable) ?: "";
	AUTO_FREE char *value = NULL;

	if (asprintf(&value, "%s%s%s", item, *rest ? ":" : "", rest) < 0 || setenv(variable, value, true) < 0)
		report_out_of_memory();
}

bool preload_enable(const char *folder, struct json_object *summary)
{
	char path[PATH_MAX];

	if (path_beside_program(LIBRARY, "../libexec/hwmond/" LIBRARY, path) < 0) {
		figure_say(summary, "notes", "MPI calls were not timed: " LIBRARY " is not installed.");
		return false;
	}
	if (strpbrk(path, " :")) {
		figure_say(summary, "notes",
		           "MPI calls were not timed: LD_PRELOAD cannot take the space or colon in %s.",
		           path);
		return false;
	}
	/* Coming first, it passes each call on to any other tool that is preloaded. */
	prepend("LD_PRELOAD", path);
	/* A program that was built with AddressSanitizer would otherwise refuse to start. */
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
	if (setenv(RANK_FOLDER_VARIABLE, folder, true) < 0)
		report_out_of_memory();
	return true;
}
