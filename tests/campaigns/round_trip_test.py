"""Random graphs through each format's writer and reader."""

import json
import unittest

from command_line import CommandLineTest, report_in

FORMATS = [
    "tflite",
    "circle",
    "mslite",
    "onnx",
    "nnapi",
    "torchscript",
    "torchscript:narrow",
    "pt2",
]


class RoundTrips(CommandLineTest):
    def test_nothing_is_found_and_nearly_all_is_compared(self):
        for name in FORMATS:
            with self.subTest(name):
                target, out = f"simd+{name}", self.folder / name
                self.fuzz(0, f"--seed 1 --cases 600 --target {target}", out)
                report = report_in(out)
                summary, coverage = report["summary"], report["coverage"]
                self.assertGreaterEqual(summary["compared"], 0.95 * summary["cases"])
                fewest = 40 if name == "nnapi" else 50
                self.assertGreaterEqual(len(coverage["ops"]), fewest)
                self.assertGreaterEqual(len(coverage["foreign_ops"][target]), fewest)

    def test_each_keeps_the_bound_that_the_runtime_declares_for_winograd(self):
        for name in FORMATS:
            with self.subTest(name):
                out = self.folder / name
                self.fuzz(0, f"--cases 1 --ops neg --target simd+{name}", out)
                contract = report_in(out)["config"]["targets"][0]["contract"]
                kinds = [each["kind"] for each in contract["relaxations"]]
                self.assertIn("winograd", kinds)

    def circle_target(self, workarounds):
        """A converter that only copies, in front of Lockstep's runtime."""
        command = ["cp", "{input}", "{output}"]
        document = {
            "schema_version": 1,
            "name": "copy",
            "converter": {"command": command, "reads": "circle", "writes": "circle"},
            "workarounds": workarounds,
        }
        path = self.folder / "copy.json"
        path.write_text(json.dumps(document))
        return path

    def test_a_workaround_applies_only_to_a_target_that_names_it(self):
        for workarounds in [], ["tflite_only_operators"]:
            with self.subTest(workarounds):
                target = self.circle_target(workarounds)
                out = self.folder / f"with_{len(workarounds)}"
                flags = "--seed 1 --cases 20 --ops atan2,neg --dtypes f32"
                # With the workaround, atan2 is named but never runs.
                self.fuzz(3 if workarounds else 0, f"{flags} --target {target}", out)
                report = report_in(out)
                record = report["config"]["targets"][0]
                self.assertEqual(record.get("workarounds", []), workarounds)
                written = report["coverage"]["foreign_ops"][record["name"]]
                self.assertEqual("ATAN2" in written, not workarounds)

    def test_an_unknown_workaround_is_refused(self):
        target = self.circle_target(["low_ranks"])
        run = self.fuzz(2, f"--cases 1 --target {target}", self.folder / "out")
        self.assert_one_line(run, "workarounds", "high_ranks")


if __name__ == "__main__":
    unittest.main()
