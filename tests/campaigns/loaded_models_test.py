"""A model is loaded once and run several times, with an arena and on threads."""

import unittest

from command_line import CommandLineTest, findings_of_target, report_in
from onnx_files import onnx_graph

# By planted target: the operators and the attribute of its one finding.
FAULTS = {
    "zeros-on-each-second-run": ([], "a later run"),
    "keeps-its-first-result": ([], "a later run"),
    "overwrites-its-inputs": ([], "overwritten inputs"),
    "exp-varies-in-its-last-bit": (["exp"], "results that vary between runs"),
    "exp-fails-on-threads": (["exp"], "several threads"),
    "exp-fails-in-an-arena": (["exp"], "a memory arena"),
}
SMALL = "--ops neg,abs --dtypes f32 --nodes 2 --cases 40"


class PlantedFaults(CommandLineTest):
    def assert_each_is_found(self, words, *more):
        for target, (ops, attribute) in FAULTS.items():
            with self.subTest(target):
                self.lockstep(
                    1, words, *more, "--jobs", 1, "--target", target, "--out", self.out
                )
                findings = findings_of_target(self.out)
                self.assertIn(
                    (ops, [attribute]), [(f["ops"], f["attributes"]) for f in findings]
                )
                self.assertLessEqual(len(findings), 4)

    def test_by_a_default_fuzz(self):
        # These are the first of the default 3,000.
        self.assert_each_is_found("fuzz --cases 800")

    def test_by_conform(self):
        self.assert_each_is_found("conform --ops exp,neg,add --dtypes f32")

    def test_by_check(self):
        model = self.folder / "model.onnx"
        nodes = [(b"Neg", [b"x"], b"n"), (b"Exp", [b"n"], b"y")]
        model.write_bytes(onnx_graph(nodes, [b"x"], (40,)))
        self.assert_each_is_found("check", model)


class Adapters(CommandLineTest):
    def test_a_fault_in_the_saved_optimised_model_is_named_so(self):
        target = self.small_runtime(
            "def on_load(model): assert not model.request.reload_optimized"
        )
        self.fuzz(1, SMALL.replace("40", "100"), self.out, "--target", target)
        for finding in findings_of_target(self.out):
            self.assertIn("the saved optimised model", finding["attributes"])

    def campaign(self, status, fault, *arguments, **keys):
        target = self.small_runtime(fault, *arguments, **keys)
        self.fuzz(status, SMALL, self.out, "--target", target)
        return {
            attribute
            for f in findings_of_target(self.out)
            for attribute in f["attributes"]
        }

    def notes(self):
        return report_in(self.out)["config"]["targets"][0]["notes"]

    def test_load_is_called_once_for_several_runs(self):
        fault = """
def on_run(model, number, inputs, outputs):
    return [0 * output for output in outputs] if number == 1 else None"""
        self.assertIn("a later run", self.campaign(1, fault))
        self.assertEqual(self.notes(), [])

    def test_one_with_only_run_still_works_and_the_report_says_so(self):
        self.campaign(0, "", "only run")
        self.assertIn("loads the model for each run", self.notes()[0])

    def test_overwritten_inputs_are_found_in_both_forms(self):
        fault = """
def on_run(model, number, inputs, outputs):
    for x in inputs:
        x[...] = 7"""
        self.assertIn("overwritten inputs", self.campaign(1, fault))
        self.assertIn("overwritten inputs", self.campaign(1, fault, "only run"))

    def test_a_target_that_may_vary_is_still_held_to_the_bounds_in_later_runs(self):
        fault = """
def on_run(model, number, inputs, outputs):
    return [output + 1 for output in outputs] if number else None"""
        self.assertIn("a later run", self.campaign(1, fault, deterministic=False))

    def test_variation_within_the_bounds_is_a_finding_unless_it_is_declared(self):
        fault = """
def on_run(model, number, inputs, outputs):
    return [np.where(np.isfinite(y) & (abs(y) < 9), y + np.float32(1e-4), y) for y in outputs] if number else None"""
        contract = [{"kind": "absolute", "amount": 1e-3, "reason": "A table."}]
        target = self.small_runtime(fault, contract=contract)
        model = self.folder / "model.onnx"
        model.write_bytes(onnx_graph([(b"Neg", [b"x"], b"y")], [b"x"], (40,)))
        self.lockstep(1, "check", model, "--target", target, "--out", self.out)
        self.assertIn(
            "differ between identical runs", findings_of_target(self.out)[0]["message"]
        )
        self.small_runtime(fault, contract=contract, deterministic=False)
        self.lockstep(0, "check", model, "--target", target, "--out", self.out)


if __name__ == "__main__":
    unittest.main()
