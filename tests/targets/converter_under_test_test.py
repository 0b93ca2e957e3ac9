"""A converter is not blamed for its runtime's faults, and none of its own hides behind them."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import onnx

ADAPTER = Path(__file__).with_name("faulty_converter_adapter.py")
HEADER = '<ir_version: 10, opset_import: ["": 21]> main '
# The runtime's fault, the converter's, and the exit status.
FAULTS = [("none", "none", 0), ("0", "none", 0), ("none", "1", 1), ("0", "1", 1)]


class ConverterUnderTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def lockstep(self, words, faults=("none", "none"), **keys):
        command = [sys.executable, str(ADAPTER), *faults]
        adapter = {"command": command, "format": "onnx"}
        target = {"schema_version": 1, "name": "planted", "adapter": adapter, **keys}
        path = self.folder / "target.json"
        path.write_text(json.dumps(target))
        flags = ["--target", path, "--jobs", "1", "--out", self.folder / "out"]
        command = [os.environ["LOCKSTEP"], *words, *flags]
        return subprocess.run(command, check=False, capture_output=True, text=True)

    def assert_statuses(self, words):
        for *faults, status in FAULTS:
            with self.subTest(faults=faults):
                run = self.lockstep(words, faults)
                self.assertEqual(run.returncode, status, run.stdout + run.stderr)

    def test_in_a_campaign(self):
        self.assert_statuses(
            ["fuzz", "--ops", "neg", "--dtypes", "f32", "--nodes", "1", "--cases", "10"]
        )

    def test_in_a_users_model(self):
        text = "(float[8] x) => (float[8] y) { t = Tanh(x) y = Neg(t) }"
        onnx.save(onnx.parser.parse_model(HEADER + text), self.folder / "model.onnx")
        self.assert_statuses(["check", self.folder / "model.onnx"])

    def test_support_is_recorded_only_if_the_target_is_probed(self):
        words = ["fuzz", "--ops", "neg", "--dtypes", "f32", "--cases", "1"]
        baseline = self.folder / "known.json"
        for probe in False, True:
            flags = ["--baseline", baseline, "--update-baseline"]
            self.assertEqual(self.lockstep([*words, *flags], probe=probe).returncode, 0)
            self.assertEqual(
                bool(json.loads(baseline.read_text()).get("support")), probe
            )

    def test_the_file_gives_the_timeout_unless_the_flag_does(self):
        words = ["fuzz", "--ops", "neg", "--dtypes", "f32", "--cases", "1"]
        for flags, seconds in ([], 90), (["--timeout", "20s"], 20):
            self.lockstep([*words, *flags], timeout_seconds=90)
            report = json.loads((self.folder / "out/report.json").read_text())
            self.assertEqual(report["config"]["timeout_seconds"], seconds)
        self.assertEqual(self.lockstep(words, timeout_seconds=-1).returncode, 2)

    def test_contract_of_takes_a_shipped_contract(self):
        words = ["fuzz", "--ops", "neg", "--dtypes", "f32", "--cases", "1"]
        self.lockstep(words, contract_of="onnxruntime")
        report = json.loads((self.folder / "out/report.json").read_text())
        contract = json.dumps(report["config"]["targets"][0]["contract"])
        self.assertIn("MlasLogisticKernel", contract)
        # That is only for its optimisations.
        self.assertNotIn("DoubleQDQPairsRemover", contract)
        run = self.lockstep(words, contract_of="absent")
        self.assertEqual(run.returncode, 2)
        self.assertIn("names no shipped runtime", run.stderr)


if __name__ == "__main__":
    unittest.main()
