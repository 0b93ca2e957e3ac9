"""Measures the share of a campaign's CPU time that goes to the target's own processes.
Other flags go to fuzz."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from campaign_benchmark import children_of, command_of


def cpu_seconds_under(process):
    """Of a process and all its descendants, ended or not."""
    after_name = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    own_and_ended = sum(map(int, after_name[11:15])) / os.sysconf("SC_CLK_TCK")
    return own_and_ended + sum(map(cpu_seconds_under, children_of(process)))


def measure(command, target):
    """Returns the report's summary, and the CPU-seconds of the target and of the whole run."""
    with tempfile.TemporaryDirectory() as out:
        run = subprocess.Popen(
            [*command, "--target", target, "--out", out],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        # A worker that is replaced loses at most the time since its last sample.
        by_worker = {}
        while not (ended := os.wait4(run.pid, os.WNOHANG))[0]:
            with suppress(FileNotFoundError, ProcessLookupError):
                for child in children_of(run.pid):
                    if f"\0--worker\0{target}\0".encode() in command_of(child):
                        by_worker[child] = cpu_seconds_under(child)
            time.sleep(0.02)
        _, status, usage = ended
        run.returncode = os.waitstatus_to_exitcode(status)
        if run.returncode not in (0, 1):
            raise subprocess.CalledProcessError(run.returncode, run.args)
        summary = json.loads(Path(out, "report.json").read_text())["summary"]
        return summary, sum(by_worker.values()), usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="build/bin/lockstep")
    parser.add_argument("--targets", nargs="+", default=["onnxruntime"])
    arguments, fuzz_flags = parser.parse_known_args()

    for target in arguments.targets:
        summary, inside, total = measure(
            [arguments.program, "fuzz", *fuzz_flags], target
        )
        runs = summary["model_runs"]
        print(
            f"{target}: {summary['cases']} cases in {total:.0f} CPU-seconds,"
            f" {inside / total:.0%} in the target's processes,"
            f" {runs['on_known_faults'] / runs['total']:.0%} of model runs on known faults",
            flush=True,
        )


if __name__ == "__main__":
    main()
