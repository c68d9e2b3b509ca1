#include "settings/settings.h"
#include "sources/registry.h"

#include <assert.h>
#include <string.h>

#define FIELD(name) SETTING_FIELD(struct settings, general.name)
#define CHOICES(...)                                                                                         \
	.choices = (const char *const[])                                                                     \
	{                                                                                                    \
		__VA_ARGS__, NULL                                                                            \
	}
#define MINUTE_MS INT64_C(60000)
#define DAY_MS (1440 * MINUTE_MS)

const char *const tier_names[TIER_COUNT + 1] = { "public", "monitor", "admin", NULL };

static const struct setting sampling[] = {
	{ "period", SETTING_DURATION, FIELD(period_ms), "1s",
	  "How often everything is sampled. A monitor's subscription can speed sampling up while it lasts.",
	  CHOICES("1s", "500ms", "200ms", "100ms") },
};

static const struct setting access_keys[] = {
	{ "public", SETTING_BOOL, FIELD(public_open), "yes",
	  "Whether users outside the monitor group get any data." },
	{ "monitor_group", SETTING_TEXT, FIELD(monitor_group), "hwmond-monitor",
	  "The name or number of the group whose members get fine data, see all processes and may pause." },
	{ "public_step", SETTING_DURATION, FIELD(public_step_ms), "1s",
	  "The finest step of the public tier's data.", CHOICES("1s", "10s", "1m") },
	{ "sensitive_step", SETTING_DURATION, FIELD(sensitive_step_ms), "10s",
	  "The same for sensitive metrics: power, OA and per-CPU core counters. It is never finer than "
	  "public_step. Coarse data lowers what leaks about other users' work, and does not end it.",
	  CHOICES("1s", "10s", "1m") },
	{ "monitor_step", SETTING_DURATION, FIELD(monitor_step_ms), "100ms",
	  "The finest step of the monitor tier's data.", CHOICES("100ms", "1s", "10s", "1m") },
	{ "container_socket", SETTING_PATH, FIELD(container_socket), "",
	  "A second socket, in a directory of its own, for mounting into containers. A caller there "
	  "sees only the processes of its pid namespace, and its own workload. As a service the default is "
	  "/run/hwmond-public/hwmond.sock, and a socket that systemd passes takes its place. A change needs "
	  "a restart." },
	{ "container_tier", SETTING_CHOICE, FIELD(container_tier), "public",
	  "The highest tier on that socket. Root in a container is root to the host, so raise it with care.",
	  .choices = tier_names },
};

static const struct setting history[] = {
	{ "directory", SETTING_PATH, FIELD(history_directory), "",
	  "Where history is kept across restarts, in a folder named history that hwmond makes there. As a "
	  "service the default is /var/lib/hwmond. A change needs a restart." },
	{ "memory", SETTING_SIZE, FIELD(history_memory_bytes), "512MiB",
	  "The most memory that the ring may grow to. With too many series for it, history gets shorter.",
	  .min = 1 << 20, .max = INT64_C(1) << 40 },
	{ "keep_seconds", SETTING_DURATION, FIELD(keep_seconds_ms), "15m", "How long steps of 1 s are kept.",
	  .min = MINUTE_MS, .max = DAY_MS },
	{ "keep_ten_seconds", SETTING_DURATION, FIELD(keep_tens_ms), "3h", "How long steps of 10 s are kept.",
	  .min = MINUTE_MS, .max = 7 * DAY_MS },
	{ "keep_minutes", SETTING_DURATION, FIELD(keep_minutes_ms), "24h",
	  "How long steps of 1 minute are kept.", .min = 10 * MINUTE_MS, .max = 31 * DAY_MS },
};

static const struct {
	const char *name, *help;
	const struct setting *keys;
	size_t key_count;
} general[] = {
	{ "sampling", "The clock that all sources share.", sampling, ARRAY_SIZE(sampling) },
	{ "access", "Who may see what.", access_keys, ARRAY_SIZE(access_keys) },
	{ "history", "What is kept, and where.", history, ARRAY_SIZE(history) },
};

static void describe_source(const struct source *source, size_t index, struct settings_section *ret)
{
	assert(source->setting_count < SECTION_KEYS_MAX);
	*ret = (struct settings_section){ source->name, source->help,
		                          .key_count = 1 + source->setting_count };
	ret->keys[0] = (struct setting){ "enabled", SETTING_BOOL, FIELD(enabled[0]), "yes",
		                         "Whether this source runs." };
	ret->keys[0].offset += index;
	for (size_t i = 0; i < source->setting_count; i++) {
		assert(source->settings[i].offset + source->settings[i].size <= SOURCE_SETTINGS_MAX);
		ret->keys[1 + i] = source->settings[i];
		ret->keys[1 + i].offset += offsetof(struct settings, sources) + index * SOURCE_SETTINGS_MAX;
	}
}

bool settings_section(size_t index, struct settings_section *ret)
{
	const struct source *source;

	if (index < ARRAY_SIZE(general)) {
		*ret = (struct settings_section){ general[index].name, general[index].help,
			                          .key_count = general[index].key_count };
		memcpy(ret->keys, general[index].keys, ret->key_count * sizeof(struct setting));
		return true;
	}
	source = registry_source(index - ARRAY_SIZE(general));
	if (!source || source == &source_daemon)
		return false;
	describe_source(source, index - ARRAY_SIZE(general), ret);
	return true;
}
