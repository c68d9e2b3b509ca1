"""hwmond --decode-oa against i915-perf-reader, which has its own decoder and its own compiled equations."""
import dataclasses
import itertools
import json
import re
import struct
import subprocess

import pytest
from harness import BUILD, PATIENCE, shared_data
from i915_perf_file import (A45, BUFFER_LOST, CHIPS, PERIOD, REPORT_LOST, SAMPLE, definitions, layout,
                            preamble, record, reports, set_names)

SKYLAKE = CHIPS["sklgt2"]


def decode(folder, records, definitions_folder=None):
    (folder / "ours").write_bytes(b"".join(records))
    (folder / "empty.conf").touch()
    return subprocess.run([BUILD / "hwmond", "--config", folder / "empty.conf",
                           "--decode-oa", folder / "ours",
                           "--set", f"oa.definitions={definitions_folder or folder}"],
                          capture_output=True, text=True, timeout=PATIENCE)


def counters_of(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line)["counters"] for line in done.stdout.splitlines()]


def ask_reader(folder, chipset, set_name, seed):
    """Returns the reports, and for each pair the reader's values with its two known errors undone."""
    chip, dg2 = CHIPS[chipset], chipset.startswith("acm")
    records = reports(chip, seed, correlation_shift=dg2)
    # On DG2 it halves the ticks, so it is told half the frequency.
    (folder / "theirs").write_bytes(b"".join(preamble(chip, set_name, chip.hz >> dg2) + records))
    text = subprocess.run(["i915-perf-reader", "-c", "all", "-r", folder / "theirs"], check=True, text=True,
                          capture_output=True, timeout=PATIENCE).stdout
    pairs = []
    for block in re.split(r"^ report\d+ = .*\n", text, flags=re.M)[1:]:
        found = re.findall(r"^   (\w+): (\S+)$", block.split("Time: CPU")[0], re.M)
        pairs.append({name: float(value) if "." in value else int(value) for name, value in found})
    return records, pairs


def compare(folder, chipset, set_name, seed):
    records, theirs = ask_reader(folder, chipset, set_name, seed)
    chip = CHIPS[chipset]
    ours = counters_of(decode(folder, preamble(chip, set_name) + records, shared_data("oa-metrics")))
    assert len(ours) == 23 and len(theirs) >= 22
    for our_pair, their_pair in zip(ours, theirs):
        assert our_pair["GpuTime"] == PERIOD * 10**9 // chip.hz
        assert set(our_pair) == set(their_pair)
        for name, value in their_pair.items():
            if chipset.startswith("mtl") and "Occupancy" in name:  # it takes 7 threads for 8
                assert our_pair[name] == pytest.approx(value * 7 / 8, abs=1e-3), name
            elif isinstance(value, int):
                assert our_pair[name] == value, name
            else:
                assert f"{our_pair[name]:f}" == f"{value:f}", name


@pytest.mark.parametrize("chipset", CHIPS)
def test_render_set_equals_the_readers(tmp_path, chipset):
    shared_data("oa-metrics")
    compare(tmp_path, chipset, "RenderBasic", seed=1)


@pytest.mark.slow
@pytest.mark.parametrize("chipset", CHIPS)
def test_every_set_equals_the_readers(tmp_path, chipset):
    for seed, set_name in enumerate(set_names(shared_data(f"oa-metrics/i915/oa-{chipset}.xml")), 2):
        compare(tmp_path, chipset, set_name, seed)


@pytest.mark.parametrize("chipset", ["bdw", "sklgt2", "icl", "tglgt2", "adl", "acmgt3", "mtlgt3"])
def test_built_in_set_agrees_with_the_readers_render_set(tmp_path, chipset):
    records, theirs = ask_reader(tmp_path, chipset, "RenderBasic", seed=1)
    ours = counters_of(decode(tmp_path, preamble(CHIPS[chipset], "Builtin") + records))
    assert len(theirs) >= 22
    for our_pair, their_pair in zip(ours, theirs):
        assert {"GpuBusy", "AvgGpuCoreFrequency", "PsThreads", "EuActive", "EuStall"} <= set(our_pair)
        their_pair = {name.replace("Xve", "Eu"): value for name, value in their_pair.items()}
        for name, value in our_pair.items():
            assert value == pytest.approx(their_pair[name], rel=1e-5, abs=1e-3), name


@pytest.mark.quick
@pytest.mark.parametrize("chipset", ["hsw", "sklgt2", "acmgt3"])
def test_every_raw_counter_of_each_format_is_read_across_its_wrap(tmp_path, chipset):
    chip = CHIPS[chipset]
    fields = {f"{bank} {n}": place for (bank, n), place in layout(chip.format).items()}
    (tmp_path / f"oa-{chipset}.xml").write_text(definitions(
        {"Raw": ({name.replace(" ", ""): ("events", f"{name} READ") for name in fields}, {})}))
    records = reports(chip, seed=3)
    samples = [item[8:] for item in records if int.from_bytes(item[:4], "little") == SAMPLE]

    def step(before, after, low, high):
        first, second = (struct.unpack_from("<I", report, low)[0] + (report[high] << 32 if high else 0)
                         for report in (before, after))
        return (second - first) % (1 << (40 if high else 32))

    assert counters_of(decode(tmp_path, preamble(chip, "Raw") + records)) == [
        {name.replace(" ", ""): step(*pair, *place) for name, place in fields.items()}
        for pair in itertools.pairwise(samples)]


def test_lost_reports_are_spanned_and_an_overflow_is_not(tmp_path):
    samples = [item for item in reports(SKYLAKE, 1) if item[0] == SAMPLE][:7]
    samples[2], samples[5] = record(REPORT_LOST), record(BUFFER_LOST)
    ours = counters_of(decode(tmp_path, preamble(SKYLAKE, "Builtin") + samples))
    assert [round(pair["GpuTime"] * SKYLAKE.hz / 1e9 / PERIOD) for pair in ours] == [1, 2, 1]
    assert all(0 < pair["EuActive"] < 25 for pair in ours)


def test_definitions_are_found_one_level_down(tmp_path):
    for folder, value in (("i915", "1"), ("xe", "2")):
        (tmp_path / folder).mkdir()
        text = definitions({"Mine": ({"N": ("number", value)}, {})})
        (tmp_path / folder / "oa-sklgt2.xml").write_text(text)
    assert counters_of(decode(tmp_path, preamble(SKYLAKE, "Mine") + reports(SKYLAKE, 1)))[0] == {"N": 1}


@pytest.mark.parametrize("records, complaint", [
    ([], "not a recording"),
    ([b"#!/bin/sh\necho\n"], "not a recording"),
    (preamble(SKYLAKE, "Builtin")[:2], "does not describe a device and its topology"),
    (preamble(SKYLAKE, "Builtin") + [record(SAMPLE, bytes(64))], "wrong size"),
    (preamble(SKYLAKE, "Builtin") + [bytes(8)], "smaller than its own header"),
    (preamble(SKYLAKE, "RenderBasic"), "needs oa-sklgt2.xml"),
    (preamble(dataclasses.replace(SKYLAKE, device_id=0x1234), "Builtin"), "device id 1234"),
    (preamble(dataclasses.replace(SKYLAKE, format=A45), "Builtin"), "format 5"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_recording_is_refused_with_the_cause(tmp_path, records, complaint):
    done = decode(tmp_path, records)
    assert (done.returncode, done.stdout) == (1, "") and complaint in done.stderr


def test_truncated_recording_yields_what_it_has_and_fails(tmp_path):
    records = preamble(SKYLAKE, "Builtin") + reports(SKYLAKE, 1)[:5]
    done = decode(tmp_path, [b"".join(records)[:-10]])
    assert done.returncode == 1 and len(done.stdout.splitlines()) == 2 and "cut short" in done.stderr


def test_broken_definitions_are_refused_with_name_and_line(tmp_path):
    (tmp_path / "oa-sklgt2.xml").write_text(definitions({"Mine": ({"N": ("number", "1 2 POW")}, {})}))
    done = decode(tmp_path, preamble(SKYLAKE, "Mine"))
    assert done.returncode == 1 and 'oa-sklgt2.xml, line 3: bad equation: unknown word "POW"' in done.stderr
