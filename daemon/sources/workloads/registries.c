#include "sources/workloads/registries.h"

#include "base/file.h"
#include "common/json/check.h"
#include "sources/workloads/members.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#define JSON_FILE_MAX (16 << 20)
#define ARGUMENTS_MAX 2048 /* bytes. What is looked for comes first */

struct json_file {
	char *bytes;
	size_t size;
};

/* Docker's file also holds the container's environment, which must not stay in memory. */
static void json_file_free(struct json_file *file)
{
	if (file->bytes)
		explicit_bzero(file->bytes, file->size);
	free(file->bytes);
}

#define AUTO_JSON_FILE __attribute__((cleanup(json_file_free)))

/* Takes ownership of the descriptor. The span is absent unless the file is JSON. */
static struct span load_json(int descriptor, struct json_file *file)
{
	AUTO_CLOSE int fd = descriptor;
	struct stat status;
	struct span json;

	if (fd < 0 || fstat(fd, &status) < 0 || status.st_size == 0 || status.st_size > JSON_FILE_MAX)
		return (struct span){ 0 };
	*file = (struct json_file){ malloc(status.st_size), status.st_size };
	json = (struct span){ file->bytes, file->size };
	return file->bytes && read(fd, file->bytes, file->size) == status.st_size && json_is_valid(&json)
	               ? json
	               : (struct span){ 0 };
}

static bool rename_to(struct workload *workload, const char *name, size_t length)
{
	if (length > 0)
		snprintf(workload->name, sizeof(workload->name), "%.*s", (int)length, name);
	return length > 0;
}

static bool rename_to_json(struct workload *workload, struct span string)
{
	char text[FIELD_TEXT_MAX] = "";
	const char *name;

	scan_copy(string, text, sizeof(text));
	name = text + (*text == '/');
	return rename_to(workload, name, strlen(name));
}

static bool ask_docker(int root_fd, struct workload *workload)
{
	AUTO_JSON_FILE struct json_file file = { 0 };
	int fd = file_open(root_fd, O_RDONLY, "var/lib/docker/containers/%s/config.v2.json", workload->id);

	return rename_to_json(workload, scan_find(load_json(fd, &file), "Name"));
}

static bool ask_podman(int root_fd, const char *list, struct workload *workload)
{
	AUTO_JSON_FILE struct json_file file = { 0 };
	int fd = file_open(root_fd, O_RDONLY, "var/lib/containers/storage/overlay-containers/%s.json", list);
	struct span container, name;

	for (struct scan scan = scan_array(load_json(fd, &file)); scan_element(&scan, &container);) {
		struct scan names = scan_array(scan_find(container, "names"));

		if (span_is(scan_inside(scan_find(container, "id")), workload->id) &&
		    scan_element(&names, &name))
			return rename_to_json(workload, name);
	}
	return false;
}

/* Reads the arguments of a process that has this name, and of no other. Returns their size. */
static size_t read_arguments(int root_fd, pid_t pid, const char *name, char ret[static ARGUMENTS_MAX])
{
	int size = process_is_called(root_fd, pid, name)
	                   ? file_read_text(root_fd, ret, ARGUMENTS_MAX, "proc/%d/cmdline", pid)
	                   : 0;

	return size > 0 ? size : 0;
}

static const char *option_value(const char *arguments, size_t size, const char *option)
{
	for (const char *at = arguments; at + strlen(option) + 1 < arguments + size; at += strlen(at) + 1)
		if (strcmp(at, option) == 0)
			return at + strlen(option) + 1;
	return "";
}

/* A rootless podman keeps its list in a home, which hwmond may not enter. Its monitor shows the name. */
static bool ask_conmon(int root_fd, pid_t member, struct workload *workload)
{
	char arguments[ARGUMENTS_MAX];
	size_t size = read_arguments(root_fd, (pid_t)process_status_number(root_fd, member, "PPid"), "conmon",
	                             arguments);
	const char *name = option_value(arguments, size, "-n");

	return strcmp(option_value(arguments, size, "-c"), workload->id) == 0 &&
	       rename_to(workload, name, strlen(name));
}

/* A job can set any title, so only root's is believed: "slurmstepd: [42.batch]". */
static bool ask_slurmstepd(int root_fd, pid_t member, struct workload *workload)
{
	char title[ARGUMENTS_MAX];
	const char *number = title + strlen("slurmstepd: [");

	return process_status_number(root_fd, member, "Uid") == 0 &&
	       read_arguments(root_fd, member, "slurmstepd", title) > 0 &&
	       fnmatch("slurmstepd: \\[+([0-9]).*", title, FNM_EXTMATCH) == 0 &&
	       rename_to(workload, number, strcspn(number, "."));
}

static bool ask_members(int root_fd, int mount_fd,
                        bool (*ask)(int root_fd, pid_t member, struct workload *workload),
                        struct workload *workload)
{
	AUTO_CLOSE int dir_fd = file_open(mount_fd, O_PATH | O_DIRECTORY, ".%s", workload->cgroup);
	struct members members = { 0 };

	if (dir_fd >= 0)
		members_read(dir_fd, true, &members);
	for (size_t i = 0; i < members.elder_count; i++)
		if (ask(root_fd, members.elders[i], workload))
			return true;
	return false;
}

/* The kubelet makes a directory NAMESPACE_POD_UID for each pod's logs. */
static bool ask_kubelet(int root_fd, struct workload *workload)
{
	AUTO(closedir) DIR *dir = file_list(root_fd, "var/log/pods");

	FOREACH_DIRENT(entry, dir) {
		char *first = strchr(entry->d_name, '_'), *last = strrchr(entry->d_name, '_');

		if (first == last || strcmp(last + 1, workload->id) != 0)
			continue;
		*first = '/';
		return rename_to(workload, entry->d_name, last - entry->d_name);
	}
	return false;
}

static bool ask_proxmox(int root_fd, struct workload *workload)
{
	bool vm = workload->kind == KIND_VM;
	const char *key = vm ? "\nname: " : "\nhostname: ", *at;
	char text[16384] = "\n";

	if (file_read_text(root_fd, text + 1, sizeof(text) - 1, "etc/pve/%s/%s.conf",
	                   vm ? "qemu-server" : "lxc", workload->name) < 0 ||
	    !(at = strstr(text, key)))
		return false;
	return rename_to(workload, at + strlen(key), strcspn(at + strlen(key), "\r\n"));
}

bool registries_find_name(int root_fd, int mount_fd, struct workload *workload)
{
	switch (workload->registry) {
	case REGISTRY_CONTAINERS:
		/* A user who names a cgroup after root's container learns nothing by it. */
		return (workload->user == WORKLOAD_NO_USER &&
		        (ask_docker(root_fd, workload) || ask_podman(root_fd, "containers", workload) ||
		         ask_podman(root_fd, "volatile-containers", workload))) ||
		       ask_members(root_fd, mount_fd, ask_conmon, workload);
	case REGISTRY_KUBELET:
		return ask_kubelet(root_fd, workload);
	case REGISTRY_PROXMOX:
		return ask_proxmox(root_fd, workload);
	case REGISTRY_SLURM:
		return ask_members(root_fd, mount_fd, ask_slurmstepd, workload);
	default:
		return false;
	}
}
