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

    def test_so_is_a_node_that_no_recorded_feature_tells_from_others(self):
        picky = """
def on_load(model):
    if any(x.size % 7 == 3 for x in model.request.inputs):
        raise ValueError("no kernel")"""
        _, changes = self.compare(1, picky, "")
        self.assertIn(("abs", "regression", "new"), changes)
        words = f"fuzz {CHOSEN} --baseline {self.folder / 'known.json'}"
        self.compare(0, picky, "", f"{words} --update-baseline")
        self.compare(0, picky, "", words)

    def test_an_old_fault_does_not_cover_a_worse_one_or_other_elements(self):
        def edited(expression):
            return f"""
def on_run(model, number, inputs, outputs):
    x, y = (inputs or outputs)[0], outputs[0]
    if "Abs" in model.ops and x.shape == y.shape:
        return [np.asarray({expression}, y.dtype), *outputs[1:]]"""

        on_nan = "np.where(np.isnan(x), 1, y)"
        for new, old in (
            (f"np.where(np.isinf(x), 0, {on_nan})", on_nan),
            ("y + 1", "y * 1.001 + 1e-30"),
        ):
            with self.subTest(new):
                words = "conform --ops abs --dtypes f32"
                _, changes = self.compare(1, edited(new), edited(old), words)
                self.assertIn(("abs", "regression", "new"), changes)

    def test_one_flaky_fault_on_both_sides_is_unchanged(self):
        flaky = "random.seed(1)" + wrong_if("random.random() < 0.05")
        self.compare(
            0, flaky, flaky, "fuzz --ops abs --dtypes f32 --nodes 1 --cases 40"
        )

    def test_a_target_that_runs_nothing_gives_no_verdict(self):
        run, _ = self.compare(3, wrong_if("True"), "KERNELS.clear()")
        self.assertIn("on which nothing could be compared", run.stdout)

    def test_it_needs_one_other_target(self):
        run = self.fuzz(2, "--against simd", self.out)
        self.assert_one_line(run, "the target itself")
        run = self.fuzz(
            2, "--target simd --target simd:sse2 --against pytorch", self.out
        )
        self.assert_one_line(run, "one --target")

    def test_a_release_is_named_after_an_at_sign(self):
        # An output folder may well have the name of its target.
        (self.shared / "onnxruntime@1.24.2:none").mkdir()
        self.fuzz(0, "--target onnxruntime@1.24.2:none --ops erf --cases 20", self.out)
        run = self.fuzz(2, "--target litert@0.0.1", self.out)
        self.assert_one_line(run, "./run install litert@0.0.1")
        self.assert_one_line(
            self.fuzz(2, "--target litert@../x", self.out), "a release"
        )


if __name__ == "__main__":
    unittest.main()
