"""New findings come one to a cause, in the target's own operators, and no cause hides another."""

import json
import os
import re
import unittest

from command_line import CommandLineTest, findings_of_target, report_in, validated


def assertion(condition, line=12):
    return f"""
def on_load(model, earlier=on_load):
    earlier(model)
    x = model.request.inputs[0] if model.request.inputs else np.ones(1)
    if "Identity" not in model.ops and {condition}:
        raise RuntimeError(f"{{sorted(model.ops)}}: assertion failed at src/tensor.cc:{line}: bad sizes")
"""


def kernel(name, expression):
    return f"\nKERNELS[b'{name}'] = lambda x: np.asarray({expression}, x.dtype)"


ASSERTS_ON_EMPTY = assertion("x.size == 0")
NAN_GIVES_ITS_SIZE = "np.where(np.isnan(x), x.itemsize, np.abs(x))"
ROOTS = kernel("Sqrt", "np.sqrt(x)") + kernel("Reciprocal", "1 / x")
FLUSHED = "np.where(np.abs(x) < np.finfo(x.dtype).tiny, 0, np.abs(x))"


class Causes(CommandLineTest):
    def setUp(self):
        super().setUp()
        self.baseline = self.folder / "known.json"
        self.more = ()

    def campaign(self, status, fault, flags, **keys):
        target = self.small_runtime(fault, **keys)
        flags = f"--nodes 1 --cases 300 {flags}"
        return self.fuzz(status, flags, self.out, "--target", target, *self.more)

    def accept(self, fault, flags):
        self.more = "--baseline", self.baseline
        self.campaign(0, fault, f"{flags} --update-baseline")
        return validated(self.baseline, "baseline")["entries"]

    def new_findings(self):
        return [f for f in findings_of_target(self.out) if f["status"] == "new"]

    def test_one_failed_check_in_several_operators_is_one_cause(self):
        run = self.campaign(1, ASSERTS_ON_EMPTY, "--ops abs,neg,floor --dtypes f32")
        findings = findings_of_target(self.out)
        (cause,) = [each for each in findings if not each["cause"]]
        self.assertIn("1 new finding,", run.stdout)
        for symptom in (each for each in findings if each is not cause):
            self.assertEqual(symptom["cause"], cause["id"])
            self.assertIn(f"    also {symptom['id']}", run.stdout)

    def test_an_entry_explains_its_cause_in_an_operator_that_it_has_not_seen(self):
        self.assertEqual(
            len(self.accept(ASSERTS_ON_EMPTY, "--ops abs,neg --dtypes f32")), 1
        )
        self.assertEqual(len(findings_of_target(self.out)), 2)
        self.campaign(0, ASSERTS_ON_EMPTY, "--ops floor --dtypes f32 --seed 9")
        self.assertEqual(len(findings_of_target(self.out)), 1)

        for second in (
            assertion("x.size == 0 and 'Floor' in model.ops", line=40),
            assertion("x.size > 100"),
        ):
            with self.subTest(second):
                self.campaign(1, second + ASSERTS_ON_EMPTY, "--ops floor --dtypes f32")
                self.assertEqual({f["kind"] for f in self.new_findings()}, {"refused"})

    def test_a_failed_check_is_known_by_its_words_however_a_case_gets_there(self):
        flags = "--ops abs --dtypes f32"
        deep, long = assertion("x.ndim > 5"), assertion("x.size > 200")
        (entry,) = self.accept(deep, flags)
        self.assertIn("rank above 4", entry["conditions"])
        self.campaign(0, deep + long, flags)

        for second in (
            assertion("x.size > 200", line=40),
            long.replace("bad sizes", "no room in the pool"),
            assertion("x.size > 1"),
        ):
            with self.subTest(second):
                self.campaign(1, deep + second, flags)

    def test_a_mistake_on_nan_in_two_dtypes_is_one_entry_that_guards_both(self):
        flags = "--ops abs --dtypes f32,f64"
        fault = kernel("Abs", NAN_GIVES_ITS_SIZE)
        self.assertEqual(len(self.accept(fault, flags)), 1)
        self.assertEqual(len(findings_of_target(self.out)), 2)
        self.campaign(0, fault, f"{flags} --seed 9")
        for size in 4, 8:
            with self.subTest(size):
                biased = (
                    f"{NAN_GIVES_ITS_SIZE} * (1.001 if x.itemsize == {size} else 1)"
                )
                self.assertIn(
                    "OFF", self.campaign(1, kernel("Abs", biased), flags).stdout
                )

    def test_a_spoilt_input_is_one_finding_and_not_one_for_each_operator(self):
        fault = """
def load(request):
    model = Model(request)
    return lambda inputs: model([np.where(x > 40, 40, x).astype(x.dtype) for x in inputs])"""
        self.campaign(1, fault, "--ops abs,neg,floor --dtypes f32")
        self.assertEqual([each["ops"] for each in self.new_findings()], [[]])

    def test_a_wrong_copy_of_an_input_hides_no_fault_of_an_operator(self):
        wrong_copy = kernel("Identity", "x + 1")
        self.accept(wrong_copy, "--ops abs --dtypes f32")
        self.campaign(
            1, wrong_copy + kernel("Abs", "-np.abs(x)"), "--ops abs --dtypes f32"
        )
        self.assertEqual([each["ops"] for each in self.new_findings()], [["abs"]])

    def test_a_fault_is_reduced_to_the_operator_in_the_file_that_has_it(self):
        flags = "--ops rsqrt --dtypes f32"
        fault = ROOTS + kernel("Sqrt", "np.where(np.isnan(x), 4, np.sqrt(x))")
        (entry,) = self.accept(fault, flags)
        (finding,) = findings_of_target(self.out)
        self.assertEqual((finding["ops"], finding["written_as"]), (["sqrt"], ["Sqrt"]))
        self.campaign(0, fault, f"{flags} --seed 9")
        self.assertEqual([f["id"] for f in findings_of_target(self.out)], [entry["id"]])

        # It shows only in cases that have the known fault too.
        second = kernel("Reciprocal", "np.where(np.isnan(x), 7, 1 / x)")
        self.campaign(1, fault + second, flags)
        self.assertEqual([f["ops"] for f in self.new_findings()], [["reciprocal"]])

    def test_an_entry_with_no_condition_is_cheap_and_hides_no_fault_of_a_respelling(
        self,
    ):
        flags = "--ops abs --dtypes f32"
        fault = kernel("Abs", "np.abs(x) + (np.arange(x.size).reshape(x.shape) == 2)")
        (entry,) = self.accept(fault, flags)
        self.assertEqual(entry["conditions"], [])
        self.campaign(0, fault, f"{flags} --seed 9")
        runs = report_in(self.out)["summary"]["model_runs"]["on_known_faults"]
        self.assertLessEqual(runs, 2 * findings_of_target(self.out)[0]["count"])

        second = """
def on_run(model, number, inputs, outputs):
    return [-y for y in outputs] if model.opset < 18 and "Abs" in model.ops else None"""
        self.campaign(1, fault + second, flags, spellings=["oldest_version"])
        titles = [each["title"] for each in self.new_findings()]
        self.assertIn(
            "wrong values from abs on f32 with spelling=oldest_version", titles
        )

    def test_a_known_fault_of_later_runs_is_cheap_and_hides_none_of_the_first(self):
        flags = "--ops abs,neg --dtypes f32"
        fault = """
def on_run(model, number, inputs, outputs):
    return [y + 1 for y in outputs] if number and model.ops & {"Abs"} else None"""
        self.accept(fault, flags)
        self.campaign(0, fault, f"{flags} --seed 9")
        runs = report_in(self.out)["summary"]["model_runs"]["on_known_faults"]
        self.assertLessEqual(runs, 3 * findings_of_target(self.out)[0]["count"])
        for second in (
            fault.replace('"Abs"', '"Abs", "Neg"'),
            fault + kernel("Abs", "np.abs(x) + (x.size > 200)"),
        ):
            with self.subTest(second):
                self.campaign(1, second, flags)

    def test_a_proposed_rule_clears_its_finding_once_the_user_adds_it(self):
        flags = "--ops abs --dtypes f32"
        run = self.campaign(1, kernel("Abs", FLUSHED), flags)
        (finding,) = self.new_findings()
        (line,) = re.findall(
            rf"PROPOSED .* to clear {finding['id']}:\n(.*)", run.stdout
        )
        rule = json.loads(line)
        self.assertEqual((rule["kind"], rule["ops"]), ("flush_subnormals", ["abs"]))
        self.campaign(0, kernel("Abs", FLUSHED), flags, contract=[rule])

    def test_no_rule_is_proposed_that_clears_only_some_cases(self):
        fault = kernel("Abs", f"{FLUSHED} + (x.size > 200)")
        run = self.campaign(1, fault, "--ops abs --dtypes f32")
        self.assertNotIn("PROPOSED", run.stdout)


class ProbeCache(CommandLineTest):
    def support(self, target):
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache")}
        flags = "--ops abs,neg --dtypes f32,c64 --cases 5 --target"
        command = f"fuzz --jobs 1 {flags}", target, "--out", self.out
        self.lockstep(3, *command, env=environment)
        return report_in(self.out)["config"]["support"]

    def test_a_shipped_runtime_is_probed_once_for_each_version(self):
        probed = self.support("onnxruntime:none")
        (file,) = (self.folder / "cache/lockstep").iterdir()
        key, *pairs = file.read_text().splitlines(keepends=True)
        self.assertEqual(pairs, ["neg f32\n", "abs f32\n"])
        self.assertEqual(self.support("onnxruntime:none"), probed)

        # A pair that is taken out shows that the file is used.
        file.write_text(key + pairs[0])
        self.assertEqual(self.support("onnxruntime:none"), {"neg": ["f32"]})
        for text in key.replace("1.", "0.") + pairs[0], key + "neg \xff\n", "":
            file.write_text(text)
            self.assertEqual(self.support("onnxruntime:none"), probed)

    def test_a_runtime_of_your_own_is_probed_every_time(self):
        self.support(self.small_runtime())
        self.assertFalse((self.folder / "cache").exists())


if __name__ == "__main__":
    unittest.main()
