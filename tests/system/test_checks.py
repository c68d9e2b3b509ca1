"""The project's own checks can fail."""
import os
import subprocess
import sys

import pytest
from harness import ROOT

pytestmark = [pytest.mark.quick, pytest.mark.release]


def run(*argv, **options):
    return subprocess.run([sys.executable, *argv], capture_output=True, text=True, **options)


def includes(tmp_path, files):
    for name, included in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(f'#include "{header}"\n' for header in included.split()))
    return run(ROOT / "tests/includes.py", tmp_path)


def test_includes_that_point_one_way_pass(tmp_path):
    done = includes(tmp_path, {"daemon/a/x.c": "a/x.h b/y.h", "daemon/a/x.h": "", "daemon/b/y.h": ""})
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("files, fault", [
    ({"daemon/a/x.c": "a/y.h", "daemon/a/x.h": "", "daemon/a/y.c": "a/x.h", "daemon/a/y.h": ""}, "circle"),
    ({"client/a/x.c": "b/y.h", "client/b/y.h": "", "client/b/z.c": "a/w.h", "client/a/w.h": ""}, "circle"),
    ({"daemon/server/ingest/x.c": "server/methods/y.h", "daemon/server/methods/y.h": ""}, "layers"),
    ({"client/a/x.c": "store/y.h", "daemon/store/y.h": ""}, "layers"),
], ids=["modules", "folders", "server", "client"])
def test_a_circle_or_a_crossed_layer_fails(tmp_path, files, fault):
    done = includes(tmp_path, files)
    assert done.returncode == 1 and done.stderr.startswith(fault)


def test_skips_are_listed_and_fail_where_the_data_is(tmp_path):
    (tmp_path / "conftest.py").write_text((ROOT / "tests/conftest.py").read_text())
    (tmp_path / "test_one.py").write_text("import pytest\ndef test_a(): pytest.skip('no moon')\n")
    (tmp_path / "test_two.log").write_text("[ RUN      ] ran\n[       OK ] ran\n"
                                           "[ RUN      ] left\nno sun\n[  SKIPPED ] left\n")
    run("-m", "pytest", "-p", "no:cacheprovider", cwd=tmp_path, check=True,
        env={**os.environ, "HWMOND_SKIPS": "list"})
    command = ROOT / "tests/skips.py", "list", "data", "test_two.log"
    done = run(*command, cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.split() == "Skipped: 2 1 no moon in test_one.py 1 no sun in unit/test_two".split()
    (tmp_path / "data").mkdir()
    assert run(*command, cwd=tmp_path).returncode == 1
