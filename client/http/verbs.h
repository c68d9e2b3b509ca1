#pragma once

#include "verb.h"

int http_verb_web(struct invocation *invocation);
int http_verb_prometheus(struct invocation *invocation);
