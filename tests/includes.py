#!/usr/bin/python3
"""Checks that includes point one way: no module or folder lies on a circle, and the layers keep apart."""
import fnmatch
import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

ROOTS = ("daemon", "client")

# Files that match the first pattern may not include those that match the second, unless the third.
FORBIDDEN = (
    ("daemon/server/ingest/*", "daemon/server/transport/*", ""),
    ("daemon/server/ingest/*", "daemon/server/methods/*", ""),
    ("daemon/server/transport/*", "daemon/server/ingest/*", ""),
    ("daemon/server/transport/*", "daemon/server/methods/*", ""),
    ("daemon/server/transport/*", "daemon/server/access/*", "daemon/server/access/identity.h"),
    ("daemon/server/transport/*", "daemon/store/*", ""),
    ("daemon/common/*", "*", "daemon/common/*"),
    ("client/*", "daemon/*", "daemon/common/*"),
    ("client/stat/*", "client/top/*", ""),
)

Include = tuple[Path, Path]


def find_includes(tree: Path) -> Iterator[Include]:
    for root in ROOTS:
        for path in sorted((tree / root).rglob("*.[ch]")):
            for name in re.findall(r'^\s*#\s*include\s+"([^"]+)"', path.read_text(), re.M):
                places = (folder / name for folder in (path.parent, tree / root, tree / "daemon"))
                if target := next(filter(Path.exists, places), None):
                    yield path.relative_to(tree), target.resolve().relative_to(tree)


def find_circles(includes: list[Include], node_of: Callable[[Path], Path]) -> Iterator[str]:
    """Names one circle after another, each with the includes that make it."""
    edges: dict[Path, dict[Path, Include]] = defaultdict(dict)
    for include in includes:
        source, target = map(node_of, include)
        if source != target:
            edges[source].setdefault(target, include)
    while True:
        try:
            graphlib.TopologicalSorter(edges).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            steps = [edges[source][target] for source, target in zip(circle, circle[1:])]
            del edges[circle[0]][circle[1]]
            yield "circle: " + "; ".join(f"{source} includes {target}" for source, target in steps)


def folder_at(depth: int) -> Callable[[Path], Path]:
    return lambda path: Path(*path.parent.parts[:depth])


def find_faults(tree: Path) -> list[str]:
    includes = list(find_includes(tree))
    faults = [f"layers: {source} may not include {target}"
              for source, target in includes for sources, targets, allowed in FORBIDDEN
              if fnmatch.fnmatch(str(source), sources) and fnmatch.fnmatch(str(target), targets)
              and not fnmatch.fnmatch(str(target), allowed)]
    faults += find_circles(includes, lambda path: path.with_suffix(""))
    # A folder counts once by itself, and once as part of each folder above it.
    for depth in range(2, max(len(source.parts) for source, _ in includes)):
        faults += find_circles(includes, folder_at(depth))
    return list(dict.fromkeys(faults))


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(sys.argv[1] if len(sys.argv) > 1 else ".").resolve())) or None)
