/* Why a GPU is not sampled, in the words of `status`. Each function returns the state that goes with them. */
#pragma once

#include "model/state.h"
#include "sources/oa/catalog.h"
#include "sources/oa/errand.h"

#define OA_REMEDY_INSTALL "apt-get source mesa && sudo hwmond-install-oa mesa_*.orig.tar.?z"

struct oa_trouble {
	char text[OA_PROBLEM_MAX];
	const char *remedy;
};

enum state oa_trouble_say(struct oa_trouble *trouble, enum state state, const char *remedy,
                          const char *format, ...) PRINTF_LIKE(4, 5);
enum state oa_trouble_of_sleep(struct oa_trouble *trouble);
enum state oa_trouble_of_stall(struct oa_trouble *trouble);
enum state oa_trouble_of_errand(struct oa_trouble *trouble, const struct drm_card *card,
                                struct oa_outcome outcome);
enum state oa_trouble_of_catalog(struct oa_trouble *trouble, const struct oa_catalog *catalog,
                                 const struct oa_chip *chip, const struct oa_settings *settings);
