"""Faults that need the sizes of real layers are found under the default settings."""

import unittest

from command_line import CommandLineTest, findings_of_target

FAULTS = {
    "matmul-past-256-terms": "matmul",
    "matmul-past-1024-terms": "matmul",
    "matmul-past-4096-terms": "matmul",
    "conv-past-64-channels": "conv",
    "conv-past-512-channels": "conv",
}


class RealSizes(CommandLineTest):
    def assert_each_is_found(self, words):
        targets = " ".join(f"--target {name}" for name in FAULTS)
        self.lockstep(1, f"{words} {targets} --jobs 1 --out", self.out)
        found = {
            (target, *finding["ops"])
            for finding in findings_of_target(self.out)
            for target in finding["targets"]
        }
        self.assertLessEqual(set(FAULTS.items()), found)

    def test_by_a_default_fuzz(self):
        self.assert_each_is_found("fuzz")

    def test_by_conform(self):
        # A case of the suite does not depend on which others are chosen.
        self.assert_each_is_found("conform --ops matmul,conv --dtypes f32")


if __name__ == "__main__":
    unittest.main()
