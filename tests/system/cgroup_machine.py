"""A --sysroot with a cgroup v2 tree, whose files have the kernel's layout and add up as the kernel's do."""
import collections
import os
import shutil

COUNTERS = "usage throttled oom_kill high max pgsteal rbytes wbytes cpu_stall memory_stall io_stall".split()
OWN_ONLY = {"throttled"}


def pressure(total):
    return (f"some avg10=0.00 avg60=0.00 avg300=0.00 total={total}\n"
            f"full avg10=0.00 avg60=0.00 avg300=0.00 total={total // 2}\n")


def stats(c):
    return {
        "memory.events": f"low 0\nhigh {c['high']}\nmax {c['max']}\noom 7\noom_kill {c['oom_kill']}\n"
                         "oom_group_kill 0\n",
        "memory.stat": f"anon 4096\nfile_dirty 0\nfile_writeback 0\npgscan 1\npgsteal {c['pgsteal']}\n"
                       "pgsteal_kswapd 5\n",
        # The same traffic passes through a device-mapper layer.
        "io.stat": "".join(f"{device} rbytes={c['rbytes']} wbytes={c['wbytes']} rios=1 wios=1 dbytes=9\n"
                           for device in ("253:0", "8:0")),
        **{f"{name}.pressure": pressure(c[f"{name}_stall"]) for name in ("cpu", "memory", "io")},
        "cpu.stat": f"usage_usec {c['usage']}\nuser_usec 1\nsystem_usec 1\nnr_periods 3\nnr_throttled 2\n"
                    f"throttled_usec {c['throttled']}\n",
    }


class CgroupMachine:
    def __init__(self, root):
        self.root, self.mount = root, root / "sys/fs/cgroup"
        self.counts = collections.defaultdict(collections.Counter)
        self.last_pid = 100
        self.put("sys/dev/block/253:0/slaves/sda", "")
        self.mount.mkdir(parents=True)
        self.make("/")

    def put(self, path, text):
        """In place and in one write, as a reader of the kernel's file would see it."""
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o644), "w", errors="surrogateescape") as file:
            file.write(text)
            file.truncate()

    def set(self, cgroup, files):
        for name, text in files.items():
            self.put(f"sys/fs/cgroup{cgroup}/{name}", text)

    def process(self, uid=0, name="work", arguments=(), parent=1):
        self.last_pid += 1
        folder = f"proc/{self.last_pid}"
        self.put(f"{folder}/status", f"Name:\t{name}\nPPid:\t{parent}\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n")
        self.put(f"{folder}/comm", f"{name}\n")
        self.put(f"{folder}/cmdline", "".join(f"{word}\0" for word in arguments))
        return self.last_pid

    def make(self, cgroup, *pids, memory=4096, memory_max="max", cpu_max="max 100000"):
        parent = os.path.dirname(cgroup)
        if parent not in self.counts and cgroup != "/":
            self.make(parent)
        self.set(cgroup, {**stats(self.counts[cgroup]), "memory.current": f"{memory}\n",
                          "memory.max": f"{memory_max}\n", "cpu.max": f"{cpu_max}\n",
                          "cgroup.procs": "".join(f"{pid}\n" for pid in pids)})
        return cgroup

    def use(self, cgroup, unseen=False, **amounts):
        """With `unseen`, only its ancestors show it, as when it is removed before anyone reads it."""
        assert set(amounts) <= set(COUNTERS)
        while True:
            self.counts[cgroup].update(amounts)
            if not unseen:
                self.set(cgroup, stats(self.counts[cgroup]))
            if cgroup == "/":
                return
            cgroup, unseen = os.path.dirname(cgroup), False
            amounts = {name: amount for name, amount in amounts.items() if name not in OWN_ONLY}

    def remove(self, cgroup):
        shutil.rmtree(self.mount / cgroup[1:])
        del self.counts[cgroup]
