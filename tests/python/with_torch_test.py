"""The Python package in an environment that has torch, onnx and onnxruntime."""

import io
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import lockstep
import onnx
import onnxruntime
import torch
from runtimes import X, model


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
        self.norm = torch.nn.BatchNorm2d(4)
        self.dropout = torch.nn.Dropout()
        self.linear = torch.nn.Linear(4, 2)

    def forward(self, image, offset):
        features = self.norm(self.conv(image)).relu().mean((2, 3))
        return self.linear(self.dropout(features)) + offset


class WithTorch(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.out = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.inputs = (torch.randn(1, 3, 6, 6), torch.randn(2))

    def test_torch_cross_checks_a_campaign_and_raises_no_alarm(self):
        result = lockstep.fuzz(seed=1, cases=300, jobs=1)
        self.assertTrue(result.passed, result)
        self.assertGreater(
            result.report["summary"]["targets"]["pytorch"]["compared"], 200
        )
        self.assertIn(
            torch.__version__, result.report["config"]["targets"][-1]["version"]
        )
        self.assertNotIn("WITNESS", result.text)
        self.assertNotIn("no cross-check", result.text)

    def test_a_wrong_torch_is_noticed(self):
        """The witness can fail: here it flushes subnormal numbers, which its contract forbids."""
        (self.out / "sitecustomize.py").write_text(
            "import sys\n"
            "if sys.orig_argv[-1] == 'pytorch_adapter.py':\n"
            "    import torch\n"
            "    torch.set_flush_denormal(True)\n"
        )
        with mock.patch.dict(os.environ, PYTHONPATH=str(self.out)):
            result = lockstep.conform(ops="mul", dtypes="f32", jobs=1)
        self.assertRegex(result.text, "WITNESS .* wrong values from mul ")
        self.assertEqual((result.passed, result.findings), (True, []))

    def test_a_module_is_checked_in_evaluation_mode_and_left_as_it_was(self):
        network = Network()
        network.norm.eval()
        result = lockstep.assert_conforms(network, self.inputs)
        self.assertTrue(result.cross_checked)
        self.assertEqual(
            (network.dropout.training, network.norm.training), (True, False)
        )
        by_name = {
            "offset": self.inputs[1].numpy(),
            "image": self.inputs[0].requires_grad_(),
        }
        lockstep.assert_conforms(network, by_name, cross_check=False)
        halves = [tensor.bfloat16() for tensor in self.inputs]
        lockstep.assert_conforms(network.bfloat16(), halves, cross_check=False)

    def test_an_exported_program_brings_its_inputs(self):
        network = Network().eval()
        program = torch.export.export(network, self.inputs)
        file = io.BytesIO()
        torch.export.save(program, file)
        given = lockstep.assert_conforms(program, self.inputs, cross_check=False)
        own = lockstep.assert_conforms(file.getvalue(), cross_check=False)
        self.assertEqual(
            own.report["models"][0]["outputs"], given.report["models"][0]["outputs"]
        )
        with torch.no_grad():
            network.linear.weight *= 2
        result = lockstep.diff(file.getvalue(), network, self.inputs, out=self.out)
        self.assertEqual([suspect.original for suspect in result.findings], ["linear"])

    def test_a_runtime_is_the_release_that_is_installed(self):
        proto = onnx.load_from_string(model())
        for target in ("onnxruntime", f"onnxruntime@{onnxruntime.__version__}:none"):
            result = lockstep.assert_conforms(
                proto, X, target=target, cross_check=False
            )
            self.assertIn(
                onnxruntime.__version__,
                result.report["config"]["targets"][0]["version"],
            )


if __name__ == "__main__":
    unittest.main()
