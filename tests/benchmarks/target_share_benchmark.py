"""Measures the share of a campaign's CPU time that goes to the target's own processes.
Other flags go to fuzz."""

import argparse
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
from campaign_benchmark import run_sampled
from yield_benchmark import cpu_seconds_of


def measure(command, target):
    """Returns the report's summary, and the CPU-seconds of the target and of the whole run."""
    # A worker that is replaced loses at most the time since its last sample.
    by_worker = {}

    def sample(supervisor):
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(supervisor).children():
                if child.cmdline()[1:3] == ["--worker", target]:
                    seconds = cpu_seconds_of(child)
                    by_worker[child] = max(by_worker.get(child, 0), seconds)

    with tempfile.TemporaryDirectory() as out:
        total = run_sampled([*command, "--target", target, "--out", out], sample, 0.02)
        summary = json.loads(Path(out, "report.json").read_text())["summary"]
        return summary, sum(by_worker.values()), total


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
