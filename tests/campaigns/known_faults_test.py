"""A failure is known only if an entry explains it. Each test hides a second fault behind an entry."""

import json
import unittest

from command_line import CommandLineTest, findings_of_target, report_in, validated

CHOSEN = "--ops abs --dtypes f32 --nodes 1 --cases 300"


def faults(*edits):
    """Each edit is an expression of the input `x` and of `y`, the result so far."""
    steps = "".join(f"\n        y = np.asarray({edit}, x.dtype)" for edit in edits)
    return f"""random.seed(1)
def on_run(model, number, inputs, outputs):
    if "Abs" in model.ops and len(inputs) == 1 and inputs[0].shape == outputs[0].shape:
        x, y = inputs[0], outputs[0]{steps}
        return [y, *outputs[1:]]"""


NAN_GIVES_ONE = "np.where(np.isnan(x), 1, y)"
ALWAYS_ONE_MORE = "y + 1"
LONG_ROWS_WRONG = "y + (x.size > 40)"
NEGATED = "-y"
BIASED = "y * 1.001"
ONE_ELEMENT = "y + (np.arange(x.size).reshape(x.shape) == 0)"


class KnownFaults(CommandLineTest):
    def setUp(self):
        super().setUp()
        self.baseline = self.folder / "known.json"

    def campaign(self, status, *edits, flags=""):
        files = ["--target", self.small_runtime(faults(*edits))]
        files += ["--baseline", self.baseline]
        return self.fuzz(status, f"{CHOSEN} {flags}", self.out, *files)

    def accept(self, *edits):
        self.campaign(0, *edits, flags="--update-baseline")
        return validated(self.baseline, "baseline")["entries"]

    def new_findings(self):
        return [f for f in findings_of_target(self.out) if f["status"] == "new"]

    def test_a_pattern_for_a_pass_hides_no_failure_that_does_not_recur(self):
        pattern = {"kind": "value", "passes": ["fuse"]}
        entry = {"id": "000000000001", "family": "small", "also": [pattern]}
        self.baseline.write_text(json.dumps({"schema_version": 2, "entries": [entry]}))
        of_pass = 'y + (x.size > 40 and "fuse" not in model.request.disabled_passes)'
        once = "y + (x.size > 40 and next(large) == 30)"
        for status, fault in (0, of_pass), (1, once):
            setup = """import functools
serve = functools.partial(serve, passes=["fuse"])
large = itertools.count()
"""
            files = "--target", self.small_runtime(setup + faults(fault))
            self.fuzz(status, CHOSEN, self.out, *files, "--baseline", self.baseline)

    def test_an_entry_records_what_its_fault_needs(self):
        (entry,) = self.accept(NAN_GIVES_ONE)
        self.assertIn("NaN", entry["conditions"])
        self.assertEqual(entry["platform"]["version"], "1.0")
        self.assertTrue(entry["near_misses"] and entry["wrong_outputs_npy"])
        (finding,) = findings_of_target(self.out)
        self.assertEqual((finding["status"], finding["accepted"]), ("known", True))

    def test_a_known_fault_costs_few_runs_on_another_seed(self):
        self.accept(NAN_GIVES_ONE)
        self.campaign(0, NAN_GIVES_ONE, flags="--seed 9")
        report = report_in(self.out)
        (finding,) = findings_of_target(self.out)
        self.assertGreater(finding["count"], 3)
        # The rest is for replaying the entry.
        allowed = 2 * finding["count"] + 10
        self.assertLessEqual(
            report["summary"]["model_runs"]["on_known_faults"], allowed
        )

    def test_a_broken_operator_does_not_hide_behind_one_bad_value(self):
        self.accept(NAN_GIVES_ONE)
        for second in (NEGATED, BIASED, ONE_ELEMENT):
            with self.subTest(second):
                self.assertIn("OFF", self.campaign(1, NAN_GIVES_ONE, second).stdout)

    def test_a_fault_that_no_stored_case_shows_is_another_cause(self):
        (first,) = self.accept(NAN_GIVES_ONE)
        second = "y + (x.size > 200)"
        self.assertNotIn("OFF", self.campaign(1, NAN_GIVES_ONE, second).stdout)
        (finding,) = self.new_findings()
        self.assertIn("another cause", finding["title"])
        self.assertEqual([each["id"] for each in finding["symptoms"]], [first["id"]])

        self.assertEqual(len(self.accept(NAN_GIVES_ONE, second)), 2)
        self.campaign(0, NAN_GIVES_ONE, second, flags="--seed 9")
        # The second entry outlives the first.
        self.assertIn(f"FIXED {first['id']}", self.campaign(0, second).stdout)

    def test_a_case_with_the_known_value_may_have_a_second_fault_too(self):
        def conform(status, *edits, flags=""):
            words = f"conform --ops abs --dtypes f32 --jobs 1 {flags} --out"
            target = self.small_runtime(faults(*edits))
            self.lockstep(
                status, words, self.out, "--target", target, "--baseline", self.baseline
            )

        conform(0, NAN_GIVES_ONE, flags="--update-baseline")
        conform(1, NAN_GIVES_ONE, "np.where(np.isinf(x), 0, y)")

    def test_two_faults_with_one_id_do_not_become_a_wildcard(self):
        both = NAN_GIVES_ONE, "y + (x.ndim > 4)"
        self.accept(*both)
        self.campaign(0, *both)
        self.campaign(1, *both, "y + (x.ndim == 2 and x.size > 100)")

    def test_a_flaky_entry_does_not_excuse_a_fault_that_is_now_steady(self):
        self.accept("y + (x.size > 3 and random.random() < 0.3)")
        self.assertIn("OFF", self.campaign(1, "y - 7 * (x.size > 3)").stdout)

    def test_an_operator_that_is_always_wrong_must_stay_wrong_in_the_same_way(self):
        (entry,) = self.accept(ALWAYS_ONE_MORE)
        self.assertNotIn("near_misses", entry)
        entry["platform"] = {"variant": "another", "cpu": "another"}
        self.baseline.write_text(json.dumps({"schema_version": 2, "entries": [entry]}))
        self.campaign(0, ALWAYS_ONE_MORE, flags="--seed 9")
        for second in (NEGATED, BIASED):
            with self.subTest(second):
                run = self.campaign(1, ALWAYS_ONE_MORE, second)
                self.assertIn("now gives other outputs", run.stdout)

        self.assertEqual(len(self.accept(ALWAYS_ONE_MORE, NEGATED)), 1)
        self.campaign(0, ALWAYS_ONE_MORE, NEGATED, flags="--seed 9")

    def test_a_slight_error_does_not_excuse_a_gross_one(self):
        (entry,) = self.accept("np.where(np.abs(x) < 1e30, y * 1.001, y)")
        self.assertIn("a slight error", entry["conditions"])
        self.assertEqual(findings_of_target(self.out)[0]["severity"], "slight")
        self.campaign(
            1, "np.where(np.abs(x) < 1e30, y * 1.001, y)", "y + (x.size > 200)"
        )
        self.assertEqual([f["severity"] for f in self.new_findings()], ["gross"])

    def test_a_later_case_is_not_blamed_for_the_damage_that_a_known_fault_did(self):
        def campaign(status, damages, flags=""):
            fault = f"""{faults(NAN_GIVES_ONE)}
import functools
serve, damaged = functools.partial(serve, forkable=True), []
def on_load(model):
    x = (*model.request.inputs, np.ones(1))[0]
    if damaged and x.ndim == 3 and not ({damages}):
        os.abort()
    damaged.extend([True] * int({damages}))"""
            files = ["--target", self.small_runtime(fault), "--baseline", self.baseline]
            self.fuzz(status, f"{CHOSEN} {flags}", self.out, *files)

        self.accept(NAN_GIVES_ONE)
        campaign(0, "'Abs' in model.ops and np.isnan(x).any()", "--seed 9")
        # Cases that pass are followed by no restart.
        campaign(1, "x.ndim == 4 and not np.isnan(x).any()", "--seed 9")
        self.assertEqual({f["kind"] for f in self.new_findings()}, {"crash"})

    def test_a_near_miss_may_fail_if_another_entry_explains_it(self):
        self.accept(NAN_GIVES_ONE)
        self.accept(NAN_GIVES_ONE, LONG_ROWS_WRONG)
        run = self.campaign(0, NAN_GIVES_ONE, LONG_ROWS_WRONG, flags="--seed 9")
        self.assertNotIn("OFF", run.stdout)

    def test_an_entry_of_version_1_is_as_narrow_and_an_update_completes_it(self):
        (entry,) = self.accept(NAN_GIVES_ONE)
        kept = ("id", "title", "family", "reproducer")
        old = {key: entry[key] for key in kept} | {"note": "Ours."}
        self.baseline.write_text(json.dumps({"schema_version": 1, "entries": [old]}))
        self.campaign(0, NAN_GIVES_ONE, flags="--seed 9")
        self.campaign(1, NAN_GIVES_ONE, NEGATED)

        (completed,) = self.accept(NAN_GIVES_ONE)
        self.assertEqual({key: completed[key] for key in old}, old)
        for key in ("near_misses", "wrong_outputs_npy", "platform"):
            self.assertEqual(completed[key], entry[key])

    def test_a_merge_stores_all_that_one_run_would(self):
        (entry,) = self.accept(NAN_GIVES_ONE)
        target = self.small_runtime(faults(NAN_GIVES_ONE))
        shards = [self.folder / f"shard-{index}" for index in range(2)]
        for index, shard in enumerate(shards):
            self.fuzz(1, f"{CHOSEN} --shard {index}/2", shard, "--target", target)
        merged = self.folder / "merged.json"
        flags = ["--baseline", merged, "--update-baseline", "--out", self.out]
        self.lockstep(0, "merge", *shards, *flags)
        self.assertEqual(validated(merged, "baseline")["entries"], [entry])
        self.assertTrue((self.out / "findings" / entry["id"] / "repro.py").exists())

        # No shard has replayed that entry, and the fault is another one now.
        target = self.small_runtime(faults("np.where(np.isnan(x), 2, y)"))
        for index, shard in enumerate(shards):
            self.fuzz(1, f"{CHOSEN} --shard {index}/2", shard, "--target", target)
        run = self.lockstep(
            2, "merge", *shards, "--baseline", merged, "--out", self.out
        )
        self.assert_one_line(run, "the shards ran without --baseline")


if __name__ == "__main__":
    unittest.main()
