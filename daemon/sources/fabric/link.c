#include "sources/fabric/link.h"

#include <ctype.h>
#include <hwmond/cleanup.h>
#include <math.h>
#include <string.h>

#define GIGABITS_MOST 100000

enum fabric_kind fabric_kind_of(const char *driver, const char *node_type, const char *link_layer)
{
	/* Omni-Path calls its link layer InfiniBand, and EFA calls its own unknown. */
	if (strncmp(driver, "hfi", strlen("hfi")) == 0)
		return FABRIC_OMNIPATH;
	if (strncmp(driver, "efa", strlen("efa")) == 0)
		return FABRIC_EFA;
	if (strstr(node_type, "RNIC"))
		return FABRIC_IWARP;
	if (strcmp(link_layer, "Ethernet") == 0)
		return FABRIC_ROCE;
	return strcmp(link_layer, "Unknown") == 0 ? FABRIC_OTHER : FABRIC_INFINIBAND;
}

const char *fabric_kind_name(enum fabric_kind kind)
{
	static const char *const names[] = { "infiniband", "roce", "iwarp", "efa", "omnipath", "other" };

	return names[kind];
}

const char *fabric_state_parse(const char *text)
{
	/* enum ib_port_state. The last is an active port that is recovering from an error. */
	static const char *const names[] = { "down", "init", "armed", "active", "active" };

	return text[0] >= '1' && text[0] < '1' + (int)ARRAY_SIZE(names) && text[1] == ':'
	               ? names[text[0] - '1']
	               : NULL;
}

/* Up to FDR, InfiniBand is named for its signalling rate, which includes the line code. */
static double data_share(const char *generation)
{
	if (strcmp(generation, " FDR)") == 0)
		return 14.0625 / 14 * 64 / 66;
	if (strcmp(generation, " SDR)") == 0 || strcmp(generation, " DDR)") == 0 ||
	    strcmp(generation, " QDR)") == 0 || strcmp(generation, ")") == 0)
		return 8.0 / 10;
	return 1;
}

double fabric_rate_parse(const char *text, enum fabric_kind kind)
{
	char *unit;
	double gigabits = strtod(text, &unit);
	const char *lanes = strchr(unit, 'X'), *generation = lanes ? lanes + 1 : "";

	if (!isdigit((unsigned char)text[0]) || strncmp(unit, " Gb/sec", strlen(" Gb/sec")) != 0 ||
	    !(gigabits > 0 && gigabits <= GIGABITS_MOST))
		return NAN;
	if (kind == FABRIC_INFINIBAND)
		return round(gigabits * 1e9 / 8 * data_share(generation));
	/* The kernel prints any speed for which InfiniBand has no name, such as 1 Gb/s, as SDR. */
	return strcmp(generation, " SDR)") == 0 ? NAN : gigabits * 1e9 / 8;
}
