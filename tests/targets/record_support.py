"""Writes NAME.support.json again for shipped targets: record_support.py LOCKSTEP NAME..."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

SHIPPED = Path(__file__).parents[2] / "harness/shipped"


def record(lockstep, name):
    variants = json.loads((SHIPPED / f"{name}.target.json").read_text()).get(
        "variants", {}
    )
    support = {}
    for target in [name, *(f"{name}:{variant}" for variant in variants)]:
        with tempfile.TemporaryDirectory() as folder:
            baseline = Path(folder, "baseline.json")
            flags = ["--target", target, "--baseline", baseline, "--out", folder]
            words = ["fuzz", "--cases", "1", "--update-baseline"]
            subprocess.run([lockstep, *words, *flags], check=True)
            support |= json.loads(baseline.read_text())["support"]
    document = {"schema_version": 2, "entries": [], "support": support}
    (SHIPPED / f"{name}.support.json").write_text(json.dumps(document, indent=1) + "\n")


for target_name in sys.argv[2:]:
    record(sys.argv[1], target_name)
