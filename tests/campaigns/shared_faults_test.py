"""One entry explains a cause that many graphs show, and hides no other fault in those graphs."""

import unittest

from command_line import CommandLineTest, findings_of_target, report_in, validated

ARITHMETIC = """
KERNELS.update({b"Add": np.add, b"Sub": np.subtract, b"Mul": np.multiply})
KERNELS.update({b"Max": np.maximum, b"Min": np.minimum, b"Less": np.less})
"""


def wrapped(names, expression):
    """Those kernels give the expression, of their operands `xs` and their right result `y`."""
    return f"""
for name in {names!r}.encode().split():
    KERNELS[name] = lambda *xs, right=KERNELS[name]: (lambda y: np.asarray({expression}, y.dtype))(np.asarray(right(*xs)))
"""


IN_F32 = "np.clip(y.astype(np.float32).astype(np.int64), -2**31, 2**31 - 1)"
# Far outside the process's memory, and so a crash inside NumPy.
WILD = "np.lib.stride_tricks.as_strided(np.ones(2), (2,), (1 << 44,))"


class SharedFaults(CommandLineTest):
    def campaign(self, status, fault, flags, *more, **keys):
        target = self.small_runtime(ARITHMETIC + fault, **keys)
        baseline = "--baseline", self.folder / "known.json"
        flags = f"--nodes 1 --cases 80 {flags}" if "--nodes" not in flags else flags
        return self.fuzz(status, flags, self.out, "--target", target, *baseline, *more)

    def accept(self, fault, flags, **keys):
        self.campaign(0, fault, flags, "--update-baseline", **keys)
        return validated(self.folder / "known.json", "baseline")["entries"]

    def new_operators(self):
        findings = findings_of_target(self.out)
        return {op for f in findings if f["status"] == "new" for op in f["ops"]}

    def test_integers_that_go_through_f32_are_one_cause(self):
        fault = wrapped("Abs Neg Add Sub Max Min", IN_F32)
        (entry,) = self.accept(fault, "--ops abs,neg,add --dtypes i32")
        self.assertIn("an integer beyond 2^24", entry["conditions"])
        unseen = "--ops minimum,sub --dtypes i32 --seed 9"
        self.campaign(0, fault, unseen)
        for second in "-y", "y + (np.arange(y.size).reshape(y.shape) == 100)":
            with self.subTest(second):
                self.campaign(1, fault + wrapped("Min", second), unseen)
                self.assertEqual(self.new_operators(), {"minimum"})

    def test_one_operator_that_goes_through_f32_excuses_no_other(self):
        flags = "--ops abs,neg --dtypes i32"
        self.accept(wrapped("Abs", IN_F32), flags)
        self.campaign(1, wrapped("Abs Neg", IN_F32), flags)
        self.assertEqual(self.new_operators(), {"neg"})

    def test_bytes_that_saturate_are_one_cause(self):
        fault = """
for name in b"Abs Neg Add Sub Mul".split():
    KERNELS[name] = lambda *xs, right=KERNELS[name]: np.clip(right(*(x.astype(int) for x in xs)), -128, 127).astype(np.int8)
"""
        (entry,) = self.accept(fault, "--ops add,sub --dtypes i8")
        self.assertIn("an overflow", entry["conditions"])
        unseen = "--ops mul --dtypes i8 --seed 9"
        self.campaign(0, fault, unseen)
        self.campaign(1, fault + wrapped("Mul", "y - (y.size > 100)"), unseen)

    def test_a_slight_error_of_every_half_kernel_excuses_no_larger_one(self):
        slight = "np.where((abs(y) % 1 > 0.1) & (y.itemsize == {}), y * 1.004, y)"
        fault = wrapped("Abs Neg Add Sub Mul Max", slight.format(2))
        self.assertEqual(len(self.accept(fault, "--ops abs,neg,add --dtypes f16")), 1)
        self.campaign(0, fault, "--ops maximum --dtypes f16 --seed 9")
        in_f32 = wrapped("Max", slight.format(4))
        self.campaign(1, fault + in_f32, "--ops maximum --dtypes f32")
        self.campaign(
            1, fault + wrapped("Max", "y * 1.03"), "--ops maximum --dtypes f16"
        )

    def test_a_mistake_on_nan_is_known_where_only_a_further_node_shows_it(self):
        alone = wrapped("Abs", "np.where(np.isnan(y) & (y.itemsize == 4), 4, y)")
        self.accept(alone, "--ops abs --dtypes f32")
        together = """
def on_run(model, number, inputs, outputs):
    return [np.where({}, 4, y).astype(y.dtype) for y in outputs] if model.ops >= {} else None"""
        flags = "--ops abs,neg --dtypes f64 --nodes 2 --cases 150"
        self.campaign(0, alone + together.format("np.isnan(y)", {"Abs", "Neg"}), flags)
        self.assertEqual(len(findings_of_target(self.out)), 1)
        for second in ("y < -1", {"Abs", "Neg"}), ("np.isnan(y)", {"Neg"}):
            with self.subTest(second):
                self.campaign(1, alone + together.format(*second), flags)

    def test_an_empty_tensor_that_spoils_other_nodes_is_one_cause(self):
        fault = """
def on_run(model, number, inputs, outputs):
    sizes = dict(zip(model.inputs, (x.size for x in inputs)))
    if any(node[4][0] == b"{}" and sizes.get(node[1][0]) == 0 for node in model.nodes) and len(model.ops - {{"Identity"}}) > 1:
        return [y + 1 for y in outputs]"""
        flags = "--dtypes f32 --nodes 3 --cases 1000 --ops"
        self.accept(fault.format("Abs"), f"{flags} abs,floor")
        self.campaign(0, fault.format("Abs"), f"{flags} abs,add")
        self.assertEqual(len(findings_of_target(self.out)), 1)
        self.campaign(1, fault.format("Add"), f"{flags} abs,add")

    def test_a_known_fault_may_need_an_unrelated_node_to_show(self):
        fault = """
def on_run(model, number, inputs, outputs):
    is_beside = model.ops == {{"Abs", "Floor"}} and len(inputs) == len(model.nodes) == 2
    if (model.opset < 18 and any(y.ndim == 1 for y in outputs)) or (is_beside and {}):
        wrong = {{node[2][0] for node in model.nodes if node[4][0] == b"Abs"}}
        return [np.asarray(y + np.float32(name in wrong)) for name, y in zip(model.outputs, outputs)]"""
        keys = {"spellings": ["oldest_version"]}
        known = fault.format("model.opset < 18")
        self.accept(known, "--ops abs --dtypes f32", **keys)
        flags = "--ops abs,floor --dtypes f32 --nodes 2 --cases 600"
        self.campaign(0, known, flags, **keys)
        self.campaign(1, fault.format(True), flags, **keys)
        self.assertEqual(self.new_operators(), {"abs", "floor"})

    def test_results_that_vary_are_a_symptom_of_a_later_run_that_is_wrong(self):
        fault = """
def on_run(model, number, inputs, outputs):
    is_whole = all(np.all(x == np.rint(x)) for x in inputs)
    return [y + np.float32(1 if is_whole else 1e-4) for y in outputs] if number and "{}" in model.ops else None"""
        keys = {
            "contract": [{"kind": "absolute", "amount": 1e-3, "reason": "A table."}]
        }
        flags = "--ops abs,neg --dtypes f32"
        (entry,) = self.accept(fault.format("Abs"), flags, **keys)
        self.assertIn("a later run", entry["title"])
        only_varies = fault.format("Neg").replace("1 if is_whole", "1e-4 if is_whole")
        self.assertIn("vary", self.campaign(1, only_varies, flags, **keys).stdout)

    def test_a_fault_that_needs_threads_is_known_quickly_and_hides_no_other(self):
        fault = """
def on_run(model, number, inputs, outputs):
    return [y + 1 for y in outputs] if {} else None"""
        known = 'model.request.threads > 1 and "Abs" in model.ops'
        flags = "--ops abs,floor --dtypes f32 --nodes 1 --cases 300"
        self.accept(fault.format(known), flags)
        self.campaign(0, fault.format(known), f"{flags} --seed 9")
        (finding,) = findings_of_target(self.out)
        runs = report_in(self.out)["summary"]["model_runs"]["on_known_faults"]
        self.assertLess(runs, 8 * finding["count"] + 20)
        for second in (
            'model.request.threads > 1 and "Floor" in model.ops',
            '"Abs" in model.ops and outputs[0].size > 300',
        ):
            with self.subTest(second):
                both = fault.format(f"{known} or {second}")
                self.campaign(1, both, f"{flags} --seed 9")

    def test_a_known_hang_is_not_isolated_and_hides_no_other(self):
        fault = """
def on_run(model, number, inputs, outputs):
    if "Abs" in model.ops and model.opset < {}: time.sleep(60)"""
        keys = {"spellings": ["oldest_version"]}
        flags = "--ops abs --dtypes f32 --timeout 0.5 --nodes 1 --cases 20"
        self.accept(fault.format(18), flags, **keys)
        self.campaign(0, fault.format(18), f"{flags} --seed 9", **keys)
        (known,) = findings_of_target(self.out)
        self.assertEqual(known["symptoms"], [])
        second = fault.format("(99 if any(x.size > 100 for x in inputs) else 18)")
        self.campaign(1, second, f"{flags} --seed 9", **keys)

    def test_a_known_fault_of_the_first_run_hides_none_of_a_later_run(self):
        on_nan = wrapped("Abs", "np.where(np.isnan(y), 4, y)")
        later = """
def on_run(model, number, inputs, outputs):
    return [y + 1 for y in outputs] if number and "Abs" in model.ops and outputs[0].size > 300 else None"""
        self.accept(on_nan, "--ops abs --dtypes f32")
        run = self.campaign(1, on_nan + later, "--ops abs --dtypes f32")
        self.assertIn("a later run", run.stdout)

    def test_crashes_in_an_adapter_are_told_apart_by_their_stacks(self):
        fault = wrapped("Abs Neg", f"y + {WILD}.sum() if y.size > 100 else y")
        self.accept(fault, "--ops abs --dtypes f32")
        (finding,) = findings_of_target(self.out)
        text = (self.out / finding["directory"] / "finding.md").read_text()
        self.assertRegex(text, r"#0 \S+\+0x")
        self.campaign(0, fault, "--ops neg --dtypes f32")
        elsewhere = wrapped("Floor", f"y + ({WILD} < 1)[0] if y.size > 100 else y")
        self.campaign(1, fault + elsewhere, "--ops floor --dtypes f32")

    def test_the_frames_of_python_tell_nothing(self):
        aborts = "os.abort() if y.size > 100 else y"
        self.accept(wrapped("Abs", aborts), "--ops abs --dtypes f32")
        self.campaign(1, wrapped("Abs Neg", aborts), "--ops neg --dtypes f32")

    def test_a_refusal_is_known_by_all_the_places_in_its_log(self):
        def logged(line):
            return f"""
def on_load(model, earlier=on_load):
    earlier(model)
    if "Identity" not in model.ops and any(x.size == 0 for x in model.request.inputs) and {line}:
        print(f"[io.cc:5] reading\\n[kernel.cc:{{{line}}}] no elements", flush=True)
        raise RuntimeError("assertion")
"""

        self.accept(logged(12), "--ops abs --dtypes f32")
        self.campaign(0, logged(12), "--ops neg --dtypes f32")
        self.campaign(1, logged(40), "--ops neg --dtypes f32")

    def test_a_check_with_a_line_and_no_file_is_known_on_any_operator_with_its_tag(
        self,
    ):
        fault = """
def on_load(model):
    if model.opset < 18 and any(x.size > 1 and x.ndim {} for x in model.request.inputs):
        raise RuntimeError("assertion: Validator failed at line {}")
"""
        flags = "--dtypes f32 --ops"
        keys = {"spellings": ["oldest_version"]}
        self.accept(
            fault.format("> 4", 12), f"{flags} abs --nodes 1 --cases 300", **keys
        )
        self.campaign(0, fault.format("> 2", 12), f"{flags} floor", **keys)
        self.assertTrue(findings_of_target(self.out))
        self.campaign(1, fault.format("> 2", 40), f"{flags} floor", **keys)
        always = fault.replace("< 18", "> 0").format("> 2", 12)
        self.campaign(1, always, f"{flags} floor", **keys)

    def test_a_result_that_crashes_whatever_reads_it_is_one_cause(self):
        fault = """
KERNELS[b"Concat"] = lambda *xs: np.concatenate(xs)
def on_load(model):
    makers = {{node[2][0]: node[4][0].decode() for node in model.nodes}}
    reads = {{(makers.get(x), node[4][0].decode()) for node in model.nodes for x in node[1]}}
    if reads & {} and all(x.ndim for x in model.request.inputs): os.abort()
"""
        known = {("Abs", "Add"), ("Abs", "Max"), ("Abs", "Concat")}
        flags = "--dtypes f32 --nodes 2 --cases 40 --ops"
        (entry,) = self.accept(fault.format(known), f"{flags} abs,add")
        self.assertIn("abs + concat", entry["title"])
        self.campaign(0, fault.format(known), f"{flags} abs,maximum")
        self.assertTrue(findings_of_target(self.out))
        second = fault.format(known | {("Floor", "Max")})
        self.campaign(1, second, f"{flags} floor,maximum")

    def test_a_known_refusal_hides_no_wrong_result_of_what_runs(self):
        refuses = """
def on_load(model):
    assert model.opset >= 18 or "Abs" not in model.ops, "assertion"
"""
        flags, keys = "--ops abs --dtypes f32", {"spellings": ["oldest_version"]}
        self.accept(refuses, flags, **keys)
        self.campaign(1, refuses + wrapped("Abs", "y + (y.size > 100)"), flags, **keys)
        findings = findings_of_target(self.out)
        kinds = {each["kind"]: each["status"] for each in findings}
        self.assertEqual(kinds, {"refused": "known", "value": "new"})

    def test_a_fault_of_a_respelling_between_any_two_nodes_is_one_cause(self):
        fault = """
def on_run(model, number, inputs, outputs):
    nodes = [node for node in model.nodes if node[4][0] != b"Identity"]
    return [y + 1 for y in outputs] if len(nodes) > 1 and model.opset < {} else None"""
        keys = {"spellings": ["oldest_version"]}
        flags = "--dtypes f32 --nodes 2 --cases 50 --ops"
        self.accept(fault.format(18), f"{flags} neg", **keys)
        self.campaign(0, fault.format(18), f"{flags} add,floor", **keys)
        self.assertEqual(len(findings_of_target(self.out)), 1)
        for second in fault.format(99), fault.format(18) + wrapped("Floor", "y + 1"):
            with self.subTest(second):
                self.campaign(1, second, f"{flags} add,floor", **keys)


if __name__ == "__main__":
    unittest.main()
