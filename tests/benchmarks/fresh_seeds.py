"""Runs a two-minute campaign on each seed: fresh_seeds.py LOCKSTEP NAME SEED...

Prints what each finds that the shipped baseline does not explain, and what known faults cost.
"""

import json
import subprocess
import sys
from pathlib import Path


def campaign(lockstep, name, seed):
    out = Path("lockstep-out/fresh", f"{name}-{seed}")
    words = ["fuzz", "--target", name, "--seed", seed, "--time", "2m", "--jobs", "1"]
    run = subprocess.run(
        [lockstep, *words, "--out", out], capture_output=True, check=False
    )
    report = json.loads((out / "report.json").read_text())
    print(
        f"seed {seed}: status {run.returncode}, {report['summary']['cases']} cases",
        flush=True,
    )
    for finding in report["findings"]:
        if (
            finding["status"] == "new"
            and finding["target"] == name
            and not finding["cause"]
        ):
            print(f"  {out / finding['directory']}: {finding['title']}")
    return run.returncode, report["summary"]["model_runs"]


def main(lockstep, name, *seeds):
    statuses, runs = zip(*(campaign(lockstep, name, seed) for seed in seeds))
    share = sum(each["on_known_faults"] for each in runs) / sum(
        each["total"] for each in runs
    )
    print(
        f"{name}: {statuses.count(0)} of {len(seeds)} pass; {share:.0%} of the runs on known faults"
    )


main(*sys.argv[1:])
