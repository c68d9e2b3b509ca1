/* The metric sets that one chip can run: Intel's, if they are installed, and the built-in one. */
#pragma once

#include "sources/oa/definitions.h"

#define OA_BUILTIN_SET "Builtin"

/* The directory that oa.definitions stands for. */
const char *oa_definitions_directory(const struct oa_settings *settings);

/* Opens the chip's file, in `directory` or one level below. Returns the descriptor or a negative errno. */
int oa_definitions_open(const char *directory, const struct oa_chip *chip);

/* In order of preference. */
enum {
	OA_KEPT_WANTED,
	OA_KEPT_RENDER,
	OA_KEPT_COMPUTE,
	OA_KEPT_BUILTIN,
	OA_KEPT_FIRST,
	OA_KEPT_COUNT
};

/* A file can have a thousand sets, so only those that may run are kept whole. */
struct oa_catalog {
	char **names; /* of all sets, in the order of the files */
	size_t count, capacity;
	struct oa_set *kept[OA_KEPT_COUNT];
	char wanted[OA_NAME_MAX];
	const struct oa_set *refused; /* one of Intel's that the kernel would not take */
	bool has_intel_sets;
	char problem[OA_PROBLEM_MAX]; /* why a file was refused, or empty */
};

/*
 * Fills an empty catalog. `fd` is what oa_definitions_open() returned, error or not; `wanted` is a set's name
 * or empty. A file that is refused contributes nothing but `problem`.
 */
void oa_catalog_load(struct oa_catalog *catalog, const struct oa_chip *chip, int fd, int data_fd,
                     const char *wanted);
void oa_catalog_clear(struct oa_catalog *catalog);

/* The built-in set is chosen from now on. False if there is none, or it is the one refused. */
bool oa_catalog_refuse(struct oa_catalog *catalog, const struct oa_set *set);

/* The most preferred set that can run on `device`, or on any if that is NULL. NULL if there is none. */
const struct oa_set *oa_catalog_choose(const struct oa_catalog *catalog, const struct oa_device *device);
