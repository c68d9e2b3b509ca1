/* What it costs to fold an OA report into the sums, beside what it costs to copy it, as read() must. */
#include "base/clock.h"
#include "unit/oa_fixture.h"

#define REPORTS 240 /* about one read's worth */
#define ROUNDS 200
#define TRIALS 15
#define TARGET_NS 500

static uint8_t stream[REPORTS * (8 + OA_REPORT_SIZE_MAX)], copy[sizeof(stream)];

static size_t make_stream(enum oa_format format)
{
	size_t head = format == OA_FORMAT_PEC64 ? 0 : 8, size = head + oa_format_size(format);
	size_t word = format == OA_FORMAT_PEC64 ? 8 : 4;

	for (size_t i = 0; i < sizeof(stream); i++)
		stream[i] = (uint8_t)(i * 2654435761u >> 13);
	for (uint64_t i = 0; i < REPORTS; i++) {
		uint64_t record = 1 | (uint64_t)size << 48;
		uint64_t header[] = { i % 4 ? 1u << 19 : 1u << 22, i * 120000, 0x20, i * 9000000 };

		memcpy(stream + i * size, &record, head);
		for (size_t j = 0; j < ARRAY_SIZE(header); j++)
			memcpy(stream + i * size + head + j * word, &header[j], word);
	}
	return REPORTS * size;
}

/* Nanoseconds for each report, in the best trial. Without a decoder it copies. */
static double measure(struct oa_decoder *decoder, size_t size)
{
	double best = INFINITY;

	for (int trial = 0; trial < TRIALS; trial++) {
		int64_t start_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);

		for (int round = 0; round < ROUNDS; round++) {
			if (!decoder)
				memcpy(copy, stream, size);
			else if (decoder->format == OA_FORMAT_PEC64)
				oa_decoder_feed_xe(decoder, stream, size);
			else
				oa_decoder_feed_i915(decoder, stream, size);
			__asm__ volatile("" : : "r"(copy) : "memory");
		}
		best = fmin(best,
		            (double)(clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / ROUNDS / REPORTS);
	}
	return best;
}

int main(void)
{
	static const uint32_t chips[] = { HASWELL, SKYLAKE, DG2, LUNAR_LAKE };

	printf("%-14s %10s %10s %16s\n", "OA reports of", "ns each", "copies", "of the target");
	for (size_t i = 0; i < ARRAY_SIZE(chips); i++) {
		struct oa_device device = fixture_device(chips[i]);
		size_t size = make_stream(oa_chip_format(device.chip));
		struct oa_decoder decoder;
		double ns;

		oa_decoder_init(&decoder, &device, true);
		ns = measure(&decoder, size);
		if (decoder.sums.pairs != (uint64_t)(REPORTS - 1) * ROUNDS * TRIALS) {
			fprintf(stderr, "the decoder left out pairs, so the time means nothing\n");
			return EXIT_FAILURE;
		}
		printf("%-14s %10.1f %10.1f %15.0f%%\n", device.chip->name, ns, ns / measure(NULL, size),
		       ns * 100 / TARGET_NS);
	}
	return EXIT_SUCCESS;
}
