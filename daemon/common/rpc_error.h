/* The protocol's error codes. */
#pragma once

#include <errno.h>

enum rpc_error {
	ERROR_PARSE = -32700,
	ERROR_REQUEST = -32600,
	ERROR_METHOD = -32601,
	ERROR_PARAMS = -32602,
	ERROR_INTERNAL = -32603,
	ERROR_DENIED = -32001,
	ERROR_LIMIT = -32002,
	ERROR_UNAVAILABLE = -32003,
};

/* What hwmond_call() returns for the code. */
static inline int rpc_error_to_errno(int code)
{
	switch (code) {
	case ERROR_METHOD:
		return -EOPNOTSUPP;
	case ERROR_PARAMS:
		return -EINVAL;
	case ERROR_DENIED:
		return -EACCES;
	case ERROR_LIMIT:
		return -E2BIG;
	case ERROR_UNAVAILABLE:
		return -EBUSY;
	default:
		return -EREMOTEIO;
	}
}
