"""The conformance suite: the real targets pass it, and a faulty one does not."""

import os
import unittest

from command_line import CommandLineTest, report_in, results_in


class ConformTest(CommandLineTest):
    def test_the_runtime_and_pytorch_conform(self):
        self.assert_conform("--target simd --target pytorch")

    @unittest.skipUnless("LOCKSTEP_LONG" in os.environ, "it has the label long")
    def test_every_instruction_set_conforms(self):
        self.assert_conform(self.real_targets())

    def assert_conform(self, targets):
        self.lockstep(0, f"conform {targets} --out", self.out)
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

    def test_shards_and_a_resumed_run_give_what_one_run_does(self):
        words = "conform --target exp-50-ulps --ops exp,add --dtypes f32,i8 --jobs 1"
        self.lockstep(1, f"{words} --out", self.out)
        whole = results_in(self.out)

        shards = [self.folder / f"shard-{index}" for index in range(2)]
        for index, shard in enumerate(shards):
            self.lockstep(1, f"{words} --shard {index}/2 --out", shard)
        self.lockstep(1, "merge", *shards, "--out", self.folder / "merged")
        self.assertEqual(results_in(self.folder / "merged"), whole)

        parts = self.folder / "parts"
        words = "conform --ops add,mul --dtypes f32 --jobs 1"
        self.lockstep(0, f"{words} --out", self.out)
        # One case cannot run both operators.
        run = self.lockstep(3, f"{words} --time 0.000001 --out", parts)
        self.assertIn("--time ended it before all", run.stdout)
        self.lockstep(0, "conform --resume --time 1h --out", parts)
        self.assertEqual(report_in(parts)["coverage"], report_in(self.out)["coverage"])


if __name__ == "__main__":
    unittest.main()
