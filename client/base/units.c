#include "base/units.h"

#include <hwmond/cleanup.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

enum units units_of(const char *name)
{
	static const struct {
		const char *suffix;
		enum units units;
	} suffixes[] = {
		{ "bytes_per_second", UNITS_BYTES_PER_SECOND },
		{ "seconds_per_second", UNITS_RATIO },
		{ "per_second", UNITS_PER_SECOND },
		{ "ratio", UNITS_RATIO },
		{ "bytes", UNITS_BYTES },
		{ "seconds", UNITS_SECONDS },
		{ "hertz", UNITS_HERTZ },
		{ "watts", UNITS_WATTS },
		{ "joules", UNITS_JOULES },
		{ "celsius", UNITS_CELSIUS },
	};
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t tail = strlen(suffixes[i].suffix);

		if (length >= tail && strcmp(name + length - tail, suffixes[i].suffix) == 0)
			return suffixes[i].units;
	}
	return UNITS_COUNT;
}

static PRINTF_LIKE(1, 2) struct short_text print(const char *format, ...)
{
	struct short_text result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

static struct short_text three_digits(double value, const char *gap, const char *prefix, const char *unit)
{
	double size = fabs(value);

	if (size < 1 || size >= 1e6 || (!*prefix && size < 1000 && value == (int)value))
		return print("%.3g%s%s%s", value, gap, prefix, unit);
	return print("%.*f%s%s%s", size < 9.995 ? 2 : size < 99.95 ? 1 : 0, value, gap, prefix, unit);
}

static struct short_text scaled(double value, double base, const char *gap, const char *unit)
{
	static const char *const decimal[] = { "", "k", "M", "G", "T", "P" };
	static const char *const binary[] = { "", "Ki", "Mi", "Gi", "Ti", "Pi" };
	size_t power = 0;

	for (; fabs(value) >= 999.5 && power + 1 < ARRAY_SIZE(decimal); power++)
		value /= base;
	return three_digits(value, gap, base == 1024 ? binary[power] : decimal[power], unit);
}

static struct short_text format_seconds(double value)
{
	static const char *const fractions[] = { "", "m", "u", "n" };
	size_t power = 0;

	if (value >= 99.95 && value < 1e12) {
		long long whole = (long long)value;

		if (whole < 3600)
			return print("%lldm%02llds", whole / 60, whole % 60);
		if (whole < 86400)
			return print("%lldh%02lldm", whole / 3600, whole / 60 % 60);
		return print("%lldd%02lldh", whole / 86400, whole / 3600 % 24);
	}
	for (; value != 0 && fabs(value) < 0.9995 && power + 1 < ARRAY_SIZE(fractions); power++)
		value *= 1000;
	return three_digits(value, " ", fractions[power], "s");
}

struct short_text units_format(double value, enum units units)
{
	if (!isfinite(value))
		return print("-");
	switch (units) {
	case UNITS_PER_SECOND:
		return scaled(value, 1000, "", "/s");
	case UNITS_RATIO:
		return fabs(value) < 1e4 ? print("%.1f%%", value * 100) : print("%.3g%%", value * 100);
	case UNITS_BYTES:
		return scaled(value, 1024, " ", "B");
	case UNITS_BYTES_PER_SECOND:
		return scaled(value, 1000, " ", "B/s");
	case UNITS_SECONDS:
		return format_seconds(value);
	case UNITS_HERTZ:
		return scaled(value, 1000, " ", "Hz");
	case UNITS_WATTS:
		return scaled(value, 1000, " ", "W");
	case UNITS_JOULES:
		return scaled(value, 1000, " ", "J");
	case UNITS_CELSIUS:
		return three_digits(value, " ", "", "C");
	default:
		return scaled(value, 1000, "", "");
	}
}

struct short_text units_exact(double value)
{
	struct short_text shorter;

	if (!isfinite(value))
		return print("null");
	if (fabs(value) <= 0x1p53 && value == (double)(long long)value)
		return print("%lld", (long long)value);
	if (fabs(value) > 0x1p53)
		return print("%.16e", value);
	shorter = print("%.15g", value);
	return strtod(shorter.text, NULL) == value ? shorter : print("%.17g", value);
}
