"""`check` on real models. docs/measurements.md has the figures that this prints."""

import json
import os
import sys
import tempfile
import unittest
from pathlib import Path

import generated_networks
import numpy as np
import onnx
from decoder import decoder
from fusion_faults import FAULTS
from hub_models import case, image, tokens
from onnx import helper, numpy_helper
from usage import measure

HERE = Path(__file__).resolve().parent
MB = 1_000_000


def has_vnni():
    """Without it, ONNX Runtime's products of 8 bits saturate."""
    return "vnni" in Path("/proc/cpuinfo").read_text()


class HubTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, *arguments, memory=False):
        out = tempfile.mkdtemp(dir=self.folder)
        usage = measure(
            os.environ["LOCKSTEP"],
            "check",
            *arguments,
            "--jobs",
            1,
            "--out",
            out,
            memory=memory,
        )
        self.assertIn(usage.status, (0, 1, 3), usage.output)
        return usage, json.loads(Path(out, "report.json").read_text())

    def passes(self, name, target):
        usage, report = self.check(case(name), "--target", target, memory=True)
        self.assertEqual(usage.status, 0, usage.output)
        (model,) = report["models"]
        self.assertEqual(model["judged_nodes"], model["nodes"])
        print(
            f"{name} on {target}: {usage.cpu_seconds:.1f} s, {usage.peak_bytes // MB} MB"
        )
        return usage

    def faulty_runtime(self, name):
        command = [sys.executable, str(HERE / "fusion_faults.py"), name]
        shipped = HERE.parents[1] / "harness/shipped/onnxruntime.target.json"
        document = {
            "schema_version": 1,
            "name": "faulty",
            "adapter": {"command": command, "format": "onnx"},
            "contract": json.loads(shipped.read_text())["contract"],
        }
        path = self.folder / "faulty.json"
        path.write_text(json.dumps(document))
        return path


class CorrectRuntimes(HubTest):
    def test_every_node_and_output_passes(self):
        for name in (
            "minilm",
            "minilm-int8",
            "resnet",
            "resnet-qdq",
            "whisper",
            "smollm",
        ):
            with self.subTest(name):
                self.passes(name, "simd")
                if has_vnni() or "-" not in name:
                    self.passes(name, "onnxruntime")
        self.passes("minilm-f16", "simd")
        self.passes("minilm-f16", "onnxruntime")

    def test_fused_and_low_bit_operators(self):
        for name in (
            "minilm-extended",
            "minilm-bert",
            "minilm-4-bits",
            "resnet-extended",
            "resnet-qoperator",
            "smollm-opset-23",
        ):
            with self.subTest(name):
                run = [os.environ["LOCKSTEP"], "exec", case(name), "--out", self.folder]
                self.assertEqual(measure(*run).status, 0)
                self.passes(name, "simd")
                if has_vnni() or "qoperator" not in name:
                    self.passes(name, "onnxruntime")

    def test_a_model_past_two_gib(self):
        width, layers = 4096, 34
        random = np.random.default_rng(0)
        nodes, weights = [], []
        with (self.folder / "weights").open("wb") as file:
            for k in range(layers):
                tensor = onnx.TensorProto(
                    name=f"w{k}", dims=[width, width], data_type=1
                )
                tensor.data_location = onnx.TensorProto.EXTERNAL
                tensor.external_data.add(key="location", value="weights")
                tensor.external_data.add(key="offset", value=str(file.tell()))
                file.write(
                    (random.standard_normal((width, width), "float32") / 64).tobytes()
                )
                weights.append(tensor)
                nodes.append(
                    helper.make_node("MatMul", [f"x{k}", f"w{k}"], [f"x{k + 1}"])
                )
        x, y = (
            helper.make_tensor_value_info(f"x{k}", 1, [1, width]) for k in (0, layers)
        )
        save(
            helper.make_graph(nodes, "large", [x], [y], weights),
            self.folder / "large.onnx",
        )
        targets = ["--target", "onnxruntime", "--target", "simd"]
        usage, _ = self.check(self.folder / "large.onnx", *targets)
        self.assertEqual(usage.status, 0, usage.output)
        self.assertEqual(usage.output.count("judged 34 of 34 nodes and 1 of 1"), 2)


class Steps(HubTest):
    def models_of(self, *arguments):
        usage, report = self.check(*arguments, "--target", "onnxruntime")
        self.assertEqual(usage.status, 0, usage.output)
        print(usage.output, f"{usage.cpu_seconds:.1f} s")
        return report["models"]

    def test_speech_from_random_numbers(self):
        (model,) = self.models_of(case("piper"))
        self.assertGreater(model["judged_nodes"], 0.98 * model["nodes"])

    def test_a_prompt_and_eight_tokens(self):
        folder = decoder()
        steps = self.models_of(
            folder / "model.onnx",
            "--input",
            folder / "steps",
            "--feed",
            "present.*=past.*",
        )
        self.assertEqual(
            [step["nodes"] - step["judged_nodes"] for step in steps], [0] * 9
        )


class FalseAlarms(HubTest):
    def test_there_is_none_in_a_thousand_checks(self):
        checks = unjudged = 0
        for seed in range(int(os.environ.get("LOCKSTEP_TEST_SEED", "0")) * 40, 1 << 30)[
            :40
        ]:
            precision = ("f32", "f16", "qdq", "dynamic")[seed % 4]
            folder = self.folder / f"{seed}-{precision}"
            folder.mkdir()
            model = folder / "model.onnx"
            for k, x in enumerate(generated_networks.write(seed, precision, model, 5)):
                np.savez(folder / f"{k}.npz", x=x)
            # With all its passes, ONNX Runtime cannot load some f16 norms.
            level = ":basic" if precision == "f16" else ""
            targets = [
                "simd",
                "simd:sse2",
                "pytorch",
                "onnxruntime:none",
                "onnxruntime" + level,
            ]
            with self.subTest(folder.name):
                _, report = self.check(
                    model, "--input", folder, *(f"--target={t}" for t in targets)
                )
                checks += len(report["models"])
                unjudged += len(report["unjudged"])
                for finding in report["findings"]:
                    # ONNX Runtime's quantised softmax of one class is a step short of 1.
                    known = ("onnxruntime", ["quantize", "dequantize", "softmax"])
                    self.assertEqual(
                        (finding["target"], finding["ops"]), known, finding["places"]
                    )
        print(f"{checks} checks, {unjudged} without a verdict")
        self.assertEqual(checks, 1000)
        self.assertLess(unjudged, 10)


def save(graph, path, opset=17):
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def shortened(network, classes, folder):
    """The network's first layers, and then a head with that many outputs, or none."""
    name, last = {
        "transformer": ("minilm", "/encoder/layer.2/output/LayerNorm/Add_1_output_0"),
        "convolutional": ("resnet", "/layer2/layer2.0/relu_1/Relu_output_0"),
    }[network]
    model = onnx.load(case(name) / "model.onnx")
    model.graph.value_info.append(helper.make_tensor_value_info(last, 1, None))
    inputs = [each.name for each in model.graph.input]
    model = onnx.utils.Extractor(model).extract_model(inputs, [last])
    graph, random = model.graph, np.random.default_rng(0)
    arrays = image(random)
    if network == "transformer":
        ids, *others = tokens(random, 16)
        arrays = [ids % 1000, *others]
        table = next(each for each in graph.initializer if each.dims[:1] == [30522])
        table.CopyFrom(
            numpy_helper.from_array(numpy_helper.to_array(table)[:1000], table.name)
        )
    if classes:
        axes, width = ([1], 384) if network == "transformer" else ([2, 3], 128)
        weights = np.float32(random.normal(size=(width, classes)) / width**0.5)
        graph.initializer.append(numpy_helper.from_array(weights, "head"))
        graph.node.append(
            helper.make_node("ReduceMean", [last], ["pooled"], axes=axes, keepdims=0)
        )
        graph.node.append(helper.make_node("MatMul", ["pooled", "head"], ["logits"]))
        graph.output[0].CopyFrom(helper.make_tensor_value_info("logits", 1, None))
    graph.name = "whole"
    del graph.value_info[:]
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    for k, array in enumerate(arrays):
        np.save(folder / f"input_{k}.npy", array)


class FaultsOfFusion(HubTest):
    def test_each_is_found_and_located_within_five_nodes(self):
        for classes in (1, 2, None):
            for name, fault in FAULTS.items():
                model = self.folder / f"{fault.network}-{classes}"
                if not model.exists():
                    shortened(fault.network, classes, model)
                with self.subTest(name, classes=classes):
                    usage, report = self.check(
                        model, "--target", self.faulty_runtime(name)
                    )
                    self.assertEqual(usage.status, 1, usage.output)
                    (finding,) = (
                        f for f in report["findings"] if f["family"] == "faulty"
                    )
                    self.assertEqual(finding["kind"], "value", usage.output)
                    nodes = [node["name"] for node in finding["places"][0]["nodes"]]
                    print(f"{name}, {classes} classes: {len(nodes)} nodes", flush=True)
                    self.assertIn(fault.wrong, nodes)
                    self.assertLessEqual(len(nodes), 5, nodes)


class Cost(HubTest):
    def polygraphy(self):
        """It compares all layers on ONNX Runtime with those of an earlier run."""
        folder = case("minilm")
        loader = self.folder / "loader.py"
        loader.write_text(f"""import numpy as np
def load_data():
    names = "input_ids", "attention_mask", "token_type_ids"
    yield {{name: np.load(f"{folder}/input_{{k}}.npy") for k, name in enumerate(names)}}
""")
        command = [
            Path(sys.executable).with_name("polygraphy"),
            "run",
            folder / "model.onnx",
        ]
        command += [
            "--onnxrt",
            "--onnx-outputs",
            "mark",
            "all",
            "--data-loader-script",
            loader,
        ]
        runs = [
            measure(*command, flag, self.folder / "all.json")
            for flag in ("--save-outputs", "--load-outputs")
        ]
        self.assertEqual([run.status for run in runs], [0, 0], runs[-1].output)
        print("Polygraphy:", " + ".join(f"{run.cpu_seconds:.1f}" for run in runs), "s")
        return sum(run.cpu_seconds for run in runs)

    def faulty(self, model, target, how):
        onnx.save(model, self.folder / "model.onnx")
        inputs = [f"--input={path}" for path in sorted(case("minilm").glob("input_*"))]
        usage, _ = self.check(
            self.folder / "model.onnx", *inputs, "--target", target, memory=True
        )
        self.assertEqual(usage.status, 1, usage.output)
        print(f"{how}: {usage.cpu_seconds:.1f} s, {usage.peak_bytes // MB} MB")
        return usage

    def test_minilm_takes_half_of_polygraphys_time_and_little_memory(self):
        model = onnx.load(case("minilm") / "model.onnx")
        model.graph.name = "whole"
        self.faulty(model, self.faulty_runtime("tanh for erf"), "through an adapter")
        # ONNX Runtime's fusion of a norm takes any power for a square.
        model.graph.initializer.append(numpy_helper.from_array(np.float32(4), "four"))
        [node for node in model.graph.node if node.op_type == "Pow"][3].input[1] = (
            "four"
        )
        faulty = self.faulty(model, "onnxruntime", "with a fault of ONNX Runtime")
        clean, limit = self.passes("minilm", "onnxruntime"), self.polygraphy() / 2
        self.assertLessEqual(clean.cpu_seconds, limit)
        for usage in clean, faulty:
            self.assertLessEqual(usage.peak_bytes, 4 * model.ByteSize() + 500 * MB)

    def test_time_grows_in_proportion_to_depth(self):
        half, whole = (
            self.passes(name, "onnxruntime") for name in ("smollm-15", "smollm")
        )
        self.assertLess(whole.cpu_seconds, 2.2 * half.cpu_seconds)


if __name__ == "__main__":
    unittest.main()
