"""`check`, `exec` and `bench` answer for the user's own file."""

import json
import unittest

import numpy as np
from command_line import CommandLineTest, findings_of_target, junit_errors, report_in
from onnx_files import field, onnx_graph, onnx_model


class UserModelTest(CommandLineTest):
    def case(self, name, model, *inputs):
        folder = self.folder / name
        folder.mkdir()
        (folder / "model.onnx").write_bytes(model)
        for k, array in enumerate(inputs):
            np.save(folder / f"input_{k}.npy", array)
        return folder

    def check(self, status, target, *more):
        return self.lockstep(
            status, "check --jobs 1 --target", target, *more, "--out", self.out
        )


class ListedFaults(UserModelTest):
    def setUp(self):
        super().setUp()
        # In that release, Erf takes NaN to 1.
        self.erf = self.case("erf", onnx_model(b"Erf", [b"x"]), np.float32([np.nan, 1]))

    def test_a_listed_fault_fails_the_model_and_is_named(self):
        run = self.check(1, "onnxruntime@1.24.2", self.erf)
        (finding,) = findings_of_target(self.out)
        self.assertEqual(finding["status"], "new")
        self.assertIn(f"listed fault {finding['entry']}: {finding['note']}", run.stdout)
        self.assertIn("NaN", finding["note"])

    def test_only_the_users_own_baseline_excuses_it(self):
        baseline = ["--baseline", self.folder / "known.json"]
        self.check(0, "onnxruntime@1.24.2", self.erf, *baseline, "--update-baseline")
        self.check(0, "onnxruntime@1.24.2", self.erf, *baseline)

    def test_it_says_what_avoids_a_fault(self):
        target = self.small_runtime("""
import functools
serve = functools.partial(serve, passes=["fold", "fuse"])
def on_run(model, number, inputs, outputs):
    return None if "fuse" in model.request.disabled_passes else [outputs[0] + 1]""")
        run = self.check(1, target, self.case("abs", onnx_model(b"Abs", [b"x"])))
        self.assertIn("passes with this switched off: fuse\n", run.stdout)

    def test_a_fault_of_pytorch_is_not_counted_against_another_target(self):
        # Its vectorised fmod gives NaN where the quotient overflows.
        fmod = field(5, field(1, b"fmod") + field(3, 1) + field(20, 2))
        model = onnx_graph([(b"Mod", [b"a", b"b"], b"y", fmod)], [b"a", b"b"], (64,))
        case = self.case("mod", model, np.ones(64, "f"), np.full(64, 3e-40, "f"))
        self.assertIn("0 new findings, 0 known", self.check(0, "simd", case).stdout)
        self.assertEqual(
            [f["family"] for f in report_in(self.out)["findings"]], ["pytorch"]
        )
        self.check(1, "pytorch", case)


class UnjudgedModels(UserModelTest):
    def test_each_is_named_with_the_reason(self):
        cases = [
            self.case(op, onnx_model(op.encode(), [b"x"]))
            for op in ("Neg", "Sin", "Cos")
        ]
        run = self.check(3, self.small_runtime(), *cases)
        unjudged = report_in(self.out)["unjudged"]
        self.assertEqual([each["path"] for each in unjudged], list(map(str, cases[1:])))
        self.assertRegex(run.stdout, r"Sin was not judged on .*lacks one of \['Sin'\]")
        self.assertIn("Sin was not judged", junit_errors(self.out)[0])

    def test_an_operator_that_the_runtime_lacks_is_named_as_the_file_names_it(self):
        model = onnx_model(b"Asinh", [b"x"], element_type=11)
        run = self.check(3, "onnxruntime", self.case("asinh", model))
        self.assertRegex(run.stdout, "not judged on onnxruntime: .*Asinh")
        self.assertEqual(findings_of_target(self.out), [])

    def test_a_runtime_that_keeps_precision_between_nodes_passes(self):
        nodes = [(b"MatMul", [b"x", b"v"], b"p"), (b"Add", [b"p", b"x"], b"y")]
        model = onnx_graph(nodes, [b"x", b"v"], (8, 8), element_type=10)
        arrays = np.random.default_rng(1).normal(size=(2, 8, 8)).astype("float16")
        self.check(0, "onnxruntime", self.case("half", model, *arrays))

    def test_a_target_is_not_blamed_for_a_rewrite_that_the_user_never_runs(self):
        target = self.small_runtime("""
def on_load(model):
    if len(model.outputs) > 1:
        os.abort()""")
        model = onnx_graph([(b"Neg", [b"x"], b"n"), (b"Abs", [b"n"], b"y")], [b"x"])
        self.check(0, target, self.case("two", model))


class StoredOutputs(UserModelTest):
    def test_an_unsorted_top_k_may_be_stored_in_any_order_but_not_with_another_element(
        self,
    ):
        unsorted = field(5, field(1, b"sorted") + field(3, 0) + field(20, 2))
        k = field(
            5,
            field(1, 1)
            + field(2, 7)
            + field(8, b"k")
            + field(9, np.int64(3).tobytes()),
        )
        nodes = [(b"TopK", [b"x", b"k"], b"y", field(2, b"indices"), unsorted)]
        model = onnx_graph(nodes, [b"x"], (b"n",)) + field(7, k)
        case = self.case("top", model, np.float32([1, 5, 2, 4, 3]))
        for status, stored in ((0, [3, 5, 4]), (1, [2, 5, 4])):
            np.save(case / "output_0.npy", np.float32(stored))
            self.check(status, "simd", case)


class TheUsersBytes(UserModelTest):
    def test_exec_gives_a_target_the_very_file(self):
        model = onnx_model(b"Neg", [b"x"])
        target = self.small_runtime(f"""
def on_load(model):
    if model.request.model == {model!r}:
        raise RuntimeError("it cannot load this very file")""")
        run = self.lockstep(
            1, "exec --target", target, self.case("neg", model), "--out", self.out
        )
        self.assertIn("this very file", run.stderr)

    def test_exec_and_bench_need_not_know_the_operators(self):
        domain = field(7, b"com.microsoft")
        model = onnx_graph([(b"Inverse", [b"x"], b"y", domain)], [b"x"], (2, 2))
        model += field(8, field(1, b"com.microsoft") + field(2, 1))
        case = self.case("inverse", model, np.float32([[2, 0], [0, 4]]))
        self.assertIn("Inverse", self.lockstep(2, "show", case).stderr)
        self.lockstep(0, "exec --target onnxruntime", case, "--out", self.out)
        np.testing.assert_array_equal(
            np.load(self.out / "output_0.npy"), [[0.5, 0], [0, 0.25]]
        )
        self.lockstep(
            0, "bench --time 0.01s --target onnxruntime", case, "--out", self.out
        )
        times = json.loads((self.out / "bench.json").read_text())["targets"][
            "onnxruntime"
        ]
        self.assertGreaterEqual(times["runs"], 10)

    def test_a_conversion_is_announced(self):
        case = self.case("neg", onnx_model(b"Neg", [b"x"]))
        for words in ("exec", "check"):
            run = self.lockstep(
                0, words, case, "--target", "simd+tflite", "--out", self.out
            )
            self.assertIn("conversion of the onnx file to tflite", run.stderr)


if __name__ == "__main__":
    unittest.main()
