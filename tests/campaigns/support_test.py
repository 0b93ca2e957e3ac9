"""A target that runs less than it did, or less than is asked of it, does not pass."""

import json
import shutil
import tempfile
import unittest
from pathlib import Path

from command_line import (
    LOCKSTEP,
    ROOT,
    CommandLineTest,
    findings_of_target,
    report_in,
    validated,
)

CHOSEN = "--ops neg,abs,floor --dtypes f16,f32 --nodes 2 --cases 40"


def refusing(condition, words="no kernel"):
    return f"""
def on_load(model):
    inputs = model.request.inputs
    if {condition}:
        raise RuntimeError({words!r})"""


NO_ABS = refusing("'Abs' in model.ops")
NO_F16 = refusing("any(x.dtype == 'float16' for x in inputs)")
ONLY_SMALL = refusing("any(x.size > 256 for x in inputs)")
NO_OLD_OPSET = refusing("model.opset < 20", "opset is too old")


class SupportTest(CommandLineTest):
    def campaign(self, status, fault, flags, *more, **keys):
        target = self.small_runtime(fault, spellings=["older_version"], **keys)
        return self.fuzz(status, flags, self.out, "--target", target, *more)

    def refusals(self):
        findings = findings_of_target(self.out)
        self.assertEqual({finding["kind"] for finding in findings}, {"refused"})
        return {
            finding["ops"][0] if finding["ops"] else "": finding for finding in findings
        }


class LostSupport(SupportTest):
    def setUp(self):
        super().setUp()
        self.baseline = self.folder / "known.json"
        self.against_baseline(0, "", f"{CHOSEN} --update-baseline")

    def against_baseline(self, status, fault, flags=CHOSEN, **keys):
        return self.campaign(status, fault, flags, "--baseline", self.baseline, **keys)

    def test_an_unchanged_target_passes_on_another_seed(self):
        self.against_baseline(0, "", f"{CHOSEN} --seed 9")

    def test_each_kind_of_loss_is_a_finding_that_replays(self):
        for fault, ops, words in (
            (
                NO_ABS,
                {"abs"},
                "no longer runs abs on f16, f32: RuntimeError: no kernel",
            ),
            (NO_F16, {"abs", "neg", "floor"}, "on f16:"),
            (ONLY_SMALL, {"abs", "neg", "floor"}, "size above 256"),
            (NO_OLD_OPSET, {"abs", "neg", "floor"}, "spelling=older_version"),
        ):
            with self.subTest(words):
                self.against_baseline(1, fault)
                refusals = self.refusals()
                self.assertEqual(refusals.keys(), ops)
                self.assertIn(words, refusals["abs"]["message"])
                folder = self.out / refusals["abs"]["directory"]
                self.assertTrue((folder / "model.onnx").exists())
                flags = [
                    "--target",
                    self.folder / "small.json",
                    "--out",
                    self.folder / "replay",
                ]
                self.lockstep(1, "check --baseline", self.baseline, folder, *flags)

    def test_so_is_an_operator_that_the_target_file_drops(self):
        self.against_baseline(1, "", ops=["neg", "floor"])
        self.assertEqual(self.refusals().keys(), {"abs"})

    def test_so_is_the_loss_of_one_rank(self):
        self.against_baseline(1, refusing("any(x.ndim == 3 for x in inputs)"))
        self.assertIn("rank 3", self.refusals()["abs"]["message"])

    def test_an_accepted_loss_stays_accepted_on_resuming(self):
        self.against_baseline(1, ONLY_SMALL)
        self.against_baseline(0, ONLY_SMALL, "--resume --update-baseline")
        self.against_baseline(0, ONLY_SMALL, "--resume")

    def test_updating_accepts_a_loss_but_not_the_next(self):
        self.against_baseline(0, ONLY_SMALL, f"{CHOSEN} --update-baseline")
        self.assertEqual(validated(self.baseline, "baseline")["entries"], [])
        self.against_baseline(0, ONLY_SMALL, f"{CHOSEN} --seed 5")
        self.against_baseline(1, NO_F16)

    def test_updating_keeps_what_was_not_chosen(self):
        self.against_baseline(
            0, "", "--ops neg --dtypes f32 --cases 5 --update-baseline"
        )
        self.against_baseline(1, NO_ABS)

    def test_a_merge_records_what_its_shards_ran(self):
        self.baseline.unlink()
        shards = [self.folder / "0", self.folder / "1"]
        for index, shard in enumerate(shards):
            self.fuzz(
                0,
                f"{CHOSEN} --shard {index}/2",
                shard,
                "--target",
                self.small_runtime(),
            )
        self.lockstep(
            0,
            "merge --update-baseline --baseline",
            self.baseline,
            *shards,
            "--out",
            self.out,
        )
        self.against_baseline(1, ONLY_SMALL)


class ShippedSupport(CommandLineTest):
    def test_a_shipped_target_that_loses_an_operator_fails_with_no_baseline_given(self):
        prefix = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (prefix / "bin").mkdir()
        program = shutil.copy(LOCKSTEP, prefix / "bin")
        share = shutil.copytree(ROOT / "harness/shipped", prefix / "share/lockstep")
        flags = "--target onnxruntime --dtypes f64 --nodes 1 --cases 1"
        target = share / "onnxruntime.target.json"
        target.write_text(json.dumps(json.loads(target.read_text()) | {"ops": ["neg"]}))
        self.fuzz(1, flags, self.out, executable=program)
        lost = [
            f["ops"]
            for f in findings_of_target(self.out)
            if "lost support" in f["title"]
        ]
        self.assertIn(["matmul"], lost)


class NamedButNeverRuns(SupportTest):
    def test_what_is_not_named_is_only_probed_away(self):
        self.campaign(0, NO_ABS, "--dtypes f32 --nodes 1 --cases 5")
        support = report_in(self.out)["config"]["support"]
        self.assertEqual((support["neg"], "abs" in support), (["f32"], False))

    def test_an_operator_of_a_flag(self):
        run = self.campaign(1, NO_ABS, CHOSEN)
        self.assertIn("abs is named, but never runs", self.refusals()["abs"]["message"])
        self.assertIn("--ops names abs, which never ran", run.stdout)

    def test_a_dtype_of_a_flag(self):
        run = self.campaign(3, NO_F16, CHOSEN)
        self.assertIn("--dtypes names f16, which never ran", run.stdout)

    def test_an_operator_or_dtype_of_the_target_file(self):
        named = {"ops": ["neg", "abs"], "dtypes": ["f16", "f32"]}
        self.campaign(1, NO_ABS, "--cases 5", **named)
        self.assertEqual(self.refusals().keys(), {"abs"})
        self.campaign(1, NO_F16, "--cases 5", **named)
        self.assertIn("f16 is named", self.refusals()[""]["message"])

    def test_an_operator_that_a_target_in_cpp_does_not_declare(self):
        run = self.fuzz(3, "--target integers-only --ops neg,exp --cases 9", self.out)
        self.assertIn("--ops names exp", run.stdout)


class Refusals(SupportTest):
    def test_a_failed_assertion_gets_a_reproducer_and_a_stated_limit_does_not(self):
        large = "'Abs' in model.ops and any(x.size > 16 for x in inputs)"
        self.campaign(
            0, refusing(large, "n <= 16 was false. More is not supported"), CHOSEN
        )
        for words in ("Assertion `n <= 16' failed", "kernel.cc:7 n <= 16 was false."):
            self.campaign(1, refusing(large, words), CHOSEN)
            finding = self.refusals()["abs"]
            self.assertIn(words, finding["message"])
            self.assertTrue((self.out / finding["directory"] / "model.onnx").exists())

    def test_a_reason_on_a_later_line_is_kept(self):
        fault = refusing(
            "any(x.size > 99 for x in inputs)", "At core.cpp:9:\n\nIt is too large"
        )
        self.campaign(0, fault, CHOSEN)
        (refusals,) = report_in(self.out)["coverage"]["refusals"].values()
        self.assertIn("core.cpp:9: It is too large", refusals["neg on f32"]["reason"])

    def test_a_spelling_that_is_always_refused_is_not_drawn(self):
        self.campaign(0, NO_OLD_OPSET, CHOSEN)
        report = report_in(self.out)
        self.assertEqual(
            report["config"]["targets"][0]["refused_spellings"], ["older_version"]
        )
        self.assertEqual(
            (report["summary"]["unsupported"], report["coverage"]["refusals"]), (0, {})
        )

    def test_a_spelling_that_only_a_pair_of_nodes_lacks_hides_no_fault(self):
        pair = "model.opset < 20 and {'Abs', 'Neg'} <= model.ops"
        for status, condition, words in (
            (0, pair, "not implemented"),
            (1, f"{pair} and not model.request.disabled_passes", "not implemented"),
            (1, pair, "bad edge"),
        ):
            fault = f"""
serve = lambda serve=serve, **keys: serve(passes=["fuse"], **keys)
def on_load(model):
    if {condition}:
        raise ValueError({words!r})"""
            with self.subTest(condition=condition, words=words):
                self.campaign(
                    status, fault, "--ops abs,neg --dtypes f32 --nodes 3 --cases 40"
                )
                (refusals,) = report_in(self.out)["coverage"]["refusals"].values() or [
                    {}
                ]
                self.assertEqual("spelling=older_version" in refusals, status == 0)

    def test_a_spelling_that_one_operator_refuses_costs_no_case(self):
        self.campaign(0, refusing("model.opset < 20 and 'Abs' in model.ops"), CHOSEN)
        report = report_in(self.out)
        self.assertEqual(report["summary"]["unsupported"], 0)
        (refusals,) = report["coverage"]["refusals"].values()
        self.assertEqual(list(refusals), ["spelling=older_version"])


if __name__ == "__main__":
    unittest.main()
