"""The other monitors, each set to do the same work as hwmond and no more."""
import os
import signal
import sys
from pathlib import Path

from bed import TOOLS, Word, output, wait_for
from cage import Cage, Inmate

PMCD_PORT, NODE_EXPORTER_PORT, NETDATA_PORT = 44321, 9100, 19999
SCRAPE: list[Word] = [TOOLS / "bench_ask", NODE_EXPORTER_PORT,
                      "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n", "\r\n0\r\n\r\n"]

PCP_BASIC = [
    *(f"kernel.percpu.cpu.{mode}"
      for mode in ("user", "nice", "sys", "idle", "wait.total", "irq.hard", "irq.soft", "steal")),
    "mem.physmem",
    *(f"mem.util.{kind}" for kind in ("available", "free", "cached", "dirty", "swapTotal", "swapFree")),
    *(f"disk.dev.{way}{what}" for way in ("read", "write") for what in ("", "_bytes", "_rawactive")),
    "disk.dev.avactive",
    *(f"network.interface.{way}.{what}"
      for way in ("in", "out") for what in ("bytes", "packets", "errors", "drops")),
]
PCP_PROCESSES = [f"proc.psinfo.{what}" for what in ("utime", "stime", "rss", "cmd")]

COLLECTD_CONF = """
Hostname "localhost"
FQDNLookup false
Interval 1
LoadPlugin cpu
LoadPlugin memory
LoadPlugin disk
LoadPlugin interface
LoadPlugin unixsock
<Plugin unixsock>
    SocketFile "/run/collectd.sock"
</Plugin>
"""

NETDATA_CONF = """
[global]
    run as user = root
[db]
    mode = ram
[logs]
    access = none
[web]
    bind to = 127.0.0.1
[health]
    enabled = no
[ml]
    enabled = no
[registry]
    enabled = no
[statsd]
    enabled = no
[plugins]
    enable running new plugins = no
    apps = no
    tc = no
    cgroups = no
    diskspace = no
    idlejitter = no
    timex = no
    statsd = no
    netdata monitoring = no
[plugin:proc]
"""
NETDATA_UNWANTED = """
/proc/pagetypeinfo /proc/uptime /proc/loadavg /proc/sys/kernel/random/entropy_avail /proc/pressure
/proc/interrupts /proc/softirqs /proc/vmstat /sys/kernel/mm/ksm /sys/block/zram /sys/devices/system/edac/mc
/sys/devices/system/node /proc/net/wireless /proc/net/sockstat /proc/net/sockstat6 /proc/net/netstat
/proc/net/snmp /proc/net/snmp6 /proc/net/sctp/snmp /proc/net/softnet_stat /proc/net/ip_vs/stats
/sys/class/infiniband /proc/net/stat/conntrack /proc/net/stat/synproxy /proc/mdstat /proc/net/rpc/nfsd
/proc/net/rpc/nfs /proc/spl/kstat/zfs/arcstats /proc/spl/kstat/zfs/pool/state /sys/fs/btrfs ipc
/sys/class/power_supply
""".split()


def pmcd(cage: Cage, with_processes: bool = False) -> Inmate:
    """It collects only on request, so a client fetches once a second."""
    agents = {"pmcd": "2 dso pmcd_init /var/lib/pcp/pmdas/pmcd/pmda_pmcd.so",
              "linux": "60 pipe binary /var/lib/pcp/pmdas/linux/pmdalinux"}
    if with_processes:
        agents["proc"] = "3 pipe binary /var/lib/pcp/pmdas/proc/pmdaproc -d 3 -A"
    conf = cage.write("/run/pcp/pmcd.conf", "".join(f"{name} {how}\n" for name, how in agents.items()))
    output(*cage.enter, "/usr/lib/pcp/bin/pmnsmerge", *(f"/var/lib/pcp/pmns/root_{name}" for name in agents),
           "/run/pcp/names")
    # -A: it does not advertise itself by mDNS.
    peer = cage.start("/usr/lib/pcp/bin/pmcd", "-f", "-A", "-U", "root", "-i", "127.0.0.1",
                      "-s", "/run/pcp/pmcd.socket", "-c", conf, "-n", "/run/pcp/names")
    peer.wait_listening(PMCD_PORT)
    client = cage.launch(*peer.enter, sys.executable, Path(__file__).resolve().with_name("pcp_fetch.py"),
                         *PCP_BASIC, *(PCP_PROCESSES if with_processes else []))
    wait_for(lambda: client.processes and client.log.read_text() == "fetched\n", "pmcd's first sample")
    return peer


def collectd(cage: Cage) -> Inmate:
    peer = cage.start("/usr/sbin/collectd", "-f", "-C", cage.write("/run/collectd.conf", COLLECTD_CONF))
    wait_for(lambda: peer.processes and (cage.root / "run/collectd.sock").exists(), "collectd")
    return peer


def node_exporter(cage: Cage, *prefix: Word) -> Inmate:
    peer = cage.start(*prefix, "prometheus-node-exporter",
                      f"--web.listen-address=127.0.0.1:{NODE_EXPORTER_PORT}", "--collector.disable-defaults",
                      "--web.disable-exporter-metrics",
                      *(f"--collector.{name}" for name in ("cpu", "meminfo", "diskstats", "netdev")))
    peer.wait_listening(NODE_EXPORTER_PORT)
    return peer


def scraped_node_exporter(cage: Cage) -> Inmate:
    peer = node_exporter(cage)
    cage.launch(*peer.enter, *SCRAPE, 3600, 1000)
    return peer


def netdata(cage: Cage) -> Inmate:
    """Its stock scripts query cloud metadata addresses and send telemetry, so only apps.plugin is left."""
    stock = "/usr/lib/netdata/plugins.d"
    output(*cage.enter, "sh", "-ec",
           f"mkdir /run/plugins; cp {stock}/apps.plugin /run/plugins; mount --bind /run/plugins {stock}")
    cage.write("/etc/netdata/.opt-out-from-anonymous-statistics", "")
    cage.write("/var/lib/netdata/cloud.d/cloud.conf", "[global]\n    enabled = no\n")
    conf = cage.write("/run/netdata.conf", f"[directories]\n    plugins = {stock}\n{NETDATA_CONF}" +
                      "".join(f"    {module} = no\n" for module in NETDATA_UNWANTED))
    peer = cage.start("env", "DISABLE_TELEMETRY=1", "/usr/sbin/netdata", "-D", "-c", conf)
    peer.wait_listening(NETDATA_PORT)
    return peer


def htop(cage: Cage) -> Inmate:
    return cage.start_on_terminal("htop", "-d", 10)


def atop(cage: Cage) -> Inmate:
    """Without these two settings it may turn on process accounting and perf counters for the whole host."""
    cage.write("/run/.atoprc", "perfevents disable\n")
    return cage.start_on_terminal("env", "ATOPACCT=", "atop", 1)


def tracer(cage: Cage, ready: str, *argv: Word) -> Inmate:
    """Starts a tracer, and waits until it prints `ready`."""
    peer = cage.start(*argv)
    wait_for(lambda: peer.processes and ready in peer.log.read_text(errors="replace"), f"{argv[0]} to trace")
    return peer


def interrupt(peer: Inmate) -> None:
    os.kill(peer.processes[0], signal.SIGINT)
    peer.launcher.wait()
