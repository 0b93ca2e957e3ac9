"""--against tells what an upgrade broke from what it left and what it fixed."""

import shutil
import unittest

from command_line import CommandLineTest, findings_of_target

CHOSEN = "--ops abs,neg,floor --dtypes f32 --nodes 1 --cases 200"


def wrong_if(condition):
    return f"""
def on_run(model, number, inputs, outputs):
    if inputs and ({condition}):
        return [output + 1 for output in outputs]"""


class Against(CommandLineTest):
    def compare(self, status, new, old, words=f"fuzz {CHOSEN}"):
        older = shutil.copy(self.small_runtime(old), self.folder / "older.json")
        targets = ["--target", self.small_runtime(new), "--against", older]
        run = self.lockstep(status, f"{words} --jobs 1", *targets, "--out", self.out)
        findings = findings_of_target(self.out)
        return run, {(*f["ops"], f["change"], f["status"]) for f in findings}

    def test_each_finding_says_how_it_changed(self):
        new, old = (
            wrong_if('model.ops & {"Abs", "Neg"}'),
            wrong_if('model.ops & {"Neg", "Floor"}'),
        )
        expected = {
            ("abs", "regression", "new"),
            ("neg", "unchanged", "known"),
            ("floor", "fixed", "known"),
        }
        for words in (f"fuzz {CHOSEN}", "conform --ops abs,neg,floor --dtypes f32"):
            with self.subTest(words):
                run, changes = self.compare(1, new, old, words)
                self.assertEqual(changes, expected)
                self.assertRegex(run.stdout, "FIXED .* from floor")

    def test_an_upgrade_that_breaks_nothing_passes(self):
        old = wrong_if('model.ops & {"Neg", "Floor"}')
        self.compare(0, wrong_if('"Neg" in model.ops'), old)

    def test_a_regression_does_not_hide_behind_an_old_fault_with_its_id(self):
        old = wrong_if('"Abs" in model.ops and inputs[0].size < 100')
        _, changes = self.compare(1, wrong_if('"Abs" in model.ops'), old)
        self.assertEqual(changes, {("abs", "regression", "new")})
        # Its reproducer is still one that the older release gets right.
        (finding,) = findings_of_target(self.out)
        folder = shutil.copytree(self.out / finding["directory"], self.folder / "case")
        self.lockstep(0, "check", folder, "--target", self.folder / "older.json")
        targets = ["--target", self.folder / "small.json"]
        self.lockstep(
            1, "check", folder, *targets, "--against", self.folder / "older.json"
        )

    def test_an_operator_that_only_the_older_release_runs_is_a_regression(self):
        _, changes = self.compare(1, 'del KERNELS[b"Floor"]', "")
        self.assertEqual(changes, {("floor", "regression", "new")})

    def test_it_needs_one_other_target(self):
        run = self.fuzz(2, "--against simd", self.out)
        self.assert_one_line(run, "the target itself")
        run = self.fuzz(
            2, "--target simd --target simd:sse2 --against pytorch", self.out
        )
        self.assert_one_line(run, "one --target")

    def test_a_release_is_named_after_an_at_sign(self):
        self.fuzz(0, "--target onnxruntime@1.24.2:none --ops erf --cases 20", self.out)
        run = self.fuzz(2, "--target litert@0.0.1", self.out)
        self.assert_one_line(run, "./run install litert@0.0.1")
        self.assert_one_line(
            self.fuzz(2, "--target litert@../x", self.out), "a release"
        )


if __name__ == "__main__":
    unittest.main()
