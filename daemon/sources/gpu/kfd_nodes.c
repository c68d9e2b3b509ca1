#include "sources/gpu/kfd_nodes.h"

#include "base/clock.h"
#include "base/file.h"
#include "sources/output.h"

#define PROPERTIES_MAX 4096
#define RELIST_MS 60000
#define SETTLE_MS 2500 /* KFD makes its nodes anew after the mode has changed */

/* The text has lines of a name and a number. 0 if the name is missing. */
static uint64_t property(const char *text, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = text; (at = strstr(at, name)); at += length)
		if ((at == text || at[-1] == '\n') && at[length] == ' ')
			return strtoull(at + length, NULL, 10);
	return 0;
}

/* A partition poses as a further PCI function of its GPU (kfd_topology_add_device). */
static bool read_node(int dir_fd, const char *name, const struct drm_card *card, bool partitioned,
                      struct kfd_node *ret)
{
	uint64_t gpu_id, address, simds_per_unit;
	char text[PROPERTIES_MAX];

	if (file_read_u64(dir_fd, &gpu_id, "%s/gpu_id", name) < 0 || gpu_id == 0 ||
	    file_read_text(dir_fd, text, sizeof(text), "%s/properties", name) < 0)
		return false;
	address = property(text, "domain") << 16 | property(text, "location_id");
	if (partitioned ? address >> 3 != card->address >> 3 : address != card->address)
		return false;
	simds_per_unit = property(text, "simd_per_cu");
	*ret = (struct kfd_node){ gpu_id, address & 7,
		                  simds_per_unit ? property(text, "simd_count") / simds_per_unit : 0, NAN };
	if (file_read_text(dir_fd, text, sizeof(text), "%s/mem_banks/0/properties", name) > 0)
		ret->memory_bytes = (double)property(text, "size_in_bytes");
	return true;
}

static int compare_nodes(const void *a, const void *b)
{
	return (int)((const struct kfd_node *)a)->partition - (int)((const struct kfd_node *)b)->partition;
}

static void list_nodes(struct kfd_nodes *nodes, int root_fd, const struct drm_card *card, bool partitioned)
{
	AUTO(closedir) DIR *dir = file_list(root_fd, KFD_DIRECTORY "/topology/nodes");

	nodes->count = 0;
	FOREACH_DIRENT(entry, dir)
		if (nodes->count < GPU_INSTANCES_MAX)
			nodes->count += read_node(dirfd(dir), entry->d_name, card, partitioned,
			                          &nodes->items[nodes->count]);
	qsort(nodes->items, nodes->count, sizeof(*nodes->items), compare_nodes);
}

/* Leaves the modes as they were if they cannot be read, as during a reset. */
static void read_modes(int device_fd, struct gpu_layout *layout)
{
	char compute[12], memory[12];

	if (file_read_text(device_fd, compute, sizeof(compute), "current_compute_partition") <= 0)
		return;
	if (file_read_text(device_fd, memory, sizeof(memory), "current_memory_partition") <= 0)
		memory[0] = '\0';
	memset(layout->partitioning, 0, sizeof(layout->partitioning));
	snprintf(layout->partitioning, sizeof(layout->partitioning), "%s%s%s", compute, memory[0] ? "/" : "",
	         memory);
}

void kfd_nodes_update(struct kfd_nodes *nodes, int root_fd, int device_fd, const struct drm_card *card,
                      struct gpu_figures *figures)
{
	struct gpu_layout layout = { 0 };
	bool switched;

	memcpy(layout.partitioning, nodes->layout.partitioning, sizeof(layout.partitioning));
	read_modes(device_fd, &layout);
	switched = strcmp(layout.partitioning, nodes->layout.partitioning) != 0;
	if (switched || figures->now_ns >= nodes->due_ns) {
		list_nodes(nodes, root_fd, card, layout.partitioning[0] != '\0');
		nodes->due_ns = figures->now_ns + (switched ? SETTLE_MS : RELIST_MS) * NS_PER_MS;
	}
	for (size_t i = 0; nodes->count > 1 && i < nodes->count; i++)
		layout.items[layout.count++] =
			(struct gpu_instance){ nodes->items[i].partition, nodes->items[i].compute_units };
	if (gpu_layouts_differ(&layout, &nodes->layout))
		gpu_figures_drop_instances(figures);
	nodes->layout = layout;
	for (size_t i = 0; i < layout.count; i++)
		if (nodes->items[i].memory_bytes > 0)
			gpu_figures_set(figures,
			                FIGURE(GPU_INSTANCE_MEMORY_TOTAL, LABEL_NUMBER(layout.items[i].id)),
			                nodes->items[i].memory_bytes);
}
