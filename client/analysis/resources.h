/* What work can run short of, and from which load on. top, stat and the web page all read this one table. */
#pragma once

#include "analysis/span.h"

/* In the order of stat's findings. */
enum resource_id {
	RESOURCE_DRAM,
	RESOURCE_LINKS,
	RESOURCE_PCIE,
	RESOURCE_FABRIC,
	RESOURCE_GPU,
	RESOURCE_NPU,
	RESOURCE_CPUS,
	RESOURCE_CORES,
	RESOURCE_IO,
	RESOURCE_MEMORY,
	RESOURCE_STEAL,
	RESOURCE_COUNT,
};

struct resource {
	const char *name;        /* for programs */
	struct pick load;        /* a share of the capacity, which the daemon works out */
	const char *subjects[2]; /* the labels that tell its instances apart; none if the machine has one */
	const char *traffic;     /* the metric in bytes a second, where the load is a share of a bandwidth */
	double limit;            /* from this load on it is near its limit */
	const char *if_guessed;  /* where an estimated load allows no conclusion: what to do about that */
	const struct resource *adds_nothing_to;

	const char *label;   /* "Waiting for DRAM" */
	const char *title;   /* of its row in a table, before the subject */
	const char *phrase;  /* begins a sentence, before the subject */
	const char *noun;    /* stands before the subject where space is short */
	const char *measure; /* follows a percentage */
	const char *advice;
};

extern const struct resource resources[RESOURCE_COUNT];

/* For a meter of something that is no resource itself, such as memory in use or one engine of a GPU. */
#define LIMIT_FULL 0.9

#define LIMIT(id) (resources[RESOURCE_##id].limit)

struct instance {
	const struct resource *resource;
	char subject[64]; /* "0", "0/2" or "" */
	struct pick load, traffic;
};

/* The instances that the cache has series of, in natural order. They point into it. The caller frees them. */
struct instance *resource_instances(const struct resource *resource, const struct series_cache *cache,
                                    int *ret_count);

/* Whether its load rests on a guessed capacity, and so allows no conclusion. */
bool instance_is_guessed(const struct instance *instance, struct span span);

/* Adds the patterns of every load to the parameter `metrics`. */
struct json_object *resources_add_patterns(struct json_object *params);

/* The table, for the web page. */
struct json_object *resources_to_json(void);
