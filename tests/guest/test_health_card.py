"""A network card behind a root port with AER: injected errors, and its link."""
import struct

import pytest
from fabric_machine import incidents
from harness import wait_for
from system_machine import settle

CARD = "0000:01:00.0"
FOLDER = f"/sys/bus/pci/devices/{CARD}"

pytestmark = [pytest.mark.slow, pytest.mark.machine(qemu=(
    "-device", "pcie-root-port,id=aer,bus=pcie.0,addr=8.0,chassis=2,hotplug=off",
    "-device", "virtio-net-pci,bus=aer,aer=on,romfile="))]


def test_injected_pcie_errors(guest, service):
    service.restart(["health"]).wait_state("health")
    guest.modprobe("aer_inject")
    bad_tlp = struct.pack("=BBBx7I", 1, 0, 0, 0, 0x40, 0, 0, 0, 0, 0)
    for count in 1, 2, 3:
        guest.write("/dev/aer_inject", bad_tlp)
        wait_for(lambda: f"BadTLP {count}\n" in guest.read(f"{FOLDER}/aer_dev_correctable"))
    settle(lambda: incidents(service), {("pcie_error", CARD, "correctable: BadTLP"): 3})


def test_a_network_card_that_is_taken_down(guest, service):
    guest.modprobe("virtio_net")
    name = guest.output(f"udevadm settle; ls {FOLDER}/virtio*/net")
    guest.run(f"ip link set {name} up; until grep -qx up /sys/class/net/{name}/operstate; do sleep 0.2; done")
    service.restart(["health"]).wait_values("oom_kills_per_second")
    guest.run(f"ip link set {name} down")
    settle(lambda: incidents(service, kind="link_*"),
           {("link_down", name, "the network interface was taken down"): 1})
