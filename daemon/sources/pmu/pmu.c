#include "sources/pmu/pmu.h"

#include "base/file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#define CPU_LIST_TEXT_MAX 4096

static int read_cpus(struct pmu *pmu)
{
	char text[CPU_LIST_TEXT_MAX];
	int r = file_read_text(pmu->dir_fd, text, sizeof(text), "cpumask");

	if (r == -ENOENT)
		r = file_read_text(pmu->dir_fd, text, sizeof(text), "cpus");
	pmu->any_cpu = r == -ENOENT;
	if (pmu->any_cpu)
		return 0;
	return r < 0 ? r : cpuset_parse(text, &pmu->cpus);
}

int pmu_open(int root_fd, const char *name, struct pmu *ret)
{
	AUTO_PMU struct pmu pmu = PMU_CLOSED;
	uint64_t type;
	int r;

	if (strchr(name, '/') || snprintf(pmu.name, sizeof(pmu.name), "%s", name) >= (int)sizeof(pmu.name))
		return -EINVAL;
	pmu.dir_fd = file_open(root_fd, O_PATH | O_DIRECTORY, PMU_DIRECTORY "/%s", name);
	if (pmu.dir_fd < 0)
		return pmu.dir_fd;
	r = file_read_u64(pmu.dir_fd, &type, "type");
	if (r < 0)
		return r;
	if (type > UINT32_MAX)
		return -EINVAL;
	pmu.type = type;
	r = read_cpus(&pmu);
	if (r < 0)
		return r;
	*ret = pmu;
	take_fd(&pmu.dir_fd);
	return 0;
}

void pmu_close(struct pmu *pmu)
{
	close_fd(&pmu->dir_fd);
}

int pmu_match(const char *pattern, const char *name)
{
	size_t stem = strcspn(pattern, "#");

	if (stem < 2 || !pattern[stem])
		return fnmatch(pattern, name, 0) == 0 ? 0 : -1;
	if (strncmp(pattern, name, stem - 1) != 0)
		return -1;
	return name[stem - 1] ? parse_numbered_name(name + stem - 1, "_") : 0;
}

static int config_word(const char *name, size_t length)
{
	static const char *const words[PMU_CONFIG_WORDS] = { "config", "config1", "config2" };

	for (int i = 0; i < PMU_CONFIG_WORDS; i++)
		if (strlen(words[i]) == length && strncmp(name, words[i], length) == 0)
			return i;
	return -1;
}

int pmu_format_parse(const char *text, struct pmu_format *ret)
{
	size_t length = strcspn(text, ":");
	int word = config_word(text, length);
	struct cpuset bits; /* bit ranges are written like CPU lists */

	if (word < 0 || !text[length] || cpuset_parse(text + length + 1, &bits) < 0 || !bits.words[0] ||
	    cpuset_next(&bits, 64) >= 0)
		return -EINVAL;
	*ret = (struct pmu_format){ .word = word, .mask = bits.words[0] };
	return 0;
}

int pmu_format_pack(const struct pmu_format *format, uint64_t value, uint64_t config[static PMU_CONFIG_WORDS])
{
	uint64_t packed = 0;

	for (uint64_t rest = format->mask; rest; rest &= rest - 1, value >>= 1)
		if (value & 1)
			packed |= rest & -rest;
	if (value)
		return -ERANGE;
	config[format->word] = (config[format->word] & ~format->mask) | packed;
	return 0;
}

static int set_field(const struct pmu *pmu, const char *name, uint64_t value, struct pmu_event *event)
{
	int word = config_word(name, strlen(name));
	struct pmu_format format = { .word = word, .mask = UINT64_MAX };
	char text[PMU_TERMS_MAX];

	if (word < 0) {
		int r = file_read_text(pmu->dir_fd, text, sizeof(text), "format/%s", name);

		if (r >= 0)
			r = pmu_format_parse(text, &format);
		if (r < 0)
			return r;
	}
	return pmu_format_pack(&format, value, event->config);
}

/* "umask=0x3", or "edge" for edge=1. An alias writes "gt=?" for a field that its user must give. */
static int apply_term(const struct pmu *pmu, char *term, struct pmu_event *event)
{
	const char *name = strsep(&term, "=");
	uint64_t value = 1;

	if (!name[0] || name[0] == '.' || strchr(name, '/'))
		return -EINVAL;
	if (term && strcmp(term, "?") == 0)
		return 0;
	if (term && parse_u64(term, &value) < 0)
		return -EINVAL;
	return set_field(pmu, name, value, event);
}

static double read_scale(const struct pmu *pmu, const char *alias)
{
	char text[64], *end;
	double scale;

	if (file_read_text(pmu->dir_fd, text, sizeof(text), "events/%s.scale", alias) <= 0)
		return NAN;
	scale = strtod(text, &end);
	return !*end && isfinite(scale) && scale > 0 ? scale : NAN;
}

static int apply_alias(const struct pmu *pmu, const char *alias, struct pmu_event *event)
{
	char text[PMU_TERMS_MAX], *rest = text;
	int r = file_read_text(pmu->dir_fd, text, sizeof(text), "events/%s", alias);

	while (r >= 0 && rest)
		r = apply_term(pmu, strsep(&rest, ","), event);
	event->scale = read_scale(pmu, alias);
	return r;
}

int pmu_encode(const struct pmu *pmu, const char *terms, struct pmu_event *ret)
{
	struct pmu_event event = { .type = pmu->type, .scale = NAN };
	char text[PMU_TERMS_MAX], *rest = text;

	/* Before Linux 6.16, arch/x86/events/amd/uncore.c never clears the memory controllers' counters. */
	event.saturates = pmu_match("amd_umc_#", pmu->name) >= 0;
	if (snprintf(text, sizeof(text), "%s", terms) >= (int)sizeof(text))
		return -EINVAL;
	while (rest) {
		char *term = strsep(&rest, ",");
		bool alias = term[0] && !strpbrk(term, "=/.") && file_exists(pmu->dir_fd, "events/%s", term);
		int r = alias ? apply_alias(pmu, term, &event) : apply_term(pmu, term, &event);

		if (r < 0)
			return r;
	}
	*ret = event;
	return 0;
}
