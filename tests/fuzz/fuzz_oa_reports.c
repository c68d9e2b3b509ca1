/* The first byte picks the chip and the driver; the rest is what a read of the stream returned. */
#include "fuzz/fuzz.h"
#include "unit/oa_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t chips[] = { HASWELL, SKYLAKE, DG2, LUNAR_LAKE };
	struct oa_decoder decoder;
	struct oa_device device;

	if (size == 0)
		return 0;
	device = fixture_device(chips[data[0] % 4]);
	oa_decoder_init(&decoder, &device, true);
	(data[0] & 4 ? oa_decoder_feed_xe : oa_decoder_feed_i915)(&decoder, data + 1, size - 1);

	if (decoder.sums.fields[OA_FIELD_TIME] > decoder.sums.pairs * decoder.ticks_max ||
	    decoder.sums.switches > decoder.sums.pairs)
		abort();
	return 0;
}
