"""A baseline entry excuses its own fault, for as long as that is there, and no other."""

import json
import unittest

from command_line import ROOT, CommandLineTest, findings_of_target, validated

CHOSEN = "--ops neg,abs --dtypes f32 --nodes 1 --cases 60"


def wrong(op, condition="True"):
    return f"""
random.seed(1)
def on_run(model, number, inputs, outputs):
    if {op!r} in model.ops and inputs and outputs[0].size and {condition}:
        return [np.full_like(output, 12345) for output in outputs]"""


def once(op, mark, misdeed):
    """It goes wrong once, and in a second run, which only a case has."""
    return f"""
def on_run(model, number, inputs, outputs):
    if {op!r} in model.ops and number == 1 and outputs[0].size and not os.path.exists({str(mark)!r}):
        os.mkdir({str(mark)!r})
        return {misdeed}"""


class StaleEntries(CommandLineTest):
    def setUp(self):
        super().setUp()
        self.baseline = self.folder / "known.json"

    def campaign(self, status, fault, flags=CHOSEN):
        target = self.small_runtime(fault)
        return self.fuzz(
            status, flags, self.out, "--target", target, "--baseline", self.baseline
        )

    def entries(self):
        return validated(self.baseline, "baseline")["entries"]

    def test_a_fixed_entry_does_not_hide_a_new_fault_with_its_id(self):
        self.campaign(0, wrong("Abs"), f"{CHOSEN} --update-baseline")
        (entry,) = self.entries()
        self.baseline.write_text(
            self.baseline.read_text().replace('"note": ""', '"note": "Old."')
        )
        only_large = wrong("Abs", "inputs[0].size > 8")
        self.assertIn(f"FIXED {entry['id']}", self.campaign(1, only_large).stdout)
        self.assertEqual([f["id"] for f in findings_of_target(self.out)], [entry["id"]])
        self.campaign(0, only_large, f"{CHOSEN} --update-baseline")
        (replaced,) = self.entries()
        self.assertEqual(replaced["note"], "")
        self.assertNotIn("FIXED", self.campaign(0, only_large).stdout)

    def test_a_flaky_entry_is_not_called_fixed_and_hides_no_steady_fault(self):
        self.campaign(
            0, wrong("Abs", "random.random() < 0.3"), f"{CHOSEN} --update-baseline"
        )
        self.assertEqual([entry.get("flaky") for entry in self.entries()], [True])
        self.assertNotIn("FIXED", self.campaign(0, "").stdout)
        self.campaign(1, wrong("Abs", "inputs[0].size > 8"))

    def test_an_entry_that_does_not_say_it_is_flaky_gets_many_runs(self):
        self.campaign(0, wrong("Abs"), f"{CHOSEN} --update-baseline")
        seldom = "calls = itertools.count(1)" + wrong("Abs", "next(calls) % 100 == 0")
        run = self.campaign(0, seldom, "--ops neg --dtypes f32 --cases 1")
        self.assertNotIn("FIXED", run.stdout)

    def test_one_rare_wrong_result_does_not_excuse_another(self):
        negated = "[output + 1 for output in outputs]"
        marks = (self.folder / name for name in "abc")
        self.campaign(
            0, once("Abs", next(marks), negated), f"{CHOSEN} --update-baseline"
        )
        self.assertIn("no reproducer, seen in abs on f32", self.entries()[0]["title"])
        self.campaign(0, once("Abs", next(marks), negated))
        self.campaign(1, once("Neg", next(marks), negated))

    def test_a_rare_crash_that_points_to_nothing_is_not_accepted(self):
        flags = CHOSEN.replace("--nodes 1", "--nodes 3") + " --update-baseline"
        run = self.campaign(1, once("Abs", self.folder / "a", "os.abort()"), flags)
        self.assertIn("does not accept it", run.stdout)
        self.assertEqual(self.entries(), [])


class ShippedEntries(CommandLineTest):
    # ONNX Runtime sums i64 in f64.
    SUMS = "conform --ops reduce_sum --dtypes i64 --jobs 1"

    def conform(self, status, *more):
        return self.lockstep(status, self.SUMS, *more, "--out", self.out)

    def test_they_can_be_switched_off(self):
        self.conform(0, "--target", "onnxruntime")
        self.conform(1, "--target", "onnxruntime", "--no-shipped-baseline")

    def test_a_users_target_of_the_same_name_gets_them_only_as_its_own_baseline(self):
        shipped = ROOT / "harness/shipped"
        mine = self.folder / "onnxruntime"
        mine.write_text((shipped / "onnxruntime.target.json").read_text())
        self.conform(1, "--target", mine)
        self.conform(
            0, "--target", mine, "--baseline", shipped / "onnxruntime.baseline.json"
        )
        self.assertTrue(json.loads((self.out / "report.json").read_text())["replays"])


if __name__ == "__main__":
    unittest.main()
