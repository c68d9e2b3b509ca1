"""Callers in podman's containers, rootful and rootless, against the service under its unit."""
import json

import pytest
from harness import wait_for
from runtimes import podman  # noqa: F401

pytestmark = pytest.mark.slow
SOCKET = "/run/hwmond-public/hwmond.sock"
METHODS = ("tasks", "waits", "workloads")

# Process 1 keeps the latest answers in the container's /tmp. Process 2 uses the GPU, and competes for a CPU.
SCRIPT = f"""
taskset -c 1 sh -c 'printf $0 >/proc/self/comm; exec 3<>/dev/dri/renderD128; echo $1 >&3
    while :; do :; done' $0 $1 &
while sleep 2; do
    for method in {" ".join(METHODS)}; do
        hwmonctl --socket {SOCKET} call $method '{{}}' >/tmp/new && mv /tmp/new /tmp/$method
    done
done"""


@pytest.fixture
def daemon(guest, service):
    guest.load("fake_gpu", driver="i915")
    guest.run("udevadm settle; chmod 666 /dev/dri/renderD128; rm -f /srv/box/*/tmp/*")
    yield service.restart(["system", "sched", "tasks", "gpu", "workloads"])
    service.stop()
    guest.unload("fake_gpu")


def test_each_container_sees_itself_and_not_its_neighbour(guest, daemon, podman):  # noqa: F811
    def start(name, load, user):
        return podman.container(f"{name}-box", SCRIPT.replace("' $0 $1 &", f"' {name} {load} &"),
                                "--device", "/dev/dri/renderD128", user=user)

    def complete_answers(user, name):
        texts = [guest.run(f"cat /srv/box/{user}/tmp/{method}", check=False).stdout for method in METHODS]
        print(texts[0][:300])
        tasks, waits, workloads = (json.loads(text or "{}").get(method, []) for text,
                                   method in zip(texts, METHODS))
        return (any(row["name"] == name and row.get("gpu_busy_ratio") for row in tasks)
                and any(row["name"] == name and row.get("by_another_user") for row in waits)
                and any(row["gpu_seconds_per_second"] for row in workloads)
                and (tasks, waits, workloads, texts))

    with start("frames", 30, "root") as rootful, start("train", 50, "alice") as rootless:
        for user, name, load, own, neighbour in (("root", "frames", 0.3, rootful, ("train", rootless[:12])),
                                                 ("alice", "train", 0.5, rootless, ("frames", rootful[:12]))):
            tasks, waits, workloads, texts = wait_for(lambda: complete_answers(user, name), name, 90)
            row, = [row for row in tasks if row["name"] == name]
            assert (row["pid"], row["parent_pid"]) == (2, 1)
            assert row["gpu_busy_ratio"] == pytest.approx(load, abs=0.15)
            assert row["wait_seconds_per_second"] > 0.1
            assert {row["pid"] for row in waits if row["name"] == name} == {2}
            assert [(row["kind"], row["cgroup"]) for row in workloads] == [("container", podman.cgroup(own))]
            assert not [word for word in (*neighbour, "hwmond.service") if word in "".join(texts)]

        done = podman.call("exec", "frames-box", "hwmonctl", "--socket", SOCKET, "intel-gpu-top", "-J", "-n",
                           "1",
                           "--dialect", "1.27")
        assert [(client["pid"], client["name"])
                for client in json.loads(done.stdout)["clients"].values()] == [
            ("2", "frames")]
