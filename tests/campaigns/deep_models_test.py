"""`check` on models whose propagated bounds allow anything."""

import json
import shutil
import subprocess
import sys
import unittest

import numpy as np
from command_line import (
    RESPELLINGS,
    ROOT,
    CommandLineTest,
    findings_of_target,
    report_in,
)
from deep_networks import WIDTH, Network, deep
from onnx_files import field

HEADS = {
    "many outputs": {},
    "two outputs": {"classes": 2},
    "a sigmoid": {"classes": 1, "last": "Sigmoid"},
    "an index": {"last": "ArgMax"},
    "int8": {"quantized": True},
}

GELU = [f"5/{name}" for name in ("div", "erf", "add", "mul", "gelu")]
RELU_FOR_FUSED_GELU = f"""
def on_node(model, op, result, operands):
    if result == "5/gelu" and model.hides(*{GELU[:-1]}) and "fuse" not in model.request.disabled_passes:
        return np.maximum(model.values["5/biased"], 0)"""


def only_as_it_is(outputs):
    return f"""
def on_run(model, outputs):
    if len(outputs) == 1 and len(model.nodes) > 50:
        (y,) = outputs
        return [np.asarray({outputs}, y.dtype)]"""


class DeepModelTest(CommandLineTest):
    def runtime(self, fault="", name="network"):
        script = str(ROOT / "tests/campaigns/network_runtime.py")
        adapter = {"command": [sys.executable, script, fault], "format": "onnx"}
        path = self.folder / f"{name}.json"
        path.write_text(
            json.dumps(
                {
                    "schema_version": 1,
                    "name": "network",
                    "adapter": adapter,
                    "without_spellings": RESPELLINGS,
                }
            )
        )
        return path

    def model(self, contents):
        folder = self.folder / "case"
        folder.mkdir(exist_ok=True)
        (folder / "model.onnx").write_bytes(contents)
        return folder

    def check(self, status, model, target, *more):
        shutil.rmtree(self.out, ignore_errors=True)
        return self.lockstep(
            status,
            "check --jobs 1",
            model,
            "--target",
            target,
            *more,
            "--out",
            self.out,
        )

    def finding(self):
        (finding,) = findings_of_target(self.out)
        return finding

    def nodes_at_fault(self):
        return [node["name"] for node in self.finding()["places"][0]["nodes"]]


class ProductionRun(DeepModelTest):
    def test_correct_runtimes_pass_and_all_is_judged(self):
        for name, head in HEADS.items():
            with self.subTest(name):
                others = ["--target", "simd", "--target", "onnxruntime"]
                run = self.check(0, self.model(deep(**head)), self.runtime(), *others)
                self.assertEqual(run.stderr, "")
                self.assertRegex(
                    run.stdout, r"judged (\d\d) of \1 nodes and 1 of 1 outputs"
                )

    def test_zeros_and_nan_fail_with_any_head(self):
        for name, head in HEADS.items():
            with self.subTest(name):
                fault = only_as_it_is("0 * y")
                run = self.check(1, self.model(deep(**head)), self.runtime(fault))
                self.assertIn("the production run", run.stderr.splitlines()[0])
        self.check(1, self.model(deep()), self.runtime(only_as_it_is("y * np.nan")))

    def test_its_folder_reproduces_it_with_and_without_lockstep(self):
        target = self.runtime(only_as_it_is("y * 1.001"))
        self.check(1, self.model(deep()), target)
        folder = shutil.copytree(
            self.out / self.finding()["directory"], self.folder / "found"
        )
        script = [sys.executable, folder / "repro.py"]
        self.assertEqual(
            subprocess.run(script, check=False, capture_output=True).returncode, 1
        )
        self.check(1, folder, target)
        self.check(0, folder, "simd")

    def test_an_output_that_no_check_could_fail_is_no_pass(self):
        network = Network()
        x = network.node("Mul", "large", network.layer("x", 0), np.float32(1e9))
        model = self.model(network.file(network.node("Sin", "y", x)))
        refuses = "def on_run(model, outputs): assert len(outputs) == 1"
        run = self.check(3, model, self.runtime(refuses))
        self.assertIn('no check could have failed on "y"', run.stdout)
        self.assertIn("0 of 9 nodes and 0 of 1 outputs", run.stdout)
        # With every node as an output it gives the same bits, and each node is right.
        self.check(0, model, self.runtime())


class Locating(DeepModelTest):
    def test_a_fault_of_fusion_is_located_to_its_nodes(self):
        for name, head in HEADS.items():
            with self.subTest(name):
                self.check(
                    1, self.model(deep(**head)), self.runtime(RELU_FOR_FUSED_GELU)
                )
                self.assertEqual(self.nodes_at_fault(), GELU)
                self.assertEqual(self.finding()["ops"], ["Div", "Erf", "Add", "Mul"])
                self.assertEqual(self.finding()["avoided_by"], ["fuse"])

    def test_a_wrong_node_is_named_as_the_file_names_it(self):
        fault = """
def on_node(model, op, result, operands):
    if op == "Erf":
        return np.tanh(operands[0] * np.float32(1.1284))"""
        run = self.check(1, self.model(deep()), self.runtime(fault))
        self.assertEqual(self.nodes_at_fault(), ["0/erf"])
        self.assertIn('at "0/erf" (Erf)', run.stdout)
        self.assertEqual(self.finding()["nodes"], 1)

    def test_a_known_fault_does_not_hide_one_of_the_production_run(self):
        known = """
def on_node(model, op, result, operands):
    if op == "Sigmoid":
        return KERNELS[op](operands[0]) * np.float32(1.001)"""
        model = self.model(deep(last="Sigmoid"))
        baseline = ["--baseline", self.folder / "known.json"]
        self.check(0, model, self.runtime(known), *baseline, "--update-baseline")
        self.check(0, model, self.runtime(known), *baseline)
        self.check(1, model, self.runtime(known + only_as_it_is("0 * y")), *baseline)

    def test_against_tells_a_regression_from_an_old_fault(self):
        model = self.model(deep())
        target = self.runtime(RELU_FOR_FUSED_GELU)
        self.check(1, model, target, "--against", self.runtime(name="old"))
        old = self.runtime(RELU_FOR_FUSED_GELU, name="old")
        self.check(0, model, target, "--against", old)
        worse = self.runtime(RELU_FOR_FUSED_GELU + only_as_it_is("0 * y"))
        self.check(1, model, worse, "--against", old)


class LongSums(DeepModelTest):
    ROUNDS = """
def on_node(model, op, result, operands):
    if op == "MatMul" and operands[0].shape[-1] >= 1024:
        return np.matmul(*(np.float32(x.astype(ml_dtypes.bfloat16)) for x in operands))"""

    def test_operands_that_are_rounded_to_bf16_are_found(self):
        network = Network((8, 4096))
        y = network.node("MatMul", "y", "x", network.weights(4096, WIDTH))
        model = self.model(network.file(y))
        self.check(0, model, self.runtime())
        self.check(1, model, self.runtime(self.ROUNDS))
        self.assertEqual(self.finding()["ops"], ["matmul"])

    def test_fuzz_finds_an_error_that_the_bounds_allow(self):
        keeps_17_bits = """
def on_node(model, op, result, operands):
    x = operands[0]
    if op == "MatMul" and x.shape[-1] >= 256:
        return np.matmul((x.view("u4") & ~np.uint32(127)).view("f"), operands[1])"""
        flags = "--ops matmul --dtypes f32 --nodes 1 --cases 1200 --target"
        self.fuzz(1, f"{flags} {self.runtime(keeps_17_bits)}", self.out)
        self.assertIn("far less exact than adding", self.finding()["message"])


class StoredOutputs(DeepModelTest):
    def setUp(self):
        super().setUp()
        network = Network()
        x = "x"
        for k in range(6):
            x = network.layer(x, k)
        self.case = self.model(network.file("2/gelu", x))
        self.lockstep(0, "exec --target onnxruntime", self.case, "--out", self.out)
        for path in self.out.glob("*.npy"):
            shutil.copy(path, self.case)

    def scale_stored(self, k, factor):
        path = self.case / f"output_{k}.npy"
        np.save(path, np.load(path) * np.float32(factor))

    def test_another_runtimes_outputs_are_met_but_not_a_small_error_in_them(self):
        self.check(0, self.case, "simd")
        self.scale_stored(0, 1 + 5e-5)
        self.assertIn("UNMET", self.check(1, self.case, "simd").stdout)

    def test_against_excuses_only_what_both_miss_alike(self):
        network = Network()
        model = network.file(
            network.node("Add", "a", "x", "x"), network.node("Sin", "b", "x")
        )
        shutil.rmtree(self.case)
        case = self.model(model)
        x = np.full((4, WIDTH), 0.5, "float32")
        np.save(case / "input_0.npy", x)
        np.save(case / "output_0.npy", x + 7)
        np.save(case / "output_1.npy", np.sin(x))
        old = self.runtime(name="old")
        self.check(0, case, self.runtime(), "--against", old)
        fault = """
def on_node(model, op, result, operands):
    return operands[0] if op == "Sin" else None"""
        self.check(1, case, self.runtime(fault), "--against", old)
        (unmet,) = report_in(self.out)["unmet_outputs"]
        self.assertIn("output_1.npy", unmet["message"])


class UnknownOperators(DeepModelTest):
    def test_they_are_listed_and_the_rest_is_judged(self):
        model = self.model(deep(unknown_after=2))
        run = self.check(0, model, self.runtime())
        self.assertIn("judged 71 of 72 nodes", run.stdout)
        self.assertIn('Not judged: "unknown" (Halve)', run.stdout)
        self.check(1, model, self.runtime(RELU_FOR_FUSED_GELU))
        self.assertEqual(self.nodes_at_fault(), GELU)
        self.check(3, model, self.runtime(only_as_it_is("0 * y")))
        self.assertIn("own.Halve", self.check(2, model, "simd").stderr)

    def test_a_fault_before_one_is_found(self):
        fault = RELU_FOR_FUSED_GELU
        self.check(1, self.model(deep(unknown_after=7)), self.runtime(fault))

    def test_an_output_that_one_makes_is_not_judged(self):
        network = Network()
        y = network.node("Halve", "y", network.layer("x", 0), more=field(7, b"own"))
        run = self.check(3, self.model(network.file(y)), self.runtime())
        self.assertIn("does not know the operator Halve", run.stdout)

    def test_a_selection_is_held_to_the_operands_that_the_target_gives(self):
        network = Network()
        places = network.node("NonZero", "places", network.layer("x", 0))
        y = network.node("Gather", "y", network.weights(WIDTH, 2), places)
        model = self.model(network.file(y))
        for target in (self.runtime(), "onnxruntime"):
            self.check(0, model, target)
        skips_the_first = """
def on_node(model, op, result, operands):
    if op == "NonZero":
        return np.int64(np.nonzero(operands[0]))[:, 1:]"""
        run = self.check(1, model, self.runtime(skips_the_first))
        self.assertIn('"places" (NonZero) does not select', run.stdout)


class Inputs(DeepModelTest):
    def test_random_indices_stay_within_their_table_and_reach_all_of_it(self):
        network = Network((256,), "int64")
        y = network.node("Gather", "y", network.weights(11, WIDTH), "x")
        self.lockstep(0, "exec", self.model(network.file(y)), "--out", self.out)
        self.assertEqual(set(np.load(self.out / "input_0.npy")), set(range(11)))

    def test_each_sample_is_judged(self):
        samples = self.folder / "samples"
        samples.mkdir()
        for k in range(3):
            np.savez(samples / f"{k}.npz", x=np.full((4, WIDTH), k, "float32"))
        model = self.model(deep()) / "model.onnx"
        target = self.runtime(only_as_it_is('y * (model.values["x"][0, 0] != 2)'))
        self.check(
            0, model, target, "--input", samples / "0.npz", "--input", samples / "1.npz"
        )
        self.assertEqual(len(report_in(self.out)["models"]), 2)
        self.check(1, model, target, "--input", samples)
        self.assertIn("2.npz", self.finding()["places"][0]["path"])


class LargeModels(DeepModelTest):
    def external(self):
        """Four TiB of weights, which all lie in one file that takes no room on the disk."""
        network = Network((4,), "int64")
        table = np.broadcast_to(np.float32(0), (1 << 14, 1 << 14))
        where = field(13, field(1, b"location") + field(2, b"w.bin")) + field(14, 1)
        names = [network.constant(table, where) for _ in range(4096)]
        model = self.model(network.file(network.node("Gather", "y", names[0], "x")))
        with (model / "w.bin").open("wb") as weights:
            weights.truncate(table.size * 4)
        return model

    def test_one_past_the_machines_memory_is_refused_at_once(self):
        run = self.check(2, self.external(), "simd")
        self.assert_one_line(run, "MiB of memory, and this machine has")

    def test_a_failure_to_load_has_the_runtimes_words_and_what_avoids_it(self):
        network = Network((4,), "int64")
        x = network.node("Gather", "rows", np.zeros((100_000, WIDTH), "float32"), "x")
        fault = """
def on_run(model, outputs):
    if "fold" not in model.request.disabled_passes:
        raise RuntimeError("the folder tripped")"""
        model = self.model(network.file(network.layer(x, 0)))
        self.check(0, model, self.runtime())
        run = self.check(1, model, self.runtime(fault))
        self.assertIn("the folder tripped", run.stderr.splitlines()[0])
        self.assertEqual(self.finding()["avoided_by"], ["fold"])


if __name__ == "__main__":
    unittest.main()
