"""Native nodes find faults in forms that no graph is written as, and their entries hide no others."""

import subprocess
import sys
import unittest

from command_line import CommandLineTest, findings_of_target, report_in, validated

# The last two are operators that graphs lack. The others are those that they are read as.
RUNTIME = """
KERNELS.update({b"Add": np.add, b"Greater": np.greater, b"Less": np.less, b"Where": np.where})
KERNELS[b"Div"] = lambda a, b: np.divide(a, b, dtype=a.dtype)
KERNELS[b"Softsign"] = lambda x: (x / (1 + abs(x.astype(float)))).astype(x.dtype)
KERNELS[b"ThresholdedRelu"] = lambda x: np.where(x > alpha, x, np.zeros_like(x))
def check(model): pass
def on_load(model):
    global alpha, opset
    stated = [each for node in model.nodes for each in node[5] if b"alpha" in each]
    alpha = np.frombuffer(stated[0][8:12], np.float32)[0] if stated else 1
    opset = model.opset
    check(model)
"""


def planted(name, expression):
    """The kernel gives the expression, of its operand `x` and its right result `y`."""
    return f"""
KERNELS[b"{name}"] = lambda x, right=KERNELS[b"{name}"]: (lambda y: np.asarray({expression}, y.dtype))(np.asarray(right(x)))
"""


IGNORES_ALPHA = planted("ThresholdedRelu", "np.where(x > 1, x, 0)")


class NativeNodes(CommandLineTest):
    def campaign(self, status, fault, flags, *more, **keys):
        target = self.small_runtime(RUNTIME + fault, **keys)
        cases = "" if "--cases" in flags else "--cases 60"
        return self.fuzz(
            status, f"{flags} {cases}", self.out, "--target", target, *more
        )

    def titles(self):
        findings = findings_of_target(self.out)
        return {each["title"] for each in findings if each["status"] == "new"}

    def operators_run(self, flags):
        self.fuzz(0, f"--target simd+onnx {flags}", self.out)
        return set(report_in(self.out)["coverage"]["foreign_ops"]["simd+onnx"])

    def test_a_campaign_draws_them_unless_it_is_narrowed(self):
        never_written = {"Col2Im", "DeformConv", "GridSample", "LpPool", "RoiAlign"}
        self.assertTrue(self.operators_run("--cases 300") & never_written)
        self.assertFalse(self.operators_run("--cases 300 --dtypes f32") & never_written)

    def test_a_finding_names_what_the_fault_needs_and_can_be_run_again(self):
        self.campaign(1, IGNORES_ALPHA, "--native ThresholdedRelu")
        title = "wrong values from ThresholdedRelu on f32 with alpha"
        self.assertEqual(self.titles(), {title})
        (finding,) = findings_of_target(self.out)
        folder = self.out / finding["directory"]
        self.assertIn(
            "at fault: ThresholdedRelu(X: f32[", (folder / "finding.md").read_text()
        )
        again = self.folder / "again"
        for status, fault in (1, IGNORES_ALPHA), (0, ""):
            target = self.small_runtime(RUNTIME + fault)
            self.lockstep(status, "check --target", target, folder, "--out", again)
            self.assertEqual(
                [each["id"] for each in findings_of_target(again)],
                [finding["id"]] * status,
            )
        script = subprocess.run([sys.executable, folder / "repro.py"], check=False)
        self.assertEqual(script.returncode, 1)

    def test_an_entry_hides_no_second_fault(self):
        baseline = "--baseline", self.folder / "known.json"
        flags = "--native ThresholdedRelu"
        self.campaign(0, IGNORES_ALPHA, flags, *baseline, "--update-baseline")
        (entry,) = validated(baseline[1], "baseline")["entries"]
        self.assertTrue(entry["near_misses"])
        self.campaign(0, IGNORES_ALPHA, f"{flags} --seed 9", *baseline)
        for second in "-y", "y * 1.001", "y + (y.size > 20)", "y + (opset < 22)":
            with self.subTest(second):
                fault = IGNORES_ALPHA + planted("ThresholdedRelu", second)
                self.campaign(1, fault, f"{flags} --seed 9", *baseline)

    def test_an_entry_for_a_rare_fault_hides_none_that_needs_a_further_tag(self):
        baseline = "--baseline", self.folder / "known.json"
        flags = "--native ThresholdedRelu --cases 200"
        rare = planted("ThresholdedRelu", "y + (y.size == 4 and alpha != 1)")
        self.campaign(0, rare, flags, *baseline, "--update-baseline")
        self.campaign(0, rare, f"{flags} --seed 9", *baseline)
        second = planted("ThresholdedRelu", "y + (opset < 22 and alpha != 1)")
        self.campaign(1, rare + second, f"{flags} --seed 9", *baseline)

    def test_another_order_of_roundings_passes_and_a_larger_error_does_not(self):
        reciprocal = planted("Softsign", "x * (1 / (1 + abs(x.astype(np.float32))))")
        self.campaign(0, reciprocal, "--native Softsign")
        for error in "1e-4 * (y.itemsize == 4)", "0.002 * (y.dtype == np.float16)":
            self.campaign(1, planted("Softsign", f"y + {error}"), "--native Softsign")

    def test_a_float_that_is_only_picked_must_be_exact(self):
        next_up = (
            "np.where(y != 0, np.nextafter(y, y * 2), y) if y.itemsize == 4 else y"
        )
        self.campaign(
            1, planted("ThresholdedRelu", next_up), "--native ThresholdedRelu"
        )

    def test_an_error_that_graphs_show_too_excuses_no_other_error(self):
        baseline = "--baseline", self.folder / "known.json"
        refuses = """
def check(model):
    if "Abs" in model.ops and opset > 13 and model.request.inputs[0].size > 3:
        raise RuntimeError("assertion: too many elements")
    if "Abs" in model.ops and opset == 7 and model.request.inputs[0].size > 3:
        raise RuntimeError("assertion: {}")"""
        fault = refuses.format("too many elements")
        flags = "--ops abs --nodes 1 --dtypes f32"
        self.campaign(0, fault, flags, *baseline, "--update-baseline")
        self.campaign(0, fault, "--native Abs", *baseline)
        self.assertTrue(findings_of_target(self.out))
        self.campaign(1, refuses.format("no such opset"), "--native Abs", *baseline)

    def test_an_entry_is_not_replayed_on_a_target_that_takes_another_format(self):
        baseline = self.folder / "known.json"
        flags = "--native ThresholdedRelu --update-baseline"
        self.campaign(0, IGNORES_ALPHA, flags, "--baseline", baseline)
        baseline.write_text(baseline.read_text().replace('"small"', '"simd"'))
        self.fuzz(0, "--target simd --cases 1", self.out, "--baseline", baseline)
        self.assertEqual(report_in(self.out)["replays"], [])

    def test_an_entry_for_a_wrong_shape_excuses_wrong_values_only_with_its_tags(self):
        baseline = "--baseline", self.folder / "known.json"
        flags = "--native ThresholdedRelu"
        shape = planted("ThresholdedRelu", "y[None] if alpha != 1 else y")
        self.campaign(0, shape, flags, *baseline, "--update-baseline")
        values = planted("ThresholdedRelu", "y + (alpha != 1 and y.ndim > 2)")
        fault = planted(
            "ThresholdedRelu", "y[None] if alpha != 1 and y.ndim < 3 else y"
        )
        self.campaign(0, values + fault, f"{flags} --seed 9", *baseline)
        second = planted("ThresholdedRelu", "y + (y.size > 20)")
        self.campaign(1, second + shape, f"{flags} --seed 9", *baseline)

    def test_a_target_that_is_not_probed_may_refuse_them_but_not_fail_or_refuse_graphs(
        self,
    ):
        refuses = """
def check(model):
    if "Abs" in model.ops and {}: raise RuntimeError("{}")"""
        keys = {"probe": False, "ops": ["abs"], "dtypes": ["f32"]}
        old = "model.opset < 13"
        self.campaign(0, refuses.format(old, "too old"), "--native Abs", **keys)
        self.assertIn("too old", str(report_in(self.out)["coverage"]))
        self.campaign(1, refuses.format(old, "assertion"), "--native Abs", **keys)
        self.campaign(1, refuses.format("True", "too old"), "--nodes 1", **keys)

    def test_a_fault_that_graphs_show_too_is_known_from_them(self):
        baseline = "--baseline", self.folder / "known.json"
        fault = planted("Abs", "y + (x == -1)")
        flags = "--ops abs --nodes 1"
        self.campaign(0, fault, flags, *baseline, "--update-baseline")
        self.campaign(0, fault, "--native Abs", *baseline)
        self.assertTrue(findings_of_target(self.out))
        # No graph is written in this opset.
        second = planted("Abs", "y + (opset == 7)")
        self.campaign(1, fault + second, "--native Abs", *baseline)
        self.assertEqual(self.titles(), {"wrong values from Abs on f32 with opset=7"})

    def test_a_failed_check_is_a_fault_only_if_a_plainer_node_runs(self):
        refuses = """
def check(model):
    if "ThresholdedRelu" in model.ops and {}: raise RuntimeError("{}")"""
        flags = "--native ThresholdedRelu,Softsign"
        self.campaign(1, refuses.format("alpha != 1", "alpha == 1 was false"), flags)
        self.assertEqual(
            self.titles(), {"refusal of ThresholdedRelu on f32 with alpha"}
        )
        for limit in ("True", "has_kernel was false"), ("alpha != 1", "no such alpha"):
            self.campaign(0, refuses.format(*limit), flags)
            self.assertIn(limit[1], str(report_in(self.out)["coverage"]))
        self.campaign(1, refuses.format("True", "internal error"), flags)

    def test_what_cannot_be_drawn_is_refused(self):
        for flags, cause in (
            ("--target simd --native Abs", "takes ONNX files"),
            ("--target simd+onnx --native abs", '"abs" has no native nodes'),
            ("--target simd+onnx --native Abs --ops abs", "excludes"),
        ):
            self.assertIn(cause, self.fuzz(2, flags, self.out).stderr)

    def test_every_operator_is_drawn_and_our_runtime_gets_it_right(self):
        ran = self.operators_run("--native all --cases 10000")
        self.assertEqual(ran, set(report_in(self.out)["config"]["native_ops"]))


if __name__ == "__main__":
    unittest.main()
