"""`check` on files with dynamic-range quantisation, against LiteRT's real kernels."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from flat_model import constant, given, node, serialize
from litert_faults import BUILTIN, run

TARGETS = ["litert", "litert:builtin", "litert:reference", "simd"]
random = np.random.default_rng(1)


def normal(*shape):
    return random.standard_normal(shape, np.float32)


def weights(*shape, dtype=np.int8):
    return constant(random.integers(-127, 128, shape, np.int8).view(dtype), 0.01)


def dense(x, w, asymmetric=False):
    operands = [x, w, constant(normal(w.shape[0]))]
    options = {"asymmetric_quantize_inputs": asymmetric}
    return node(
        "FULLY_CONNECTED", operands, (x.shape[0], w.shape[0]), FullyConnected=options
    )


def convolution(w):
    operands = [given(normal(1, 4, 4, 3)), w, constant(normal(5))]
    return node(
        "CONV_2D", operands, (1, 4, 4, 5), Conv2D={"stride_w": 1, "stride_h": 1}
    )


class Check(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, y, targets, store_output=True):
        """Gives the exit status and the report."""
        case = Path(tempfile.mkdtemp(dir=self.folder))
        file, [x] = serialize([y], b"TFL3")
        (case / "model.tflite").write_bytes(file)
        np.save(case / "input_0.npy", x)
        if store_output:
            np.save(case / "output_0.npy", run(BUILTIN, y))
        flags = [f"--target={target}" for target in targets]
        command = [os.environ["LOCKSTEP"], "check", case, *flags, "--out", case / "out"]
        status = subprocess.run(command, check=False).returncode
        return status, json.loads((case / "out/report.json").read_text())

    def assert_passes(self, y):
        status, report = self.check(y, TARGETS)
        self.assertEqual((status, report["findings"]), (0, []))
        self.assertEqual(report["summary"]["unsupported"], 0)

    def test_correct_kernels_pass_with_no_known_finding(self):
        self.assert_passes(dense(given(normal(3, 64)), weights(16, 64), True))
        self.assert_passes(convolution(weights(5, 3, 3, 3)))

    def test_unsigned_weights_hold_signed_bytes(self):
        self.assert_passes(dense(given(normal(3, 8)), weights(4, 8, dtype=np.uint8)))
        self.assert_passes(convolution(weights(5, 3, 3, 3, dtype=np.uint8)))

    def test_a_deep_model_passes(self):
        y = given(normal(4, 64))
        for _ in range(5):
            y = dense(y, weights(64, 64), True)
        self.assert_passes(y)

    def test_a_product_of_bytes_gives_i32(self):
        x = given(np.int8([[127, -128]]), 0.5, zero_point=3)
        self.assert_passes(
            node("BATCH_MATMUL", [x, weights(2, 3)], (1, 3), np.int32, BatchMatMul={})
        )

    def test_faults_behind_the_bound_are_found(self):
        adapter = str(Path(__file__).with_name("faulty_hybrid_adapter.py"))
        y = dense(given(normal(3, 64)), weights(16, 64), True)
        for fault in "none", "wrong-scale", "lost-bias", "lost-term":
            with self.subTest(fault):
                command = [sys.executable, adapter, fault]
                keys = {
                    "name": fault,
                    "adapter": {"command": command, "format": "tflite"},
                }
                target = self.folder / f"{fault}.json"
                target.write_text(json.dumps({"schema_version": 1, **keys}))
                status, report = self.check(y, [target], store_output=False)
                self.assertEqual(status, int(fault != "none"))
                for finding in report["findings"]:
                    self.assertEqual(finding["kind"], "value")
                    self.assertIn("dynamic_range", finding["attributes"])


if __name__ == "__main__":
    unittest.main()
