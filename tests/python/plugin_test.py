"""The conformance suite under pytest, in a project of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import lockstep
from lockstep.testing import Subject

PROJECT = """
import runtimes
from lockstep import Adapter
from lockstep.testing import conformance_tests

def mine(model, inputs):
    return runtimes.truncates(model, inputs)

NPU = Adapter(run=mine, settings={"ops": ["abs", "floor"], "dtypes": ["f16", "f32"]})
test_npu = conformance_tests(NPU, xfail={"floor-f16": "it truncates"})
test_broken = conformance_tests(Adapter(run=runtimes.runs_nothing, settings={"dtypes": ["f32"]}))
"""


class Plugin(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.packages = Path(lockstep.__file__).parents[1]
        (self.folder / "test_own.py").write_text("def test_own(): pass")

    def pytest(self, status, *arguments):
        path = os.pathsep.join(
            [str(self.packages), os.environ["PYTHONPATH"], str(Path(__file__).parent)]
        )
        options = [
            "-p",
            "lockstep.pytest_plugin",
            "--basetemp",
            self.folder / ".tmp",
            "-rA",
        ]
        run = subprocess.run(
            [sys.executable, "-B", "-m", "pytest", *options, *arguments],
            check=False,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": path},
        )
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout

    def test_it_adds_nothing_unless_asked(self):
        self.assertIn("collected 1 item\n", self.pytest(0))

    def test_the_option_adds_tests_that_xdist_shares_out(self):
        words = ["--lockstep-target=simd", "--lockstep-xfail=neg-i8", "-n2"]
        printed = self.pytest(0, *words, "-k", "own or neg-f32 or neg-i8")
        self.assertIn("test_conformance[neg-f32]", printed)
        self.assertIn(" 2 passed, 1 xpassed in", printed)

    def test_the_package_may_lie_in_a_virtual_environment_within_the_project(self):
        self.packages = self.folder / ".venv/site-packages"
        shutil.copytree(Path(lockstep.__file__).parent, self.packages / "lockstep")
        printed = self.pytest(0, ".", "--lockstep-target=simd", "-k", "own or neg-f32")
        self.assertIn("PASSED lockstep::test_conformance[neg-f32]", printed)
        self.assertIn(" 2 passed", printed)

    def test_each_pair_has_its_own_result(self):
        (self.folder / "test_npu.py").write_text(PROJECT)
        chosen = "(not broken and (abs-f32 or floor-f32 or floor-f16 or neg-f32)) or (broken and neg-f32)"
        printed = self.pytest(1, "--import-mode=importlib", "-k", chosen)
        self.assertRegex(
            printed, r"2 failed, 1 passed, 1 skipped, \d+ deselected, 1 xfailed"
        )
        self.assertIn("FAILED test_npu.py::test_npu[floor-f32]", printed)
        self.assertIn("FAILED test_npu.py::test_broken[neg-f32]", printed)
        self.assertIn("wrong values from floor on f32", printed)

    def test_what_the_format_cannot_hold_is_skipped(self):
        chosen = "dft-f32 or neg-f32 or split-f8e5m2fnuz"
        printed = self.pytest(0, "--lockstep-target=simd+tflite", "-k", chosen)
        self.assertIn(" 1 passed, 2 skipped", printed)

    def test_a_pattern_that_matches_nothing_is_an_error(self):
        printed = self.pytest(
            2, "--lockstep-target=simd", "--lockstep-xfail=neg-float32"
        )
        self.assertIn("'neg-float32', which matches no test", printed)

    def test_a_pair_keeps_the_cases_that_involve_other_dtypes(self):
        pair = Subject("simd", {}).run("conform", pair="cast:i64")
        alone = lockstep.conform(ops="cast", dtypes="i64", jobs=1)
        self.assertEqual(list(pair.report["coverage"]["ops"]["cast"]), ["i64"])
        self.assertIn("f16", pair.report["coverage"]["dtypes"])
        self.assertNotIn("f16", alone.report["coverage"]["dtypes"])


if __name__ == "__main__":
    unittest.main()
