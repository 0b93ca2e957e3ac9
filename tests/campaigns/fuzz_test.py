"""The main job: random graphs on every instruction set, and on PyTorch."""

import re
import unittest

from command_line import ROOT, CommandLineTest, report_in


class FuzzTest(CommandLineTest):
    def test_nothing_is_found_and_the_check_could_have_failed(self):
        self.fuzz(0, f"--seed 1 --cases 4000 {self.real_targets()}", self.out)
        report = report_in(self.out)
        summary = report["summary"]
        on_pytorch = summary["targets"].pop("pytorch")
        for on_simd in summary["targets"].values():
            self.assertEqual(on_simd["compared"], summary["cases"])
        self.assertLessEqual(summary["vacuous_share"], 0.05)
        self.assertGreaterEqual(summary["quantized_cases"], 0.15 * summary["cases"])
        self.assertGreaterEqual(summary["median_elements"], 55)

        # A corner may have only infinite results, and PyTorch's contract leaves some of those free.
        self.assertEqual(on_pytorch["unsupported"], 0)
        self.assertLessEqual(on_pytorch["inconclusive"], summary["cases"] / 1000)
        idle = [
            k for k, n in report["coverage"]["passes"]["simd:sse2"].items() if not n
        ]
        self.assertEqual(idle, [])

        manual = (ROOT / "docs/operators.md").read_text()
        coverage = report["coverage"]["ops"]
        self.assertEqual(
            set(coverage), set(re.findall(r"^## (\w+)", manual, re.MULTILINE))
        )
        self.assertEqual(len({dtype for row in coverage.values() for dtype in row}), 25)

    def test_pytorch_runs_a_sample_and_each_case_that_fails(self):
        def share_of_pytorch(status, target):
            flags = f"--target {target} --ops round --dtypes f32 --nodes 1 --cases 1256"
            self.fuzz(status, flags, self.out)
            report = report_in(self.out)
            failed = sum(finding["count"] for finding in report["findings"])
            return report["summary"]["targets"]["pytorch"]["compared"], failed

        sample, _ = share_of_pytorch(0, "simd")
        self.assertAlmostEqual(sample, 256 + 1000 / 16, delta=25)
        witnessed, failed = share_of_pytorch(1, "round-half-away")
        self.assertGreaterEqual(witnessed, max(failed, sample + 1))


if __name__ == "__main__":
    unittest.main()
