"""Measures the processor time that default campaigns take to find faults.

  yield_benchmark.py planted LOCKSTEP_PLANTED... --seed N
  yield_benchmark.py listed LOCKSTEP... --seed N --target onnxruntime --seconds 300

Give the programs of two builds to compare them. They take turns, so that both meet the same load.
"""

import argparse
import json
import math
import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

# They have several faults, or the same as another target.
COMBINED = {"ten-faults", "two-faults-in-add", "forkable-segfaults"}


def campaign(program, target, seed, seconds, out):
    flags = f"--target {target} --seed {seed} --time {seconds}s --timeout 3 --jobs 1"
    return [program, "fuzz", *flags.split(), "--out", out]


def cpu_seconds_of(process):
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += sum(each.cpu_times()[:4])
    return total


def planted_faults(program):
    lines = subprocess.check_output([program, "targets"], text=True).splitlines()
    return {line.split()[0] for line in lines if "planted faults" in line} - COMBINED


def seconds_to_find(program, fault, seed, seconds):
    """From the program's start until it has reduced the fault. Infinite if it finds none."""
    with tempfile.TemporaryDirectory() as out:
        process = psutil.Popen(
            campaign(program, fault, seed, seconds, out),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        found = any(
            line.startswith("found ") and f" {fault}: " in line
            for line in process.stdout
        )
        spent = cpu_seconds_of(process) if found else math.inf
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return spent


def planted(programs, seed, seconds, **_):
    faults = sorted(set.intersection(*map(planted_faults, programs)))
    by_fault = [
        [seconds_to_find(each, fault, seed, seconds) for each in programs]
        for fault in faults
    ]
    for program, times in zip(programs, map(sorted, zip(*by_fault))):
        half, most = (times[math.ceil(len(times) * x) - 1] for x in (0.5, 0.9))
        print(
            f"{program}: of {len(times)} faults, half in {half:.2f} s each, 90% in {most:.2f} s"
        )


def listed_faults_found(program, target, seed, seconds):
    """By a fault's note: when the campaign first met it, if all cases took equally long."""
    with tempfile.TemporaryDirectory() as out:
        words = campaign(program, target, seed, seconds, out)
        subprocess.run(words, capture_output=True, check=False)
        report = json.loads(Path(out, "report.json").read_text())
    summary, found = report["summary"], {}
    for finding in sorted(report["findings"], key=lambda each: each["first_case"]):
        if finding["target"] == target and finding["note"]:
            share = finding["first_case"] / summary["cases"]
            found.setdefault(finding["note"], share * summary["cpu_seconds"])
    present = {
        each["note"]
        for each in report["replays"]
        if each["target"] == target and each["reproduced"]
    }
    return present, found


def listed(programs, target, seed, seconds):
    runs = [listed_faults_found(each, target, seed, seconds) for each in programs]
    common = set.intersection(*(present for present, _ in runs))
    for program, (_, found) in zip(programs, runs):
        times = sorted(found.get(note, math.inf) for note in common)
        shares = ", ".join(
            f"{x:.0%} in {times[math.ceil(len(times) * x) - 1]:.0f} s"
            for x in (0.25, 0.5, 0.6, 0.7, 0.9)
        )
        count = sum(map(math.isfinite, times))
        print(f"{program}: {count} of {len(times)} faults; {shares}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", choices=["planted", "listed"])
    parser.add_argument("programs", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--target", default="onnxruntime")
    parser.add_argument("--seconds", type=int, default=15, help="for each campaign")
    arguments = vars(parser.parse_args())
    {"planted": planted, "listed": listed}[arguments.pop("faults")](**arguments)


if __name__ == "__main__":
    main()
