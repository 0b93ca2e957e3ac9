"""The shipped contracts excuse what a runtime does on purpose, and no fault beside it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnxruntime_model import Model

HERE = Path(__file__).parent
SHIPPED = HERE.parents[1] / "harness/shipped"
NORM = """(float[1,2,2] x) => (float[1,2,2] y) <float[2] s = {{1,1}}, float[2] b = {{0,0}}>
    {{ y = {}(x, s, b) }}"""
RESIZE = """(float[1,1,1,{0}] x) => (float[1,1,1,6] y) <int64[4] size = {{1,1,1,6}}>
    {{ y = Resize<nearest_mode = "round_prefer_ceil">(x, , , size) }}"""
NORMS = "LayerNormalization", "GroupNormalization<num_groups = 2>"


class Contracts(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def findings(self, target, *models):
        """The operators of each finding of `check`, whether it is known or new."""
        cases = [self.folder / str(k) for k in range(len(models))]
        for case, model in zip(cases, models, strict=True):
            case.mkdir(exist_ok=True)
            onnx.save(model.proto, case / "model.onnx")
            for k, array in enumerate(model.inputs.values()):
                np.save(case / f"input_{k}.npy", array)
        out = self.folder / "out"
        command = [os.environ["LOCKSTEP"], "check", *cases, "--target", target]
        run = subprocess.run([*command, "--jobs", "1", "--out", out], check=False)
        report = json.loads((out / "report.json").read_text())
        self.assertEqual(run.returncode, 1 if report["findings"] else 0)
        return sorted(finding["ops"] for finding in report["findings"])

    def planted(self, fault, runtime):
        """A target file for that fault, under the runtime's contract."""
        text = (SHIPPED / f"{runtime}.target.json").read_text()
        command = [sys.executable, str(HERE / "planted_adapter.py"), fault]
        target = {
            "schema_version": 1,
            "name": "planted",
            "adapter": {"command": command, "format": "onnx"},
            "contract": json.loads(re.sub(r"(?m)^ *//.*", "", text))["contract"],
        }
        path = self.folder / "target.json"
        path.write_text(json.dumps(target))
        return path

    def test_what_onnx_runtime_may_do_is_no_finding(self):
        requantised = """(float x) => (float y) <float fine = {1}, float coarse = {10}, uint8 z = {0}> {
            a = QuantizeLinear(x, fine, z) b = DequantizeLinear(a, fine, z)
            c = QuantizeLinear(b, coarse, z) d = DequantizeLinear(c, coarse, z) y = Neg(d) }"""
        float_weights = """(uint8[1,2,1] x) => (uint8[1,1,1] y)
            <float s = {1}, uint8 z = {0}, float[1,2,1] w = {100, 0.3}> {
            real = DequantizeLinear(x, s, z) c = Conv(real, w) y = QuantizeLinear(c, s, z) }"""
        image = """(uint8[1,9,9,3] x) => (uint8[1,20,13,3] y) <int64[4] size = {1,20,13,3}>
            { y = Resize<mode = "linear">(x, , , size) }"""
        top = """(float[16] x) => (float[6] y, int64[6] i) <int64[1] k = {6}>
            { y, i = TopK<sorted = 0>(x, k) }"""
        random = np.random.default_rng(0)
        models = [
            *(Model(NORM.format(norm), x=[40000, 40002, 1, 2]) for norm in NORMS),
            Model(RESIZE.format(20), x=range(20)),
            Model(requantised, x=14),
            Model(float_weights, x=[0, 200]),
            Model(image, x=random.integers(256, size=243)),
            Model(top, x=random.permutation(16)),
        ]
        self.assertEqual(self.findings("onnxruntime", *models), [])

    def test_a_wrong_norm_or_resize_is_found(self):
        norms = [Model(NORM.format(norm), x=[4, 6, -1, 2]) for norm in NORMS]
        resize = Model(RESIZE.format(12), x=range(12))
        for runtime in "onnxruntime", "mslite":
            for fault, found in {
                "none": [],
                "negated": [["group_norm"], ["layer_norm"]],
                "biased": [["group_norm"], ["layer_norm"]],
                "ties": [["resize_nearest"]],
            }.items():
                with self.subTest(runtime=runtime, fault=fault):
                    target = self.planted(fault, runtime)
                    self.assertEqual(self.findings(target, *norms, resize), found)

    def test_an_error_just_beyond_an_absolute_allowance_is_found(self):
        recurrent = """(float[1,2,1] x) => (float[1,1,2,1] y) <float[1,1,1] w = {1}>
            { y = RNN<hidden_size = 1>(x, w, w) }"""
        models = [
            Model("(float16[2] x) => (float16[2] y) { y = Tanh(x) }", x=[0, 1e-7]),
            Model("(double[2] x) => (double[2] y) { y = Sin(x) }", x=[3.14, 3.1065]),
            Model(recurrent, x=[0.001, -0.02]),
        ]
        for fault, found in {
            "none": [],
            "shifted": [["rnn"], ["sin"], ["tanh"]],
        }.items():
            with self.subTest(fault):
                target = self.planted(fault, "onnxruntime")
                self.assertEqual(self.findings(target, *models), found)


if __name__ == "__main__":
    unittest.main()
