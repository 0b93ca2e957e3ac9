"""Measures whole campaigns from outside: cases per CPU-second, and how memory and disk
grow from N cases to ten times as many, with no fault and with ten. Other flags go to fuzz."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Measurement(NamedTuple):
    cases: int
    cpu_seconds: float
    median_elements: int
    median_kib: float
    peak_kib: int
    high_water_kib: int
    findings: int
    disk_kib: float


def children_of(process):
    lists = Path(f"/proc/{process}/task").glob("*/children")
    return [child for children in lists for child in children.read_text().split()]


def status_kib(process, field):
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field))


def command_of(process):
    return Path(f"/proc/{process}/cmdline").read_bytes()


def total_kib(supervisor, field):
    """The sum of one field over a supervisor and its live workers. A worker that stands by for a
    copy of itself shares its pages with it, so only the copy counts. One that has yet to start its
    own program shares the supervisor's."""
    with suppress(FileNotFoundError, ProcessLookupError):
        started = [
            each
            for each in children_of(supervisor)
            if command_of(each) != command_of(supervisor)
        ]
        workers = [(children_of(each) or [each])[0] for each in started]
        return sum(status_kib(process, field) for process in [supervisor, *workers])
    return 0


def run_sampled(command, sample, interval):
    """Runs a campaign, calling `sample` with its process id. Returns its CPU-seconds."""
    run = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while not (ended := os.wait4(run.pid, os.WNOHANG))[0]:
        sample(run.pid)
        time.sleep(interval)
    _, status, usage = ended
    run.returncode = os.waitstatus_to_exitcode(status)
    if run.returncode not in (0, 1):
        raise subprocess.CalledProcessError(run.returncode, run.args)
    # The usage includes the workers', since the supervisor has waited for them.
    return usage.ru_utime + usage.ru_stime


def measure(command, cases):
    # Sampling may miss a peak. The high-water marks miss none, but need not coincide.
    resident, high_water = [], []

    def sample(supervisor):
        resident.append(total_kib(supervisor, "VmRSS:"))
        high_water.append(total_kib(supervisor, "VmHWM:"))

    with tempfile.TemporaryDirectory() as out:
        cpu_seconds = run_sampled(
            [*command, "--cases", str(cases), "--out", out], sample, 0.01
        )
        report = json.loads(Path(out, "report.json").read_text())
        files = filter(Path.is_file, Path(out).rglob("*"))
        return Measurement(
            report["summary"]["cases"],
            cpu_seconds,
            report["summary"]["median_elements"],
            statistics.median(resident),
            max(resident),
            max(high_water),
            len(report["findings"]),
            sum(file.stat().st_size for file in files) / 1024,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="build/bin/lockstep_planted")
    parser.add_argument("--cases", type=int, default=5000, metavar="N")
    parser.add_argument("--targets", nargs="+", default=["simd", "ten-faults"])
    arguments, fuzz_flags = parser.parse_known_args()

    for target in arguments.targets:
        command = [arguments.program, "fuzz", "--target", target, *fuzz_flags]
        runs = [measure(command, times * arguments.cases) for times in (1, 10)]
        for run in runs:
            print(
                f"{target}: {run.cases} cases, {run.cases / run.cpu_seconds:.0f} per CPU-second,"
                f" median_elements {run.median_elements},"
                f" median {run.median_kib / 1024:.0f} MiB, peak {run.peak_kib / 1024:.0f} MiB,"
                f" high-water marks {run.high_water_kib / 1024:.0f} MiB,"
                f" {run.findings} findings in {run.disk_kib:.0f} KiB"
            )
        few, many = runs
        print(
            f"{target}: at ten times the cases, median {many.median_kib / few.median_kib - 1:+.1%},"
            f" peak {many.peak_kib / few.peak_kib - 1:+.1%},"
            f" high-water marks {many.high_water_kib / few.high_water_kib - 1:+.1%},"
            f" disk {many.disk_kib / few.disk_kib - 1:+.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
