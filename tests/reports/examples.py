"""The reports that write_examples wrote, and the hostile text in them."""

import json
import os
import subprocess
from pathlib import Path

EXAMPLES = Path(os.environ["LOCKSTEP_EXAMPLES"])
NAMES = ["clean", "small", "large", "hostile", "void"]

HOSTILE_NAME = "</script><b>"
HOSTILE_TARGET = """my "targets"/it's $(echo no) `a`&<i>.json"""
SHOWN_OUTPUT = (
    r"nul \u{0} bad \x{ff}\x{c3} escape \u{1b}[31m ]]> ``` ```` <!-- </script><b> \u{fffe} café\r"
    "\nend"
)


def load(name, file="report.json"):
    return json.loads((EXAMPLES / name / file).read_text(encoding="utf-8"))


def arguments_of(command):
    """What a shell would pass to lockstep."""
    script = f"lockstep() {{ printf '%s\\0' \"$@\"; }}; {command}"
    return subprocess.check_output(["sh", "-c", script], encoding="utf-8").split("\0")[
        :-1
    ]
