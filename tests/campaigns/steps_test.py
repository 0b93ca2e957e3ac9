"""`check` on a model that runs for several steps, or draws random numbers."""

import unittest

import numpy as np
from command_line import findings_of_target, report_in
from deep_models_test import DeepModelTest
from deep_networks import Network
from onnx_files import onnx_graph


class Steps(DeepModelTest):
    def setUp(self):
        super().setUp()
        nodes = [(b"Add", [b"x", b"sum"], b"y")]
        self.file = (
            self.model(onnx_graph(nodes, [b"x", b"sum"], (b"n",))) / "model.onnx"
        )
        self.steps = self.folder / "steps"
        self.steps.mkdir()

    def save(self, *steps):
        for k, step in enumerate(steps):
            arrays = {name: np.float32(values) for name, values in step.items()}
            np.savez(self.steps / f"{k}.npz", **arrays)

    def run_steps(self, status, fault, *more):
        target = self.runtime(fault)
        return self.check(status, self.file, target, "--input", self.steps, *more)

    def test_feed_gives_each_step_the_output_of_the_one_before(self):
        self.save({"x": [1], "sum": [10]}, {"x": [2]}, {"x": [4]})
        self.run_steps(0, "", "--feed", "y=sum")
        self.assertEqual(len(report_in(self.out)["models"]), 3)
        only_on_the_fed_value = """
def on_node(model, op, result, operands):
    return operands[0] if operands[1][0] == 13 else None"""
        self.run_steps(1, only_on_the_fed_value, "--feed", "y=sum")
        self.assertIn("2.npz", findings_of_target(self.out)[0]["places"][0]["path"])

    def test_a_feed_that_names_nothing_is_refused(self):
        self.save({"x": [1], "sum": [10]}, {"x": [2]})
        run = self.run_steps(2, "", "--feed", "z*=sum*")
        self.assertIn("names no output and input", run.stderr)

    def test_the_samples_run_on_one_loaded_model(self):
        self.save({"x": [1], "sum": [1]}, {"x": [1, 2], "sum": [3, 4]})
        self.run_steps(0, "")
        keeps_its_first_size = """
def on_run(model, outputs):
    return [np.resize(outputs[0], vars(model).setdefault("shape", outputs[0].shape))]"""
        self.run_steps(1, keeps_its_first_size)


class RandomOperators(DeepModelTest):
    def setUp(self):
        super().setUp()
        network = Network()
        noise = network.node("RandomNormalLike", "noise", "x")
        y = network.layer(network.node("Add", "noisy", "x", noise), 0)
        self.file = self.model(network.file(y))

    def test_the_rest_is_judged_on_the_targets_draws(self):
        for target in (self.runtime(), "onnxruntime@1.24.2"):
            run = self.check(0, self.file, target)
            self.assertIn("judged 8 of 9 nodes and 1 of 1 outputs", run.stdout)

    def test_a_fault_that_shows_only_in_the_production_run_is_found(self):
        fault = """
def on_node(model, op, result, operands):
    return np.maximum(model.values["0/biased"], 0) if result == "0/gelu" and model.hides("0/erf") else None"""
        self.check(1, self.file, self.runtime(fault))


if __name__ == "__main__":
    unittest.main(defaultTest=["Steps", "RandomOperators"])
