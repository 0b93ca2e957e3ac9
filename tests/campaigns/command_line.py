"""Runs the command line, with the planted targets, and reads what it leaves behind."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from jsonschema import Draft202012Validator

ROOT = Path(__file__).parents[2]
LOCKSTEP = os.environ["LOCKSTEP"]

RESPELLINGS = [
    "fused_activations",
    "other_padding",
    "decomposed",
    "other_layout",
    "older_version",
    "oldest_version",
    "negative_axes",
    "implied_sizes",
    "in_place",
    "synonyms",
    "rare_synonyms",
    "computed_shapes",
    "open_shapes",
    "other_storage",
    "runtime_operators",
]

# Campaigns that have findings within a moment.
ROUNDING = "--target round-half-away --ops round --dtypes f32 --nodes 1 --cases 40"
THREE_FAULTS = (
    "--target ten-faults --ops round,exp,reduce_sum,neg,mul --dtypes f32 --nodes 2"
)


def command(words, *more):
    """`words` is split at its spaces; paths go in `more`."""
    return [LOCKSTEP, *words.split(), *map(str, more)]


def validated(path, schema):
    document = json.loads(path.read_text())
    text = (ROOT / f"specs/schemas/{schema}.schema.json").read_text()
    Draft202012Validator(json.loads(text)).validate(document)
    return document


def report_in(out):
    return validated(out / "report.json", "report")


def findings_of_target(out):
    return [f for f in report_in(out)["findings"] if f["family"] != "pytorch"]


def junit_errors(out):
    tree = ElementTree.parse(out / "junit.xml")
    return [error.get("message") for error in tree.iter("error")]


def cases_saved(out):
    path = out / "report.json"
    return json.loads(path.read_text())["summary"]["cases"] if path.exists() else 0


def files_in(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def results_in(out):
    """All that a run leaves, but for its timings, the page that shows them, and the record of
    support, which a shard always makes and a whole run only for a baseline."""
    report = report_in(out)
    report.pop("support", None)
    for key in ("cpu_seconds", "wall_seconds", "model_runs"):
        del report["summary"][key]
    return report | files_in(out / "findings")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s in vain")
        time.sleep(0.01)


class Supervisor(subprocess.Popen):
    """A run in a session of its own, by which its workers are known even as orphans."""

    def __init__(self, arguments):
        super().__init__(
            arguments,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def workers(self):
        """The state letter of each live worker, by process id."""
        states = {}
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(FileNotFoundError, ProcessLookupError):
                state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
                if int(session) == self.pid and state != "Z":
                    states[int(path.parent.name)] = state
        states.pop(self.pid, None)
        return states

    def __exit__(self, *failure):
        self.kill()
        for worker in self.workers():
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
        super().__exit__(*failure)


class CommandLineTest(unittest.TestCase):
    maxDiff = 4000

    @classmethod
    def setUpClass(cls):
        cls.shared = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.folder / "the user's $out"

    @classmethod
    def lockstep(cls, status, words, *more, **options):
        """Runs a command that must end with this status."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        run = subprocess.run(
            command(words, *more),
            check=False,
            cwd=cls.shared,
            errors="replace",
            timeout=500,
            **streams | options,
        )
        if run.returncode != status:
            raise AssertionError(f"expected exit status {status}: {run}")
        return run

    @classmethod
    def fuzz(cls, status, flags, out, *more, **options):
        # Each job loads PyTorch, which is most of what a short campaign costs.
        jobs = "" if "--jobs" in flags else "--jobs 1"
        return cls.lockstep(status, f"fuzz {flags} {jobs} --out", out, *more, **options)

    @classmethod
    def real_targets(cls):
        """The flags that name each instruction set, and PyTorch."""
        lines = cls.lockstep(0, "targets").stdout.splitlines()
        names = [line.split()[0] for line in lines if line.startswith("simd:")]
        return " ".join(f"--target {name}" for name in [*names, "pytorch"])

    def small_runtime(self, fault="", *arguments, spellings=(), **keys):
        """A target file for small_runtime.py. Each call writes the same file again."""
        script = str(ROOT / "tests/campaigns/small_runtime.py")
        adapter = [sys.executable, script, fault, *arguments]
        document = {
            "schema_version": 1,
            "name": "small",
            "adapter": {"command": adapter, "format": "onnx"},
            "without_spellings": [s for s in RESPELLINGS if s not in spellings],
        }
        path = self.folder / "small.json"
        path.write_text(json.dumps(document | keys))
        return path

    def assert_one_line(self, run, *causes):
        self.assertRegex(run.stderr, r"\Alockstep: [^\n]+\n\Z")
        for cause in causes:
            self.assertIn(str(cause), run.stderr)
