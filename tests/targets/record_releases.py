"""Records on which releases each shipped entry's reproducer fails.

record_releases.py LOCKSTEP NAME@RELEASE...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

SHIPPED = Path(__file__).parents[2] / "harness/shipped"


def replays_on(lockstep, target):
    """By an entry's id: whether its reproducer failed."""
    with tempfile.TemporaryDirectory() as out:
        words = ["fuzz", "--cases", "1", "--jobs", "1", "--ops", "neg", "--out", out]
        subprocess.run([lockstep, *words, "--target", target], check=False)
        replays = json.loads(Path(out, "report.json").read_text())["replays"]
    return {each["id"]: each["reproduced"] for each in replays}


def record(lockstep, target):
    name, release = target.split("@")
    path = SHIPPED / f"{name}.baseline.json"
    baseline = json.loads(path.read_text())
    entries = baseline["entries"]
    failed = set()
    for variant in {each.get("platform", {}).get("variant", "") for each in entries}:
        replays = replays_on(lockstep, f"{target}:{variant}" if variant else target)
        failed |= {key for key, reproduced in replays.items() if reproduced}
    for entry in entries:
        # A fault may need another processor, or show only now and then.
        made_here = entry.get("platform", {}).get("version", "").startswith(release)
        releases = set(entry.get("releases", [])) - {release}
        if entry["id"] in failed or made_here:
            releases.add(release)
        entry["releases"] = sorted(releases)
    path.write_text(json.dumps(baseline, indent=2, ensure_ascii=False) + "\n")


for each_target in sys.argv[2:]:
    record(sys.argv[1], each_target)
