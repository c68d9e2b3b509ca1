"""The Debian packages and `make install`, each from a fresh clone of what is committed."""
import json
import os

import pytest

from harness import ROOT, find, wait_for
from oa_bed import Driver, suspend, suspend_rehearsed
from packages import host
from service import ORDINARY, UNITS, Service

pytestmark = [pytest.mark.slow, pytest.mark.machine(name="nothing installed")]

PACKAGES = "hwmond libhwmond-dev libhwmond1"
JOBS = f"-j{os.cpu_count()}"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    host("git", "clone", "-q", ROOT.as_uri(), folder)
    return folder


@pytest.fixture(scope="module")
def packages(clone):
    host("make", "deb", cwd=clone)
    return sorted(path for path in clone.glob("build/deb/*.deb") if "dbgsym" not in path.name)


@pytest.fixture(scope="module")
def dpkg(guest):
    """The guest has the host's /usr, so the host's list of packages is true for it."""
    guest.run(f"""set -e; mkdir -p /var/lib/dpkg/info /var/lib/dpkg/updates
        cp {guest.put("/var/lib/dpkg/status")} /var/lib/dpkg/; echo 1 >/var/lib/dpkg/info/format
        rm -f /usr/sbin/policy-rc.d""")
    return lambda arguments: guest.run(f"dpkg {arguments}", timeout=600)


def assert_serves_an_ordinary_user(guest, hwmonctl="hwmonctl"):
    def busy():
        done = guest.run(f"{hwmonctl} snapshot --json", ORDINARY, check=False)
        return done.returncode == 0 and [entry["cpu"] for entry in find(json.loads(done.stdout), metric)
                                         if entry["value"] is not None] == ["0", "1"]
    metric = "cpu_busy_ratio"
    wait_for(busy, "a snapshot")


def assert_suspends_with_an_open_stream(guest):
    guest.load("fake_i915", devices="0x1912")
    driver = Driver(guest, "fake_i915")
    with suspend_rehearsed(guest), guest.spawn("exec hwmonctl watch 'gpu_eu_*' >/dev/null"):
        driver.wait_streams(1)
        suspend(guest)
        driver.wait_streams(1)
    driver.wait_streams(0)
    guest.unload("fake_i915")


def assert_nothing_runs(guest):
    assert guest.run("pgrep -l hwmon", check=False).stdout == ""
    assert set(guest.run(f"systemctl is-active {UNITS}", check=False).stdout.split()) == {"inactive"}
    assert guest.output("find /run/hwmond /run/hwmond-public -type s 2>/dev/null; true") == ""
    assert Service(guest).trace_instances() == []


def test_lintian_finds_no_error(packages):
    print(host("lintian", "--fail-on", "error", *packages))


def test_package_installs_upgrades_and_leaves_nothing(guest, dpkg, packages):
    service = Service(guest)
    files = " ".join(guest.put(package) for package in packages)
    dpkg(f"--install {files}")
    guest.run("systemctl start hwmond")
    assert_serves_an_ordinary_user(guest)
    guest.run("""set -e; getent group hwmond-monitor; id hwmond hwmond-worker; systemctl is-enabled hwmond
        ls /usr/share/man/man8/hwmond.8.gz /usr/share/man/man1/hwmonctl.1.gz \
            /usr/share/bash-completion/completions/hwmonctl /usr/share/zsh/vendor-completions/_hwmonctl""")
    assert guest.run("systemctl is-enabled hwmond-prometheus", check=False).stdout == "disabled\n"
    assert guest.run("systemctl is-active hwmond-prometheus", check=False).stdout == "inactive\n"
    assert_suspends_with_an_open_stream(guest)

    guest.run("systemctl start hwmond-prometheus")
    run = service.show("InvocationID")
    dpkg(f"--install {files}")
    assert service.show("InvocationID") != run
    assert_serves_an_ordinary_user(guest)
    service.wait_state("sched")

    dpkg(f"--remove {PACKAGES}")
    assert_nothing_runs(guest)
    dpkg(f"--purge {PACKAGES}")
    assert guest.output("find /etc/hwmond /etc/systemd/system/*.wants /var/lib/hwmond -path '*hwmond*' "
                        "2>/dev/null; true") == ""


def test_clone_installed_elsewhere_serves_a_snapshot(guest, clone, tmp_path):
    host("make", JOBS, "install", "PREFIX=/opt/hwmond", f"DESTDIR={tmp_path}", cwd=clone)
    prefix = guest.put(tmp_path / "opt/hwmond")
    with guest.spawn([f"{prefix}/sbin/hwmond", "--socket", "/tmp/clone.sock"]) as daemon:
        assert_serves_an_ordinary_user(guest, f"{prefix}/bin/hwmonctl --socket /tmp/clone.sock")
        guest.run(f"kill {daemon.pid}")
        assert daemon.wait().returncode == 0


def test_make_install_and_uninstall_on_a_running_system(guest, clone):
    host("make", JOBS, cwd=clone)
    checkout = guest.shared / "checkout"
    host("cp", "-a", clone, checkout)
    # Everything is built, and the compiler would take minutes under emulation.
    make = "make -C /shared/checkout --old-file=all"
    guest.run(f"{make} install && systemctl start hwmond", timeout=600)
    assert_serves_an_ordinary_user(guest)
    assert_suspends_with_an_open_stream(guest)
    guest.run("systemctl enable hwmond")
    guest.run(f"{make} uninstall", timeout=600)
    assert_nothing_runs(guest)
    assert guest.output("find /usr/local /etc/systemd -name '*hwmon*' ! -name '*.d'") == ""
