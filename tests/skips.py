#!/usr/bin/python3
"""skips.py LIST DATA [UNIT_LOG...]: says what the tests skipped and why. With DATA present, a skip fails."""
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

UNIT_SKIP = re.compile(r"^\[ RUN +\] (\S+)\n((?:[^[].*\n)*)\[ +SKIPPED \] \1$", re.M)


def unit_skips(log: Path) -> Iterator[tuple[str, str]]:
    """What a cmocka test printed before it skipped is its reason."""
    for name, said in UNIT_SKIP.findall(log.read_text()):
        yield f"unit/{log.stem}::{name}", " ".join(said.split()) or "no reason given"


def main(skip_list: Path, data: Path, *logs: Path) -> int:
    tests: dict[str, set[str]] = defaultdict(set)
    skips = [tuple(line.rsplit("\t", 1)) for line in skip_list.read_text().splitlines()]
    for test, reason in skips + [skip for log in logs for skip in unit_skips(log)]:
        tests[reason].add(test)
    print(f"Skipped: {len(set().union(*tests.values())) or 'nothing'}")
    for reason, names in sorted(tests.items()):
        print(f"{len(names):5}  {reason}\n       in {', '.join(sorted({n.split('::')[0] for n in names}))}")
    if tests and data.is_dir():
        print(f"{data} is present, so every test should have run.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
