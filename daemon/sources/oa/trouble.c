#include "sources/oa/trouble.h"

#include <stdarg.h>
#include <string.h>

enum state oa_trouble_say(struct oa_trouble *trouble, enum state state, const char *remedy,
                          const char *format, ...)
{
	va_list arguments;

	trouble->remedy = remedy;
	va_start(arguments, format);
	vsnprintf(trouble->text, sizeof(trouble->text), format, arguments);
	va_end(arguments);
	return state;
}

enum state oa_trouble_of_sleep(struct oa_trouble *trouble)
{
	return oa_trouble_say(trouble, STATE_PAUSED, NULL, "its stream is closed while the machine sleeps");
}

enum state oa_trouble_of_stall(struct oa_trouble *trouble)
{
	return oa_trouble_say(trouble, STATE_STALLED, NULL, "its driver has not answered yet");
}

/* Completes "cannot ...". */
static const char *describe_stage(struct oa_outcome outcome)
{
	if (outcome.stage == OA_STAGE_READ)
		return "read the OA stream";
	if (outcome.stage == OA_STAGE_OPEN)
		return "open the OA stream";
	if (outcome.stage == OA_STAGE_CONFIGURE)
		return "give the set's registers to the kernel";
	return outcome.result == -ENOENT ? "open its render node in /dev/dri"
	                                 : "ask the driver about the GPU";
}

enum state oa_trouble_of_errand(struct oa_trouble *trouble, const struct drm_card *card,
                                struct oa_outcome outcome)
{
	switch (-outcome.result) {
	case ECANCELED:
		return oa_trouble_of_sleep(trouble);
	case EBUSY:
		/* Before any call, it is the lane that still waits for this GPU. */
		if (outcome.stage == OA_STAGE_PROBE)
			return oa_trouble_of_stall(trouble);
		return oa_trouble_say(trouble, STATE_BUSY, NULL,
		                      "another program holds the OA stream; trying again");
	case EACCES:
	case EPERM:
		return oa_trouble_say(trouble, STATE_DENIED, "sudo systemctl start hwmond",
		                      "cannot %s: that needs CAP_PERFMON and access to /dev/dri/%s",
		                      describe_stage(outcome), card->render);
	case EOPNOTSUPP:
		return oa_trouble_say(trouble, STATE_UNSUPPORTED, NULL,
		                      "this kernel's %s driver has no OA for it (it may need a newer kernel; "
		                      "virtual functions have none)",
		                      card->driver);
	default:
		return oa_trouble_say(trouble, STATE_FAILED, NULL, "cannot %s: %s", describe_stage(outcome),
		                      strerror(-outcome.result));
	}
}

enum state oa_trouble_of_catalog(struct oa_trouble *trouble, const struct oa_catalog *catalog,
                                 const struct oa_chip *chip, const struct oa_settings *settings)
{
	if (catalog->problem[0])
		return oa_trouble_say(trouble, STATE_FAILED, OA_REMEDY_INSTALL, "%s", catalog->problem);
	if (catalog->has_intel_sets)
		return oa_trouble_say(trouble, STATE_UNSUPPORTED, NULL,
		                      "oa-%s.xml has no set for this revision of the chip", chip->chipset);
	return oa_trouble_say(trouble, STATE_UNSUPPORTED, OA_REMEDY_INSTALL,
	                      "its counters need Intel's oa-%s.xml in %s", chip->chipset,
	                      oa_definitions_directory(settings));
}
