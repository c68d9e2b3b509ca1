"""Recordings of a job's hosts, whose answers are known."""
import subprocess

from client_support import HEADER, T0, encode_lines

TOPOLOGY = {"sockets": [{"id": 0, "cpus": 2, "model": "Made up"}],
            "cpus": [{"id": cpu, "socket": 0, "node": 0, "core": cpu} for cpu in range(2)]}


def ranks_of(host, first, computed, start, seconds):
    return [{"rank": first + index, "host": host, "pid": 100 + index, "start": start, "seconds": seconds,
             "mpi_seconds": seconds - own, "cpu_seconds": seconds, "wait_seconds": 0, "finished": True,
             "calls": {"MPI_Allreduce": seconds - own}} for index, own in enumerate(computed)]


def job_of(start=T0, seconds=60, ranks=None, size=None, **figures):
    job = {"start": start, "end": start + seconds,
           "job": {"command": ["./solver"], "exit_status": 0, "cpu_seconds": 2 * seconds, "wait_seconds": 1,
                   "wait_coverage": 1, **figures}}
    if ranks:
        inside = [rank["mpi_seconds"] for rank in ranks]
        job |= {"ranks": ranks, "mpi": {"size": size, "calls": [
            {"name": "MPI_Allreduce", "count": 10 * len(ranks), "seconds": sum(inside),
             "most_seconds": max(inside)}]}}
    return job


def lines_of(host, start=T0, seconds=60, busy=0.5, job=None, header=None, metrics=None, rows=None):
    """`busy` is a number or a function of the second, and so are the tables that `rows` gives."""
    yield {**HEADER, **(header or {})}
    yield {"type": "hello", "result": {"host": host, "tier": "monitor", "step": 1, "sensitive_step": 1}}
    yield {"type": "topology", "result": TOPOLOGY}
    yield {"type": "status", "result": {"sources": {}}}
    for second in range(seconds):
        load, clock = busy(second) if callable(busy) else busy, {"time": start + second + 1, "interval": 1}
        yield {"type": "sample", "result": {**clock, "metrics": {
            "cpu_logical_busy_ratio": [{"socket": "0", "value": load}],
            "cpu_busy_ratio": [{"cpu": str(cpu), "value": load} for cpu in range(2)], **(metrics or {})}}}
        for table, listed in (rows(second) if rows else {}).items():
            yield {"type": table, "result": {**clock, "count": len(listed), table: listed, "others": None}}
    if job:
        yield {"type": "job", "result": job}
    yield {"type": "end"}


def write(path, *args, **options):
    path.write_bytes(encode_lines(lines_of(*args, **options)))
    return path


def pack(text, folder):
    """Gives each line a zstd frame of its own, as `record` does."""
    lines = text.splitlines(keepends=True)
    for number, line in enumerate(lines):
        (folder / str(number)).write_bytes(line)
    return subprocess.run(["zstd", "-qc", "--rm", *map(str, range(len(lines)))], cwd=folder, check=True,
                          capture_output=True).stdout


def mpi_job(folder, computed, hosts=None, shift=None):
    """A file for each host, with the time that each of its ranks computed in a run of 60 s."""
    first, size = 0, sum(map(len, computed))
    for index, own in enumerate(computed):
        host, start = hosts[index] if hosts else f"node{index}", T0 + (shift or {}).get(index, 0)
        write(folder / f"{index}.zst", host, start,
              job=job_of(start, ranks=ranks_of(host, first, own, start, 60), size=size))
        first += len(own)
    return folder
