"""A finding's folder can be filed as it is: repro.py shows the fault without Lockstep."""

import json
import os
import shutil
import subprocess
import sys
import unittest

import numpy as np
from command_line import CommandLineTest, findings_of_target
from onnx_files import field, onnx_model

CHOSEN = "--ops abs --nodes 1 --cases 8 --timeout 1s"


class Repro(CommandLineTest):
    def folder_of(self, misdeed, dtype="f32"):
        """The fault is there for as long as the file `self.fault` is."""
        self.fault = self.folder / 'it\'s "there"'
        self.fault.touch()
        target = self.small_runtime(f"""
def on_run(model, number, inputs, outputs):
    if os.path.exists({str(self.fault)!r}) and inputs and (inputs[0] < -2).any():
        {misdeed}""")
        self.fuzz(1, f"{CHOSEN} --dtypes {dtype}", self.out, "--target", target)
        self.finding = findings_of_target(self.out)[0]
        filed = self.folder / "filed"
        shutil.rmtree(filed, ignore_errors=True)
        return shutil.copytree(self.out / self.finding["directory"], filed)

    def repro(self, folder, status, *options):
        run = subprocess.run(
            [sys.executable, *options, folder / "repro.py"],
            capture_output=True,
            text=True,
            check=False,
            timeout=100,
        )
        self.assertEqual(run.returncode, status, run)
        return run.stdout + run.stderr

    def test_it_fails_while_the_fault_is_there(self):
        misdeeds = [
            ("return [outputs[0] + 1]", "gross", "got"),
            ("return [outputs[0][None]]", "gross", "but should be"),
            ("return [outputs[0] + 1] if number else None", "gross", "got"),
            ("os.abort()", "crash", "crashed"),
            ("time.sleep(60)", "crash", "no answer"),
            ("raise ValueError('no kernel')", "rejected", "no kernel"),
        ]
        for misdeed, severity, words in misdeeds:
            with self.subTest(misdeed):
                folder = self.folder_of(misdeed)
                self.assertEqual(self.finding["severity"], severity)
                self.assertIn(words, self.repro(folder, 1))
                self.fault.unlink()
                self.assertIn("the results are right", self.repro(folder, 0))

    def test_it_fails_while_results_vary_within_their_bounds(self):
        varies = self.folder / "varies"
        varies.touch()
        target = self.small_runtime(f"""
KERNELS[b"Exp"] = lambda x: np.exp(np.float64(x)).astype(x.dtype)
def on_run(model, number, inputs, outputs):
    if os.path.exists({str(varies)!r}) and number and "Exp" in model.ops:
        return [np.where((0.1 < y) & (y < 9), np.nextafter(y, 0), y) for y in outputs]""")
        flags = "--ops exp --dtypes f32 --nodes 1 --cases 8"
        self.fuzz(1, flags, self.out, "--target", target)
        (finding,) = findings_of_target(self.out)
        self.assertIn("results that vary between runs", finding["attributes"])
        self.assertIn("and now is", self.repro(self.out / finding["directory"], 1))
        varies.unlink()
        self.repro(self.out / finding["directory"], 0)

    def test_it_finds_a_write_past_a_block_that_only_heap_checks_show(self):
        fault = self.folder / "fault"
        fault.touch()
        target = self.small_runtime(f"""
import ctypes
def on_run(model, number, inputs, outputs):
    if os.path.exists({str(fault)!r}) and inputs and (inputs[0] < -2).any():
        # Python adds one byte, and glibc rounds that up.
        block = bytearray(1009)
        ctypes.memset(ctypes.addressof(ctypes.c_char.from_buffer(block)), 0, 1011)""")
        checks = {"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": "3"}
        flags = f"{CHOSEN} --dtypes f32"
        self.fuzz(1, flags, self.out, "--target", target, env=os.environ | checks)
        folder = self.out / findings_of_target(self.out)[0]["directory"]
        self.assertRegex(self.repro(folder, 1), r"right\nwith heap checks:\n")
        fault.unlink()
        self.repro(folder, 0)

    def test_a_fault_in_constants_gets_one_where_the_format_demands_an_input(self):
        model, adapter = self.folder / "constant.onnx", self.folder / "adapter.py"
        weight = field(9, np.float32([-1, 2]).tobytes())
        model.write_bytes(onnx_model(b"Identity", [b"w"], weight))
        source = """
import numpy as np
from lockstep_adapter import serve
serve(lambda request: [np.float32({}), *request.inputs])"""
        adapter.write_text(source.format([9, 9]))
        target = self.folder / "constants.json"
        keys = {"command": [sys.executable, str(adapter)], "format": "mslite"}
        document = {"schema_version": 1, "name": "constants", "probe": False}
        target.write_text(json.dumps(document | {"adapter": keys}))
        self.lockstep(1, "check", model, "--target", target, "--out", self.out)
        folder = self.out / findings_of_target(self.out)[0]["directory"]
        self.assertIn("got 9.0", self.repro(folder, 1))
        adapter.write_text(source.format(np.load(folder / "expected_0.npy").tolist()))
        self.repro(folder, 0)

    def test_check_shows_a_step_that_the_target_takes_only_after_another(self):
        fault = """
def on_load(model):
    if any(x.size == 0 for x in model.request.inputs): raise Unsupported("an empty input")
def on_run(model, number, inputs, outputs):
    return [np.ones(1, y.dtype) for y in outputs] if inputs[0].size == 0 else None"""
        target = self.small_runtime(fault, spellings=["open_shapes"])
        flags = "--ops abs --nodes 1 --dtypes f32 --cases 200"
        self.fuzz(1, flags, self.out, "--target", target)
        finding = findings_of_target(self.out)[0]
        again = self.folder / "again"
        folder = self.out / finding["directory"]
        self.lockstep(1, "check", folder, "--target", target, "--out", again)
        self.assertEqual(findings_of_target(again)[0]["id"], finding["id"])

    def test_it_says_when_it_cannot_run(self):
        folder = self.folder_of("return [outputs[0] + 1]")
        self.assertIn("numpy", self.repro(folder, 2, "-S"))
        (folder / "input_0.npy").unlink()
        self.assertIn("input_0.npy", self.repro(folder, 2))

    def test_it_carries_a_dtype_that_numpy_lacks(self):
        misdeed = "return [-outputs[0]] if outputs[0].itemsize == 2 else None"
        folder = self.folder_of(misdeed, "bf16")
        self.repro(folder, 1)
        self.fault.unlink()
        self.repro(folder, 0)

    def test_the_folder_has_the_right_answer_and_the_versions(self):
        folder = self.folder_of("return [outputs[0] + 1]")
        expected, given = (
            np.load(folder / f"{x}_0.npy") for x in ("expected", "input")
        )
        np.testing.assert_array_equal(expected, np.abs(given))
        self.assertRegex(
            (folder / "finding.md").read_text(), r"small: 1\.0\n(.*\n)*processor: "
        )


if __name__ == "__main__":
    unittest.main()
