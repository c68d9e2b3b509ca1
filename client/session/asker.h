#pragma once

#include "base/field.h"

/* The next layer of a session, to which a layer passes its questions. `ask` is as session_call_text(). */
struct asker {
	int (*ask)(void *context, const char *method, const char *params, const char **ret);
	void *context;
};

/* Borrows `params`. */
static inline int asker_ask(struct asker asker, const char *method, struct json_object *params,
                            const char **ret)
{
	return asker.ask(asker.context, method, params ? field_encode(params) : NULL, ret);
}

/* The same with a tree for the caller, which is NULL if the answer is. */
static inline int asker_ask_tree(struct asker asker, const char *method, struct json_object *params,
                                 struct json_object **ret)
{
	const char *text = NULL;
	int r = asker_ask(asker, method, params, &text);

	if (r == 0)
		*ret = json_tokener_parse(text);
	return r;
}
