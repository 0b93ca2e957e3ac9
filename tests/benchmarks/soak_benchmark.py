"""Runs one long campaign, kills it at random and resumes it, and prints its memory and disk use in
each quarter of the run. Other flags go to fuzz."""

import argparse
import json
import os
import random
import statistics
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

QUARTERS = 4
MIB = 1 << 20


class Sample(NamedTuple):
    cases: int
    findings: int
    memory: int
    descriptors: int
    output: int
    temporary: int


def bytes_under(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_size
    return total


def sample(campaign, folder):
    """Pages that processes share count once."""
    memory = descriptors = 0
    for process in [campaign, *campaign.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            memory += process.memory_full_info().pss
            descriptors += process.num_fds()
    report = json.loads((folder / "out/report.json").read_text())
    return Sample(
        report["summary"]["cases"],
        len(report["findings"]),
        memory,
        descriptors,
        bytes_under(folder / "out"),
        bytes_under(folder / "tmp"),
    )


def run_part(command, folder, seconds):
    """Returns the samples and the exit status, which is negative if the part had to be killed."""
    environment = os.environ | {"TMPDIR": str(folder / "tmp")}
    samples = []
    with (folder / "log").open("a") as log:
        campaign = psutil.Popen(command, env=environment, stdout=log, stderr=log)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        with suppress(psutil.TimeoutExpired):
            return samples, campaign.wait(min(5, max(end - time.monotonic(), 0)))
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            samples.append(sample(campaign, folder))
    campaign.kill()
    return samples, campaign.wait()


def print_quarters(samples):
    print("  cases findings  median MiB  peak MiB  open files  output MiB  TMPDIR MiB")
    size = len(samples) // QUARTERS
    for quarter in range(QUARTERS):
        part = samples[quarter * size : (quarter + 1) * size]
        memory = [each.memory / MIB for each in part]
        print(
            f"{part[-1].cases:7}{part[-1].findings:9}"
            f"{statistics.median(memory):12.0f}{max(memory):10.0f}"
            f"{statistics.median(each.descriptors for each in part):12.0f}"
            f"{part[-1].output / MIB:12.1f}{part[-1].temporary / MIB:12.1f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program", help="build/bin/lockstep")
    parser.add_argument("folder", type=Path, help="a new one, for the output and log")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--kills", type=int, default=6)
    arguments, fuzz_flags = parser.parse_known_args()
    folder = arguments.folder.resolve()
    (folder / "tmp").mkdir(parents=True)
    seconds = 60 * arguments.minutes
    command = [arguments.program, "fuzz", *fuzz_flags, f"--time={seconds}s"]
    command += ["--resume", "--out", folder / "out"]

    # A restart would hide a leak, so the second half of the run is left alone.
    lives = [
        random.uniform(0, seconds / arguments.kills) for _ in range(arguments.kills)
    ]
    scale = min(1, seconds / 2 / sum(lives))
    samples = []
    for life in [*(scale * each for each in lives), float("inf")]:
        part, status = run_part(command, folder, life)
        samples += part
        if status > 1:
            sys.exit(f"The campaign ended with status {status}; see {folder}/log")
    print(f"The whole run, with {arguments.kills} kills:")
    print_quarters(samples)
    print("Since the last kill:")
    print_quarters(part)
    print(f"Left in TMPDIR: {bytes_under(folder / 'tmp')} bytes")


if __name__ == "__main__":
    main()
