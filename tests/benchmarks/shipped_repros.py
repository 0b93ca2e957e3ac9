"""Counts the shipped entries whose repro.py fails on its runtime: shipped_repros.py LOCKSTEP NAME...

Each reproducer goes through `check`, which writes the script. That then runs in an environment that
has the runtime and no Lockstep.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

SHIPPED = Path(__file__).parents[2] / "harness/shipped"
# The release of ONNX Runtime that the environment `clients` has.
BUNDLED = "1.24.2"


def write_case(stored, folder):
    folder.mkdir(parents=True)
    (folder / "model.lsir").write_bytes(bytes.fromhex(stored["model_lsir"]))
    steps = {folder: stored["inputs_npy"]}
    for side in "before", "after":
        for n, arrays in enumerate(stored.get(f"steps_{side}", [])):
            steps[folder / f"{side}_{n}"] = arrays
    for step, arrays in steps.items():
        step.mkdir(exist_ok=True)
        for k, array in enumerate(arrays):
            (step / f"input_{k}.npy").write_bytes(bytes.fromhex(array))
    (folder / "spelling.txt").write_text("\n".join(stored.get("spelling", [])))


def statuses_of_scripts(lockstep, target, entries, python):
    """By the position of an entry. One that shares its finding with an earlier entry has none."""
    with tempfile.TemporaryDirectory() as scratch:
        cases = [Path(scratch, entry["id"]) for entry in entries]
        for entry, folder in zip(entries, cases):
            write_case(entry["reproducer"], folder)
        out = Path(scratch, "out")
        words = [lockstep, "check", *cases, "--target", target, "--out", out]
        subprocess.run([*words, "--jobs", "1"], capture_output=True, check=False)
        statuses = {}
        for finding in json.loads((out / "report.json").read_text())["findings"]:
            script = out / finding["directory"] / "repro.py"
            if finding["target"] == target and script.exists():
                run = subprocess.run([python, script], capture_output=True, check=False)
                statuses.setdefault(finding["first_case"], run.returncode)
        return statuses


def where_it_was_made(name, entry):
    """The target, and the Python that has that release of its runtime."""
    platform = entry.get("platform", {})
    is_bundled = name == "onnxruntime" and platform["version"].startswith(BUNDLED)
    target = f"{name}@{BUNDLED}" if is_bundled else name
    if platform.get("variant"):
        target += f":{platform['variant']}"
    environment = "clients" if is_bundled else name
    return target, Path(os.environ["LOCKSTEP_ENVIRONMENTS"], environment, "bin/python")


def measure(lockstep, name):
    entries = json.loads((SHIPPED / f"{name}.baseline.json").read_text())["entries"]
    by_target = defaultdict(list)
    for entry in entries:
        if "reproducer" in entry:
            by_target[where_it_was_made(name, entry)].append(entry)
    failing = 0
    for (target, python), chosen in by_target.items():
        statuses = statuses_of_scripts(lockstep, target, chosen, python)
        for position, entry in enumerate(chosen):
            if position not in statuses:
                alone = statuses_of_scripts(lockstep, target, [entry], python)
                statuses[position] = alone.get(0, "no script")
            failing += statuses[position] == 1
            if statuses[position] != 1:
                print(f"  {entry['id']} {entry['title']}: {statuses[position]}")
    stored = sum(map(len, by_target.values()))
    print(
        f"{name}: {len(entries)} entries, {stored} reproducers, {failing} scripts fail"
    )


for runtime in sys.argv[2:]:
    measure(sys.argv[1], runtime)
