#include "intel_gpu_top/device.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "intel_gpu_top/print.h"

#define INTEL "8086"

struct pci_filter {
	const char *vendor, *device, *slot;
	long card, vf; /* vf is -1 for a physical function */
	bool sriov;
};

static const char *text_of(struct json_object *gpu, const char *key)
{
	return field_string(gpu, key, "");
}

static bool same_number(const char *hex, const char *wanted)
{
	char *end;
	unsigned long number = strtoul(wanted, &end, 16);

	return hex[0] && end != wanted && *end == '\0' && number == strtoul(hex, NULL, 16);
}

static const char *vendor_number(const char *name)
{
	return strcasecmp(name, "intel") == 0    ? INTEL
	       : strcasecmp(name, "amd") == 0    ? "1002"
	       : strcasecmp(name, "nvidia") == 0 ? "10de"
	                                         : name;
}

static int parse_index(const char *text, long *ret)
{
	char *end;

	*ret = strtol(text, &end, 10);
	return isdigit((unsigned char)text[0]) && *end == '\0' ? 0 : -EINVAL;
}

/* The filter points into `terms`, which this cuts up. */
static int parse_terms(char *terms, struct pci_filter *filter)
{
	for (char *key; (key = strsep(&terms, ",")) && (key[0] || terms);) {
		char *value = strchr(key, '=');
		int r = 0;

		if (!value)
			return -EINVAL;
		*value++ = '\0';
		if (strcmp(key, "vendor") == 0)
			filter->vendor = vendor_number(value);
		else if (strcmp(key, "device") == 0)
			filter->device = value;
		else if (strcmp(key, "slot") == 0)
			filter->slot = value;
		else if (strcmp(key, "card") == 0 || (filter->sriov && strcmp(key, "pf") == 0))
			r = parse_index(value, &filter->card);
		else if (filter->sriov && strcmp(key, "vf") == 0)
			r = parse_index(value, &filter->vf);
		else
			r = -EINVAL;
		if (r < 0)
			return r;
	}
	return 0;
}

static bool matches_device(struct json_object *gpu, const char *device)
{
	if (strcmp(device, "integrated") == 0 || strcmp(device, "discrete") == 0)
		return field_is_true(gpu, "integrated") == (device[0] == 'i');
	return same_number(text_of(gpu, "device_id"), device);
}

/* Intel's virtual functions follow their physical one: the first is function 1. */
static bool matches_pci(struct json_object *gpu, const struct pci_filter *filter)
{
	const char *id = text_of(gpu, "id"), *function = strrchr(id, '.');

	if (filter->sriov && (!function || strtol(function + 1, NULL, 10) - 1 != filter->vf))
		return false;
	if (filter->slot)
		return strcasecmp(id, filter->slot) == 0;
	return same_number(text_of(gpu, "vendor_id"), filter->vendor) &&
	       (!filter->device || matches_device(gpu, filter->device));
}

static int choose_pci(struct json_object *gpus, const char *terms, bool sriov, struct json_object **ret)
{
	struct pci_filter filter = { .vendor = INTEL, .vf = -1, .sriov = sriov };
	AUTO_FREE char *copy = strdup(terms);

	if (!copy || parse_terms(copy, &filter) < 0)
		return -EINVAL;
	for (size_t i = 0; i < field_count(gpus); i++) {
		if (matches_pci(field_at(gpus, i), &filter) && filter.card-- == 0) {
			*ret = field_at(gpus, i);
			return 0;
		}
	}
	return -ENODEV;
}

/* The path is the host's, and need not exist here. Its last part names a node, or holds the PCI address. */
static int choose_path(struct json_object *gpus, const char *path, struct json_object **ret)
{
	size_t length = strlen(path);
	AUTO_FREE char *trimmed = strndup(path, length - (length > 0 && path[length - 1] == '/'));
	const char *last = trimmed ? basename(trimmed) : "";

	for (size_t i = 0; last[0] && i < field_count(gpus); i++) {
		struct json_object *gpu = field_at(gpus, i);

		if (strcmp(last, text_of(gpu, "card")) == 0 || strcmp(last, text_of(gpu, "render")) == 0 ||
		    (text_of(gpu, "id")[0] && strstr(last, text_of(gpu, "id")))) {
			*ret = gpu;
			return 0;
		}
	}
	return -ENODEV;
}

/* Returns what follows "KIND:", or NULL if the filter is of another kind. */
static const char *terms_of(const char *filter, const char *kind)
{
	size_t length = strlen(kind);

	if (strncmp(filter, kind, length) != 0 || (filter[length] != ':' && filter[length] != '\0'))
		return NULL;
	return filter + length + (filter[length] == ':');
}

int igt_device_choose(struct json_object *gpus, const char *filter, struct json_object **ret)
{
	const char *terms;

	if (!filter)
		return choose_pci(gpus, "device=discrete", false, ret) == 0
		               ? 0
		               : choose_pci(gpus, "", false, ret);
	terms = terms_of(filter, "pci") ?: terms_of(filter, "sriov");
	if (terms)
		return choose_pci(gpus, terms, filter[0] == 's', ret);
	terms = terms_of(filter, "drm") ?: terms_of(filter, "sys");
	if (terms)
		return choose_path(gpus, terms, ret);
	return isxdigit((unsigned char)filter[0]) && strchr(filter, '.') ? choose_path(gpus, filter, ret)
	                                                                 : -EINVAL;
}

static unsigned long id_of(struct json_object *gpu, const char *key)
{
	return strtoul(text_of(gpu, key), NULL, 16);
}

void igt_device_list(struct json_object *gpus, FILE *out)
{
	for (size_t i = 0; i < field_count(gpus); i++) {
		struct json_object *gpu = field_at(gpus, i);
		unsigned long vendor = id_of(gpu, "vendor_id"), device = id_of(gpu, "device_id");
		unsigned twins = 0;

		for (size_t k = 0; k < i; k++)
			twins += id_of(field_at(gpus, k), "vendor_id") == vendor &&
			         id_of(field_at(gpus, k), "device_id") == device;
		fprintf(out, "%-24s %-30s    ", igt_ascii(field_string(gpu, "card", text_of(gpu, "id"))).text,
		        igt_ascii(text_of(gpu, "name")).text);
		if (vendor)
			fprintf(out, "pci:vendor=%04lX,device=%04lX,card=%u\n", vendor, device, twins);
		else
			fprintf(out, "drm:/dev/dri/%s\n", igt_ascii(text_of(gpu, "card")).text);
		if (text_of(gpu, "render")[0])
			fprintf(out, "└─%s\n", igt_ascii(text_of(gpu, "render")).text);
	}
}
