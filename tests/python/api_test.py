"""The Python package, on the real program."""

import gc
import os
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

import lockstep
import ml_dtypes
import numpy as np
from onnx_files import onnx_graph
from runtimes import X, crashes, model, right, runs_nothing, truncates


class Api(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.object(tempfile, "tempdir", str(self.folder)))
        self.enterContext(
            mock.patch.dict(os.environ, LOCKSTEP_ENVIRONMENTS=str(self.folder))
        )

    def test_a_right_model_passes_and_leaves_nothing(self):
        result = lockstep.assert_conforms(model(), X, target=right)
        self.assertEqual(
            (result.passed, bool(result), result.findings), (True, True, [])
        )
        self.assertTrue((result.out / "report.html").exists())
        del result
        gc.collect()
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_planted_fault_raises_with_the_name_of_its_node(self):
        name = "<b>$x$ & y"
        with self.assertRaises(AssertionError) as raised:
            lockstep.assert_conforms(model(name.encode()), {"x": X}, target=truncates)
        self.assertIn(f'"{name}" (Floor)', str(raised.exception))
        result = raised.exception.result
        [finding] = result.findings
        self.assertEqual((bool(result), finding.nodes), (False, (name,)))
        self.assertIn("<td", result._repr_html_())
        self.assertIn("&lt;b&gt;$x$ &amp; y", result._repr_html_())
        self.assertNotIn("<b>", result._repr_html_())
        del raised, result
        gc.collect()
        script = subprocess.run(
            [sys.executable, finding.folder / "repro.py"],
            check=False,
            capture_output=True,
        )
        self.assertEqual((script.returncode, script.stderr), (1, b""))

    def test_no_verdict_is_no_pass(self):
        with self.assertRaisesRegex(lockstep.ConformanceError, "No verdict") as raised:
            lockstep.assert_conforms(model(), X, target=runs_nothing)
        result = raised.exception.result
        self.assertEqual(
            (result.passed, result.exit_status, result.findings), (False, 3, [])
        )
        self.assertIn("the driver is not loaded", " ".join(result.no_verdict))

    def test_a_crash_is_a_finding(self):
        result = lockstep.check(model(), X, target=crashes)
        self.assertEqual({finding.severity for finding in result.findings}, {"crash"})

    def test_a_closure_that_loads_once_gets_a_campaign_and_a_baseline(self):
        run = truncates
        target = lockstep.Adapter(
            load=lambda file: lambda inputs: run(file, inputs), name="npu"
        )
        options = {
            "ops": ["floor"],
            "dtypes": "f32",
            "nodes": 1,
            "cases": 20,
            "jobs": 1,
        }
        [finding] = lockstep.fuzz(target, **options).findings
        self.assertIn("floor", finding.title)
        baseline = self.folder / "known.json"
        result = lockstep.fuzz(
            target, baseline=baseline, update_baseline=True, **options
        )
        self.assertEqual([known.id for known in result.known], [finding.id])
        self.assertTrue(result.passed)

    def test_the_console_and_the_report_say_that_there_was_no_cross_check(self):
        result = lockstep.conform(
            ops="neg", dtypes="f32", jobs=1, out=self.folder / "a $b=c"
        )
        self.assertEqual((result.passed, result.cross_checked), (True, False))
        for text in (result.text, (result.out / "report.json").read_text()):
            self.assertRegex(
                text, "no cross-check with PyTorch: .* -m pip install torch"
            )

    def test_a_broken_torch_costs_only_the_cross_check(self):
        (self.folder / "torch").mkdir()
        (self.folder / "torch/__init__.py").write_text("raise OSError('no libcudnn')")
        with (
            mock.patch.dict(os.environ, PYTHONPATH=str(self.folder)),
            mock.patch.object(sys, "path", [*sys.path, str(self.folder)]),
        ):
            result = lockstep.check(model(), X)
            named = lockstep.check(model(), X, target="pytorch")
        self.assertEqual((result.passed, result.cross_checked), (True, False))
        self.assertRegex(result.text, "no cross-check .*no libcudnn")
        self.assertEqual(named.exit_status, 3)

    def test_a_missing_runtime_gives_the_command_that_installs_it(self):
        result = lockstep.fuzz("litert:builtin")
        self.assertEqual(result.exit_status, 3)
        self.assertIn(f"{sys.executable} -m pip install ai-edge-litert", result.text)
        with self.assertRaisesRegex(
            lockstep.Error, "-m venv .*install 'onnxruntime==1.24.2'"
        ):
            lockstep.fuzz("onnxruntime@1.24.2")

    def test_a_campaign_draws_from_a_model(self):
        path = self.folder / "model.onnx"
        path.write_bytes(model())
        result = lockstep.fuzz(from_=path, cases=5, jobs=1)
        self.assertTrue(result.passed)
        self.assertIn(str(path), str(result.report["config"]))

    def test_diff_names_the_layer(self):
        self.assertTrue(lockstep.diff(model(), model(), X).passed)
        result = lockstep.diff(model(), model(middle=b"Ceil"), X)
        self.assertEqual(
            (result.passed, result.findings[0].original), (False, "rounding")
        )
        self.assertIn("rounding</td>", result._repr_html_())

    def test_models_and_inputs_in_each_form(self):
        lsir = self.folder / "model.lsir"
        (self.folder / "-model.onnx").write_bytes(model())
        convert = [
            sys.executable,
            "-m",
            "lockstep",
            "convert",
            self.folder / "-model.onnx",
        ]
        for path in (lsir, lsir.with_suffix(".tflite")):
            subprocess.run([*convert, path], check=True)
            self.assertTrue(lockstep.check(path.read_bytes(), [X[::-1]]).passed)
        np.save(self.folder / "x.npy", X)
        self.assertTrue(lockstep.check(lsir, self.folder / "x.npy").passed)
        bf16 = onnx_graph([(b"Neg", [b"x"], b"y")], [b"x"], element_type=16)
        self.assertTrue(lockstep.check(bf16, X.astype(ml_dtypes.bfloat16)).passed)

    def test_bad_arguments_are_named(self):
        lock = threading.Lock()
        for error, cause, arguments, options in [
            (lockstep.Error, "astype", (model(), X.astype(float)), {}),
            (lockstep.Error, 'no input "z"', (model(), {"x": X, "z": X}), {}),
            (lockstep.Error, "target is empty", (model(),), {"target": []}),
            (lockstep.Error, "--taget", (model(),), {"taget": "simd"}),
            (lockstep.Error, "cannot load", (b"PK\3\4",), {}),
            (TypeError, "not float", (model(), [1.0, 2.0]), {}),
            (TypeError, "not dict", ({}, X), {}),
            (TypeError, "not int", (model(),), {"target": 3}),
            (
                TypeError,
                "inside the function",
                (model(),),
                {"target": lambda m, x: lock},
            ),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(error, cause):
                lockstep.check(*arguments, **options)

    def test_an_earlier_report_is_not_taken_for_this_runs(self):
        out = self.folder / "out"
        self.assertTrue(lockstep.diff(model(), model(), X, out=out).passed)
        with self.assertRaisesRegex(lockstep.Error, "pip install"):
            lockstep.diff(model(), model(), X, target="litert", out=out)


if __name__ == "__main__":
    unittest.main()
