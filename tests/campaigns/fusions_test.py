"""A fault that many graphs reach is one entry, which hides no other. The faults are ONNX Runtime's."""

import json
import os
import struct
import unittest

from command_line import ROOT, CommandLineTest, findings_of_target, validated
from onnx_files import field, onnx_graph


def attribute(name, kind, payload):
    return field(5, field(1, name) + payload + field(20, kind))


def constant(name, *values):
    floats = field(7, struct.pack(f"<{len(values)}f", *values))
    return b"Constant", [], name, attribute(b"value_floats", 6, floats)


def rms_norm(keep_dims, before=(), squared=b"x", divided=b"x"):
    """The fusion takes it for the usual one, even if its mean drops the axis."""
    mean = attribute(b"axes", 7, field(8, 1)) + attribute(
        b"keepdims", 2, field(3, keep_dims)
    )
    nodes = [
        constant(b"two", 2.0),
        constant(b"epsilon", 1.0),
        constant(b"scale", 1.0, 2.0),
        *before,
        (b"Pow", [squared, b"two"], b"square"),
        (b"ReduceMean", [b"square"], b"mean", mean),
        (b"Add", [b"mean", b"epsilon"], b"sum"),
        (b"Sqrt", [b"sum"], b"root"),
        (b"Div", [divided, b"root"], b"normal"),
        (b"Mul", [b"normal", b"scale"], b"y"),
    ]
    return onnx_graph(nodes, [b"x"], shape=(2, 2))


class Fusions(CommandLineTest):
    def check(self, status, model, factor=1, flags=""):
        python = f"{os.environ['LOCKSTEP_ENVIRONMENTS']}/onnxruntime/bin/python"
        command = [python, str(ROOT / "tests/campaigns/fusing_runtime.py"), str(factor)]
        target, file = self.folder / "fusing.json", self.folder / "model.onnx"
        adapter = {"command": command, "format": "onnx"}
        target.write_text(
            json.dumps({"schema_version": 1, "name": "fusing", "adapter": adapter})
        )
        file.write_bytes(model)
        files = ["--target", target, "--baseline", self.folder / "known.json"]
        return self.lockstep(
            status, f"check --jobs 1 {flags}", file, *files, "--out", self.out
        )

    def test_a_fusion_that_takes_in_too_much_hides_none_that_is_simply_wrong(self):
        self.check(0, rms_norm(keep_dims=0), flags="--update-baseline")
        (entry,) = validated(self.folder / "known.json", "baseline")["entries"]
        self.assertIn("pow", "".join(entry["near_misses"][-1]["graph"]))

        # It is fused only once these two have been merged, so its finding needs them too.
        twice = [(b"Neg", [b"x"], b"a"), (b"Neg", [b"x"], b"b")]
        self.check(0, rms_norm(0, twice, b"a", b"b"))
        (finding,) = findings_of_target(self.out)
        self.assertEqual((finding["status"], finding["entry"]), ("known", entry["id"]))
        self.assertIn("neg", finding["ops"])

        for factor in -1, 1.001:
            with self.subTest(factor):
                self.assertIn(
                    "OFF", self.check(1, rms_norm(keep_dims=1), factor).stdout
                )


if __name__ == "__main__":
    unittest.main()
