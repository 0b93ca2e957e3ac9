"""The main job: random graphs on every instruction set, and on PyTorch."""

import re
import unittest

from command_line import ROOT, CommandLineTest, report_in


class FuzzTest(CommandLineTest):
    def test_nothing_is_found_and_the_check_could_have_failed(self):
        self.fuzz(0, f"--seed 1 --cases 4000 {self.real_targets()}", self.out)
        report = report_in(self.out)
        summary = report["summary"]
        self.assertEqual(summary["compared"], summary["cases"])
        self.assertLessEqual(summary["vacuous_share"], 0.05)
        self.assertGreaterEqual(summary["quantized_cases"], 0.15 * summary["cases"])
        self.assertGreaterEqual(summary["median_elements"], 55)

        manual = (ROOT / "docs/operators.md").read_text()
        coverage = report["coverage"]["ops"]
        self.assertEqual(
            set(coverage), set(re.findall(r"^## (\w+)", manual, re.MULTILINE))
        )
        self.assertEqual(len({dtype for row in coverage.values() for dtype in row}), 25)


if __name__ == "__main__":
    unittest.main()
