/* Takes a child process down to the user, groups and capabilities that its role needs. */
#pragma once

#include "sources/sampler.h"
#include "supervisor/accounts.h"

/* Becomes `account` (unless NULL) with only the declared groups and capabilities, for good. */
int sandbox_drop(const struct account *account, const struct privileges *privileges);
