"""Writes seeded recordings in the format of i915-perf-recorder, and metric definitions of our own.

Every counter starts just below its 32- or 40-bit limit, and the timestamp wraps half way. The values are
plausible, but no model of the hardware.
"""
import random
import struct
import uuid
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass
from xml.sax.saxutils import quoteattr

SAMPLE, REPORT_LOST, BUFFER_LOST = 1, 2, 3
VERSION, DEVICE, TOPOLOGY, CORRELATION = range(0x10000, 0x10004)
A45, A32U40, A24U40 = 5, 10, 12
TIME, CLOCK = ("GPU_TIME", 0), ("GPU_CLOCK", 0)
IDLE = 0xFFFFFFFF
PERIOD = 1 << 16  # ticks


@dataclass(frozen=True)
class Chip:
    device_id: int
    format: int
    limits: tuple  # the most slices, subslices in a slice, and EUs in a subslice
    shape: tuple  # how many of each there are
    hz: int
    threads: int = 7

    @property
    def eus(self):
        return self.shape[0] * self.shape[1] * self.shape[2]


def gen9(device_id, slices):
    return Chip(device_id, A32U40, (3, 4, 8), (slices, 3, 8), 12_000_000)


def gen12(device_id, subslices):
    return Chip(device_id, A32U40, (1, 6, 16), (1, subslices, 16), 19_200_000)


def xe_hp(device_id, cores):
    return Chip(device_id, A24U40, (1, 32, 16), (1, cores, 16), 38_400_000, 8)


# All that i915-perf-reader 1.27 knows.
CHIPS = {
    "hsw": Chip(0x0412, A45, (1, 2, 10), (1, 2, 10), 12_500_000),
    "bdw": Chip(0x1616, A32U40, (3, 3, 8), (1, 3, 8), 12_500_000),
    "chv": Chip(0x22b0, A32U40, (1, 2, 8), (1, 2, 8), 12_500_000),
    "bxt": Chip(0x5a84, A32U40, (1, 3, 8), (1, 3, 6), 19_200_000, 6),
    "glk": Chip(0x3184, A32U40, (1, 3, 8), (1, 3, 6), 19_200_000, 6),
    "sklgt2": gen9(0x1912, 1), "sklgt3": gen9(0x1926, 2), "sklgt4": gen9(0x193b, 3),
    "kblgt2": gen9(0x5912, 1), "kblgt3": gen9(0x5926, 2),
    "cflgt2": gen9(0x3e92, 1), "cflgt3": gen9(0x3ea5, 2),
    "icl": Chip(0x8a52, A32U40, (1, 8, 8), (1, 8, 8), 19_200_000),
    "ehl": Chip(0x4571, A32U40, (1, 4, 8), (1, 4, 8), 19_200_000),
    "tglgt1": gen12(0x9a60, 2), "tglgt2": gen12(0x9a49, 6), "rkl": gen12(0x4c8a, 2),
    "dg1": gen12(0x4905, 6), "adl": gen12(0x46a6, 6),
    "acmgt1": xe_hp(0x56a5, 8), "acmgt2": xe_hp(0x56a3, 16), "acmgt3": xe_hp(0x56a0, 32),
    "mtlgt2": xe_hp(0x7d45, 4), "mtlgt3": xe_hp(0x7d55, 8),
}


def layout(report_format):
    """Maps each raw counter to the offsets of its low word and of its fifth byte, if it has one."""
    if report_format == A45:
        fields = {("A", n): (12 + 4 * n, None) for n in range(45)}
    else:
        wide = range(32) if report_format == A32U40 else [*range(4, 24), *range(28, 32)]
        fields = {("A", n): (16 + 4 * n, 160 + n if n in wide else None) for n in range(36)}
        fields[CLOCK] = (12, None)
        if report_format == A24U40:
            fields.update({("A", 36): (160, None), ("A", 37): (184, None)})
    for n in range(8):
        fields["B", n], fields["C", n] = (192 + 4 * n, None), (224 + 4 * n, None)
    return fields


def record(kind, payload=b""):
    payload += bytes(-len(payload) % 8)
    return struct.pack("<IHH", kind, 0, 8 + len(payload)) + payload


def topology(chip):
    def mask(count, size):
        return ((1 << count) - 1).to_bytes(size, "little")

    (max_slices, max_subslices, max_eus), (slices, subslices, eus) = chip.limits, chip.shape
    subslice_stride, eu_stride = (max_subslices + 7) // 8, (max_eus + 7) // 8
    masks = mask(slices, 1) + b"".join(mask(subslices * (s < slices), subslice_stride)
                                       for s in range(max_slices))
    head = struct.pack("<8H", 0, *chip.limits, 1, subslice_stride, len(masks), eu_stride)
    return head + masks + b"".join(mask(eus * (s < slices and ss < subslices), eu_stride)
                                   for s in range(max_slices) for ss in range(max_subslices))


def preamble(chip, set_name, hz=None):
    device = struct.pack("<Q7I256s40sI", hz or chip.hz, chip.device_id, 6, 300_000_000, 2_400_000_000, 0, 0,
                         chip.format, set_name.encode(), b"", 0)
    return [record(VERSION, struct.pack("<II", 1, 0)), record(DEVICE, device),
            record(TOPOLOGY, topology(chip))]


def reports(chip, seed, count=24, correlation_shift=0):
    """Records of reports, between the correlation points that i915-perf-reader needs."""
    def correlation(at):
        cpu_ns = 10**12 + at * 10**9 // chip.hz
        return record(CORRELATION, struct.pack("<QQ", cpu_ns, at >> correlation_shift))

    rng, fields = random.Random(seed), layout(chip.format)
    clock = CLOCK if CLOCK in fields else ("C", 2)
    # The 40-bit counters sum over EUs; the others count at most once a clock.
    rates = {key: rng.uniform(0.02, 0.25) * (chip.eus if high else 1) for key, (_, high) in fields.items()}
    least_clocks = PERIOD * count * 300e6 / chip.hz
    values = {key: -1 - int(rate * least_clocks * rng.uniform(0, 0.1)) for key, rate in rates.items()}
    tick = (1 << 32) - PERIOD * (count // 2) - 8
    records = [correlation(tick - 1000)]
    for n in range(count):
        if switched := n % 6 == 0:
            context, mhz = (0x20, 0x40, IDLE, 0x60)[n // 6 % 4], rng.randrange(300, 2400, 50)
        valid = context != IDLE and (switched or chip.format != A24U40)
        report = bytearray(256)
        # Bit 25 is Gen8's for a valid context, and bit 16 that of the later chips.
        struct.pack_into("<III", report, 0, (1 << 22 if switched else 1 << 19) | valid * (1 << 25 | 1 << 16),
                         tick % (1 << 32), context)
        for key, (low, high) in fields.items():
            struct.pack_into("<I", report, low, values[key] % (1 << 32))
            if high:
                report[high] = values[key] >> 32 & 0xFF
        records.append(record(SAMPLE, bytes(report)))

        clocks, load = PERIOD * mhz * 10**6 // chip.hz, rng.uniform(0.3, 1) * (context != IDLE)
        for key, rate in rates.items():
            values[key] += clocks if key == clock else int(clocks * rate * load * rng.uniform(0.97, 1))
        if tick < 1 << 32 <= tick + PERIOD:
            records.append(correlation((1 << 32) - 2))
        tick += PERIOD
    return records + [correlation(tick)]


def set_names(path):
    return [element.get("symbol_name") for element in ElementTree.parse(path).iter("set")]


def definitions(sets):
    """XML for {set: ({counter: (units, equation)}, {block type: [(address, value)]})}."""
    lines = ["<metrics>"]
    for name, (counters, registers) in sets.items():
        guid = uuid.uuid5(uuid.NAMESPACE_OID, repr((name, registers)))
        lines.append(f'<set symbol_name="{name}" hw_config_guid="{guid}">')
        for counter, (units, equation) in counters.items():
            data_type = "float" if units == "percent" else "uint64"
            lines.append(f'<counter symbol_name="{counter}" data_type="{data_type}" units="{units}" '
                         f'equation={quoteattr(equation)}/>')
        for kind, pairs in registers.items():
            lines.append(f'<register_config type="{kind}">')
            lines += [f'<register address="{address:#x}" value="{value:#x}"/>' for address, value in pairs]
            lines.append("</register_config>")
        lines.append("</set>")
    return "\n".join([*lines, "</metrics>\n"])
