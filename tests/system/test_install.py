"""What `make install` lays down. The guest tests run it under systemd."""
import os
import subprocess

import pytest

from harness import ROOT

pytestmark = pytest.mark.release


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make(target, stage, *variables):
    # Other tests are using the build, so nothing in it may be made again.
    env = {key: value for key, value in os.environ.items() if key != "MAKEFLAGS"}
    run("make", "-C", ROOT, "--old-file=all", target, f"DESTDIR={stage}", "PREFIX=/opt/hw", *variables,
        env=env, umask=0o077)


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")
            if path.is_symlink() or not path.is_dir()}


def test_installed_tree_is_whole_and_uninstall_removes_it(tmp_path):
    make("install", tmp_path)
    prefix = tmp_path / "opt/hw"
    assert files(prefix / "include") == {"hwmond/hwmond.h"}
    assert files(prefix / "bin") == {"hwmonctl"}
    assert {"sbin/hwmond", "lib/libhwmond.so", "lib/pkgconfig/hwmond.pc", "lib/sysusers.d/hwmond.conf",
            "share/man/man8/hwmond.8", "share/man/man1/hwmonctl.1"} <= files(prefix)
    for path in tmp_path.rglob("*"):
        assert path.resolve(strict=True).is_relative_to(tmp_path), path
        assert path.stat().st_mode & 0o026 == 0o004, path
    for name in "hwmond", "hwmond-prometheus":
        assert "\nExecStart=/opt/hw/" in (prefix / f"lib/systemd/system/{name}.service").read_text()
    for verb in "top", "web":
        assert f"hwmonctl {verb}" in run(prefix / "bin/hwmonctl", verb, "--help")
    run(prefix / "sbin/hwmond", "--check-config", "--config", tmp_path / "etc/hwmond/hwmond.conf")

    make("uninstall", tmp_path)
    assert files(tmp_path) == set()


def test_changed_settings_survive_install_and_uninstall(tmp_path):
    settings = tmp_path / "etc/hwmond/hwmond.conf"
    settings.parent.mkdir(parents=True)
    settings.write_text("[sampling]\nperiod = 500ms\n")
    make("install", tmp_path)
    make("uninstall", tmp_path)
    assert settings.read_text() == "[sampling]\nperiod = 500ms\n"


def test_a_program_links_with_what_pkg_config_says(tmp_path):
    """The build was made for other folders, as when `make` is followed by `make install LIBDIR=...`."""
    make("install", tmp_path, "LIBDIR=/opt/hw/lib64")
    env = {**os.environ, "PKG_CONFIG_LIBDIR": tmp_path / "opt/hw/lib64/pkgconfig"}
    assert run("pkg-config", "--variable=libdir", "hwmond", env=env) == "/opt/hw/lib64\n"
    flags = run("pkg-config", "--cflags", "--libs", "hwmond", env={**env, "PKG_CONFIG_SYSROOT_DIR": tmp_path})
    trace = run("cc", ROOT / "tests/system/libhwmond_example.c", "-o", tmp_path / "example", *flags.split(),
                "-Wl,--trace")
    assert f"{tmp_path}/opt/hw/lib64/libhwmond.so" in trace.split()
