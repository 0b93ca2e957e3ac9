"""The conformance suite: the real targets pass it, and a faulty one does not."""

import unittest

from command_line import CommandLineTest, report_in


class ConformTest(CommandLineTest):
    def test_every_instruction_set_and_pytorch_conform(self):
        self.lockstep(0, f"conform {self.real_targets()} --out", self.out)
        summary = report_in(self.out)["summary"]
        self.assertEqual(summary["unsupported"], 0)
        self.assertGreater(summary["compared"], 0.99 * summary["cases"])

    def test_a_small_error_is_found_and_measured(self):
        flags = "--target exp-50-ulps --ops exp --dtypes f32,f64 --jobs 1"
        self.lockstep(1, f"conform {flags} --out", self.out)
        report = report_in(self.out)
        self.assertEqual([found["ops"] for found in report["findings"]], [["exp"]])
        worst = report["coverage"]["worst_ulps"]["exp"]
        self.assertGreater(worst["f32"], 49)
        self.assertLess(worst["f64"], 4)


if __name__ == "__main__":
    unittest.main()
