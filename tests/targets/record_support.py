"""Writes NAME.support.json again for shipped targets: record_support.py LOCKSTEP NAME..."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

SHIPPED = Path(__file__).parents[2] / "harness/shipped"


def record(lockstep, name):
    listing = subprocess.check_output([lockstep, "targets"], text=True)
    targets = [line.split()[0] for line in listing.splitlines()]
    support = {}
    for target in (each for each in targets if each.partition(":")[0] == name):
        with tempfile.TemporaryDirectory() as folder:
            baseline = Path(folder, "baseline.json")
            flags = ["--target", target, "--baseline", baseline, "--out", folder]
            words = ["fuzz", "--cases", "1", "--update-baseline"]
            # The one case may be unsupported, which leaves the run without a verdict.
            subprocess.run([lockstep, *words, *flags], check=False)
            support |= json.loads(baseline.read_text())["support"]
    document = {"schema_version": 2, "entries": [], "support": support}
    (SHIPPED / f"{name}.support.json").write_text(json.dumps(document, indent=1) + "\n")


for target_name in sys.argv[2:]:
    record(sys.argv[1], target_name)
