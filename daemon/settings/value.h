#pragma once

#include "model/setting.h"

#define VALUE_PROBLEM_MAX 400

/* Stores `text` in the setting's field below `base`. On failure, `problem` says what would be valid. */
int setting_assign(const struct setting *setting, const char *text, void *base,
                   char problem[static VALUE_PROBLEM_MAX]);
