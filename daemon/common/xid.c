#include "common/xid.h"

#include <hwmond/cleanup.h>

static const char *const meanings[] = {
	[0] = "no error",
	[8] = "a program's work timed out",
	[13] = "a program raised an exception on the GPU",
	[31] = "a program used an invalid address on the GPU",
	[32] = "a command stream was corrupt",
	[38] = "the firmware failed",
	[43] = "a program's work was stopped after a fault",
	[45] = "a program's work was removed, after an earlier error or its end",
	[48] = "uncorrectable ECC error",
	[54] = "a power cable is not connected",
	[62] = "a microcontroller of the GPU halted",
	[63] = "a row or page of memory is marked for replacement",
	[64] = "a row or page of memory could not be replaced",
	[68] = "the video decoder raised an exception",
	[74] = "an NVLink failed",
	[79] = "the GPU fell off the bus",
	[92] = "correctable ECC errors are frequent",
	[94] = "uncorrectable ECC error, confined to one program",
	[95] = "uncorrectable ECC error that affects every program",
	[109] = "a context switch timed out",
	[119] = "the GSP firmware did not answer",
	[120] = "the GSP firmware failed",
	[140] = "an ECC error was not recovered from",
	[154] = "the driver asks for another recovery action",
};

const char *xid_meaning(unsigned code)
{
	return code < ARRAY_SIZE(meanings) && meanings[code] ? meanings[code]
	                                                     : "see NVIDIA's catalogue of XIDs";
}

bool xid_is_notice(unsigned code)
{
	return code == 45 || code == 63 || code == 92;
}
