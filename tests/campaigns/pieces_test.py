"""`fuzz --from`, and the counts of passes."""

import unittest

from command_line import CommandLineTest, findings_of_target, report_in
from onnx_files import onnx_graph

NODES = [
    (b"Abs", [b"x"], b"a"),
    (b"Round", [b"a"], b"r"),
    (b"MatMul", [b"r", b"x"], b"m"),
    (b"Add", [b"m", b"x"], b"y"),
]


class Pieces(CommandLineTest):
    def setUp(self):
        super().setUp()
        self.model = self.folder / "my model.onnx"
        self.model.write_bytes(onnx_graph(NODES, [b"x"], (384, 384)))

    def test_most_nodes_are_the_models_and_its_faults_are_found(self):
        self.fuzz(
            1, "--cases 200 --target round-half-away", self.out, "--from", self.model
        )
        self.assertEqual([f["ops"] for f in findings_of_target(self.out)], [["round"]])
        ops = report_in(self.out)["coverage"]["ops"]
        counts = {op: sum(by_dtype.values()) for op, by_dtype in ops.items()}
        own = sum(counts[op] for op in ("abs", "round", "matmul", "add"))
        self.assertGreater(own, 0.6 * sum(counts.values()))
        self.assertGreater(len(counts), 10)

    def test_it_resumes_only_with_the_same_model(self):
        self.fuzz(0, "--cases 10", self.out, "--from", self.model)
        self.fuzz(0, "--cases 20 --resume", self.out)
        self.assertEqual(report_in(self.out)["config"]["paths"], [str(self.model)])
        self.model.write_bytes(onnx_graph(NODES, [b"x"], (8, 8)))
        run = self.fuzz(2, "--cases 30 --resume", self.out)
        self.assert_one_line(run, "models_hash differs")

    def test_open_sizes_come_from_shape(self):
        self.model.write_bytes(onnx_graph(NODES, [b"x"], (b"n", b"n")))
        self.fuzz(0, "--cases 10 --shape 6,6", self.out, "--from", self.model)
        self.assertEqual(report_in(self.out)["config"]["shapes"], ["6,6"])

    def test_a_model_that_gives_no_piece_is_refused(self):
        run = self.fuzz(2, "--ops conv", self.out, "--from", self.model)
        self.assert_one_line(run, "my model.onnx", "no node")
        run = self.fuzz(2, "", self.out, "--from", self.folder / "absent.onnx")
        self.assert_one_line(run, "absent.onnx")
        self.assertFalse(self.out.exists())

    def test_it_does_not_pass_on_random_graphs_if_the_target_lacks_the_model(self):
        run = self.fuzz(2, "--target integers-only", self.out, "--from", self.model)
        self.assert_one_line(run, "support no node", "my model.onnx")

    def test_it_does_not_pass_on_random_graphs_if_every_piece_is_too_large(self):
        self.model.write_bytes(onnx_graph([(b"Abs", [b"x"], b"y")], [b"x"], (8,) * 7))
        run = self.fuzz(2, "--cases 5", self.out, "--from", self.model)
        self.assert_one_line(run, "none of 4096 pieces")


class Passes(CommandLineTest):
    def test_those_that_never_fire_are_counted_as_0(self):
        run = self.fuzz(0, "--cases 200 --ops matmul,add,relu --dtypes f32", self.out)
        passes = report_in(self.out)["coverage"]["passes"]["simd"]
        self.assertGreater(passes["fuse_activation"], 0)
        self.assertEqual(passes["use_winograd"], 0)
        idle = list(passes.values()).count(0)
        self.assertIn(
            f"simd: {idle} of {len(passes)} passes changed no case", run.stdout
        )

    def test_an_adapter_tells_its_own(self):
        target = self.small_runtime(
            "def on_load(m): m.request.passes |= {'negs': 'Neg' in m.ops, 'idle': False}"
        )
        flags = "--cases 40 --nodes 1 --ops neg,abs --dtypes f32 --target"
        self.lockstep(0, f"fuzz {flags}", target, "--jobs", 1, "--out", self.out)
        coverage = report_in(self.out)["coverage"]
        (passes,) = coverage["passes"].values()
        self.assertEqual(passes, {"idle": 0, "negs": coverage["ops"]["neg"]["f32"]})


if __name__ == "__main__":
    unittest.main()
