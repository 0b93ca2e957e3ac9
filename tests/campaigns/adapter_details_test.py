"""What the Python helper carries, and what a finding says of an adapter."""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

import ml_dtypes
import numpy as np
from command_line import LOCKSTEP, CommandLineTest, findings_of_target, report_in
from onnx_files import onnx_model


class NarrowDTypes(CommandLineTest):
    def test_a_campaign_runs_on_bf16(self):
        flags = "--ops neg,abs --dtypes bf16 --cases 20"
        self.fuzz(0, flags, self.out, "--target", self.small_runtime())
        self.assertEqual(report_in(self.out)["summary"]["compared"], 20)

    def test_four_bit_arrays_have_their_values_both_ways(self):
        for element_type, dtype, values in (
            (22, ml_dtypes.int4, [-8, 7, -1]),
            (21, ml_dtypes.uint4, [15, 0, 9]),
        ):
            model, given = self.folder / "model.onnx", self.folder / "x.npy"
            model.write_bytes(onnx_model(b"Identity", [b"x"], b"", (3,), element_type))
            np.save(given, np.array(values, "int8" if min(values) < 0 else "uint8"))
            target = self.small_runtime(f"""
def on_run(model, number, inputs, outputs):
    assert inputs[0].dtype.name == {np.dtype(dtype).name!r}
    assert inputs[0].astype(int).tolist() == {values}
    return [inputs[0][::-1]]""")
            self.lockstep(
                0,
                "exec",
                model,
                "--input",
                given,
                "--target",
                target,
                "--out",
                self.out,
            )
            self.assertEqual(np.load(self.out / "output_0.npy").tolist(), values[::-1])

    def test_an_adapter_gets_low_bit_dtypes_only_if_it_greets_with_them(self):
        for low_bit in (True, False):
            log = self.folder / f"{low_bit}.txt"
            target = self.small_runtime(f"""
import lockstep_adapter as helper
send, decode = helper._send, helper.decode
helper._send = lambda to, line, *rest: send(to, line | {{"low_bit": {low_bit}}}, *rest)
def logged(tensor, blob):
    print(tensor["dtype"], file=open({str(log)!r}, "a"))
    return decode(tensor, blob)
helper.decode = logged""")
            self.fuzz(0, "--cases 5", self.out, "--target", target)
            self.assertEqual("f8e5m2" in log.read_text().split(), low_bit)


class Details(CommandLineTest):
    def test_bench_takes_any_number_of_timed_runs(self):
        model = self.folder / "model.onnx"
        model.write_bytes(onnx_model(b"Neg", [b"x"]))
        target = self.small_runtime("""
def on_run(model, number, inputs, outputs):
    model.request.times += [1.2345678901234567e-07] * 100_000""")
        self.lockstep(
            0, "bench --time 0.01s", model, "--target", target, "--out", self.out
        )
        (times,) = json.loads((self.out / "bench.json").read_text())["targets"].values()
        self.assertEqual(times["runs"], 1_000_000)

    def test_the_command_of_a_finding_works_when_the_target_was_a_relative_path(self):
        target = self.small_runtime("def on_run(*run): return [y + 1 for y in run[3]]")
        relative = os.path.relpath(target, self.shared)
        self.fuzz(
            1,
            "--ops neg --dtypes f32 --nodes 1 --cases 3",
            self.out,
            "--target",
            relative,
        )
        text = (
            self.out / findings_of_target(self.out)[0]["directory"] / "finding.md"
        ).read_text()
        line = re.search("^lockstep (check .*)", text, re.MULTILINE)[1]
        run = subprocess.run(
            ["sh", "-c", f'"$0" {line}', Path(LOCKSTEP).absolute()],
            cwd=self.out,
            check=False,
            capture_output=True,
        )
        self.assertEqual(run.returncode, 1, run)


if __name__ == "__main__":
    unittest.main()
