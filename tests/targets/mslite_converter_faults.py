"""Faults of the converter from docs/faults/mslite.md, on its own Python interface."""

import unittest

import numpy as np
from fault_test import FaultTest
from mslite_model import apart
from mslite_onnx import convert_and_run_here, node

floats, longs = np.float32, np.int64


def ones(*shape):
    return np.ones(shape, floats)


def run(*model):
    return apart(convert_and_run_here, *model)


class Converter(FaultTest):
    def gives(self, one, wrong, right, inputs, constants=None):
        self.shows(run([one], floats(right), inputs, constants), wrong, right)

    def refuses(self, *model, words="Converter model failed"):
        self.assertRaisesRegex(RuntimeError, words, run, *model)

    def cannot_load(self, *model):
        self.refuses(*model, words="build_from_file failed")

    def test_an_invalid_model_never_reaches_the_converter(self):
        inputs = {"x": ones(1), "at": np.int32([[0]])}
        with self.assertRaisesRegex(AssertionError, "unsupported type"):
            run([node("y = GatherND x at")], ones(1), inputs)

    def test_cumsum_loses_its_attributes(self):
        x, axis = {"x": floats([1, 2])}, {"axis": longs(0)}
        self.gives(node("y = CumSum x axis", exclusive=1), [1, 3], [0, 1], x, axis)
        self.gives(node("y = CumSum x axis", reverse=1), [1, 3], [3, 2], x, axis)

    def test_hard_sigmoid_loses_its_slope_and_offset(self):
        gate = node("y = HardSigmoid x", alpha=0.2, beta=0.6)
        self.gives(gate, [0.6667], [0.8], {"x": floats([1])})

    def test_layer_normalization_loses_its_epsilon(self):
        norm = node("y = LayerNormalization x scale bias", epsilon=3.0)
        inputs = {"x": floats([0, 2]), "scale": ones(2), "bias": floats([0, 0])}
        self.gives(norm, [-1, 1], [-0.5, 0.5], inputs)

    def test_average_pooling_never_counts_its_padding(self):
        window = {"kernel_shape": [2, 1], "pads": [0, 0, 1, 0]}
        pool = node("y = AveragePool x", count_include_pad=1, **window)
        self.gives(pool, [1], [[[[0.5]]]], {"x": ones(1, 1, 1, 1)})

    def test_gather_nd_loses_its_batch_dimensions(self):
        inputs = {"x": floats([[0, 1], [2, 3]]), "at": longs([[1], [0]])}
        self.gives(
            node("y = GatherND x at", batch_dims=1), [2, 3, 0, 1], [1, 2], inputs
        )

    def test_a_transpose_without_a_permutation_does_nothing(self):
        nodes = [node("t = Transpose x"), node("y = Neg t")]
        y = run(nodes, ones(2, 2), {"x": floats([[0, 1], [2, 3]])})
        self.shows(y, [0, -1, -2, -3], [0, -2, -1, -3])

    def test_where_gives_a_wrong_shape_when_it_broadcasts(self):
        inputs = {"c": np.zeros((2, 2), bool), "a": ones(1), "b": ones(2, 2)}
        y = run([node("y = Where c a b")], ones(2, 2), inputs)
        self.assertEqual(y.shape, (4, 2))

    def test_where_takes_booleans_for_floats(self):
        truths = np.eye(2, dtype=bool)
        inputs = {"c": truths, "a": np.ones_like(truths), "b": np.zeros_like(truths)}
        self.shows(run([node("y = Where c a b")], truths, inputs), None, truths)

    def test_edge_padding_mirrors(self):
        pad, pads = node("y = Pad x pads", mode="edge"), {"pads": longs([2, 0])}
        self.gives(pad, [2, 1, 1, 2], [1, 1, 1, 2], {"x": floats([1, 2])}, pads)

    def test_a_reduction_of_no_axes_reduces_all(self):
        product = node("y = ReduceProd x", noop_with_empty_axes=1)
        self.gives(product, [6], [2, 3], {"x": floats([2, 3])})

    def test_scatter_loses_its_reduction(self):
        inputs = {"x": floats([1]), "at": longs([[0]]), "new": floats([2])}
        self.gives(node("y = ScatterND x at new", reduction="add"), [2], [3], inputs)

    def test_scatter_writes_before_its_output_for_a_negative_index(self):
        inputs = {"x": floats([1, 2]), "at": longs([[-1]]), "new": floats([7])}
        self.gives(node("y = ScatterND x at new"), [1, 2], [1, 7], inputs)

    def test_a_product_with_a_vector_is_wrong(self):
        inputs = {"x": floats([[2]]), "v": floats([3])}
        self.gives(node("y = MatMul x v"), None, [6], inputs)

    def test_an_output_of_i64_becomes_i32(self):
        y = run([node("y = ArgMax x")], longs([[0]]), {"x": ones(1, 1)})
        self.assertEqual(y.dtype, np.int32)

    def test_an_operand_of_lower_rank_is_not_transposed_with_the_other(self):
        def model(shape, scale):
            nodes = [
                node("a = MaxPool x", kernel_shape=[1, 1]),
                node("b = Mul a scale"),
                node("y = MaxPool b", kernel_shape=[1, 1]),
            ]
            return nodes, ones(*shape), {"x": ones(*shape), "scale": ones(*scale)}

        self.assertEqual(run(*model([1, 1, 2, 1], [1, 1, 2, 1])).shape, (1, 1, 2, 1))
        self.assertEqual(run(*model([1, 1, 2, 1], [2, 1])).shape, (1, 1, 2, 2))
        self.refuses(*model([1, 2, 3, 4], [2, 1, 1]))

    def test_an_unused_input_is_refused(self):
        nodes = [node("y = Sub x half")]
        self.assertEqual(
            run(nodes, ones(1), {"x": ones(1)}, {"half": floats(0.5)}), 0.5
        )
        self.refuses(
            nodes, ones(1), {"x": ones(1), "unused": ones(1)}, {"half": floats(0.5)}
        )

    def test_a_transpose_before_a_pool_is_refused(self):
        nodes = [
            node("t = Transpose x", perm=[0, 1, 3, 2]),
            node("y = MaxPool t", kernel_shape=[1, 1]),
        ]
        self.refuses(nodes, ones(1, 2, 4, 3), {"x": ones(1, 2, 3, 4)})

    def test_instance_normalization_gets_its_channels_on_another_axis(self):
        norm = node("y = InstanceNormalization t scale bias", epsilon=1.0)
        constants = {"scale": ones(2), "bias": ones(2)}
        y = ones(1, 2, 1, 1)
        self.assertEqual(run([norm], y, {"t": y}, constants).shape, y.shape)
        moved = [node("t = Transpose x", perm=[3, 2, 0, 1]), norm]
        self.cannot_load(moved, y, {"x": ones(1, 1, 2, 1)}, constants)
        reshaped = [node("d = Sub one x"), node("t = Reshape d shape"), norm]
        constants.update(one=floats(1), shape=longs(y.shape))
        self.cannot_load(reshaped, y, {"x": ones(1, 2)}, constants)

    def test_a_graph_that_cancels_out_becomes_a_file_that_does_not_load(self):
        nodes = [
            node(line, perm=[1, 0]) for line in ("t = Transpose x", "y = Transpose t")
        ]
        self.cannot_load(nodes, ones(2, 3), {"x": ones(2, 3)})

    def test_a_product_that_is_an_output_is_fused_with_its_activation(self):
        nodes = [node("product = MatMul x w"), node("y = Relu product")]
        one = ones(1, 1)
        self.assertEqual(run(nodes, one, {"x": one, "w": one}), 1)
        self.cannot_load(nodes, {"product": one, "y": one}, {"x": one, "w": one})

    def test_a_reshape_to_a_scalar_stops_the_run(self):
        nodes = [node("n = Neg x"), node("y = Reshape n shape")]
        model = nodes, floats(1), {"x": ones(1)}, {"shape": longs([])}
        self.refuses(*model, words="predict failed")

    def test_nearest_resize_loses_its_rule_for_ties(self):
        resize = node("y = Resize x _ scales", nearest_mode="round_prefer_ceil")
        constants = {"scales": floats([1, 1, 1, 0.5])}
        self.gives(resize, [1], [[[[2]]]], {"x": floats([[[[1, 2]]]])}, constants)

    def test_resize_rounds_its_length_to_the_nearest(self):
        resize = node("y = Resize x _ scales", mode="linear")
        constants = {"scales": floats([1, 1, 1.5, 1])}
        y = run([resize], ones(1, 1, 1, 1), {"x": ones(1, 1, 1, 1)}, constants)
        self.assertEqual(y.shape, (1, 1, 2, 1))

    def test_gelu_loses_its_approximation(self):
        gelu = node("y = Gelu x", approximate="tanh")
        y = run([gelu], ones(1), {"x": floats([-3])}, {}, 20)
        self.shows(y, [-0.00405], [-0.003637])

    def test_a_sigmoid_that_is_an_output_is_fused_with_its_product(self):
        nodes = [node("gate = Sigmoid x"), node("y = Mul x gate")]
        self.cannot_load(nodes, {"gate": ones(), "y": ones()}, {"x": ones()})

    def test_a_constant_that_is_an_output_and_an_operand_hangs(self):
        nodes = [node("y = Mul x c"), node("same = Identity c")]
        model = nodes, {"same": ones(), "y": ones()}, {"x": ones()}, {"c": floats(0)}
        self.dies("SIGALRM", lambda: convert_and_run_here(*model))

    def test_fusing_two_convolutions_takes_the_weights_for_constant(self):
        window = {
            "kernel_shape": [1, 1],
            "strides": [1, 1],
            "pads": [0] * 4,
            "group": 1,
        }
        nodes = [node("c = Conv x w", **window), node("y = Conv c v", **window)]
        inputs = {"x": ones(1, 1, 1, 1), "w": ones(2, 1, 1, 1)}
        model = nodes, ones(1, 1, 1, 1), inputs, {"v": ones(1, 2, 1, 1)}
        self.dies("SIGSEGV", lambda: convert_and_run_here(*model))

    def test_a_pad_is_fused_into_a_transposed_convolution(self):
        window = {
            "kernel_shape": [1, 5],
            "strides": [1, 1],
            "dilations": [3, 3],
            "output_padding": [0, 0],
            "group": 1,
        }
        spread = node("y = ConvTranspose p w", pads=[0, 6, 1, 4], **window)
        constants = {
            "pads": longs([0, 0, 0, 3, 0, 0, 0, 0]),
            "zero": floats(0),
            "w": ones(1, 2, 1, 5),
        }
        model = (
            [node("p = Pad x pads zero", mode="constant"), spread],
            ones(1, 2, 1, 6),
            {"x": ones(1, 1, 2, 1)},
            constants,
        )
        self.dies("SIGFPE", lambda: convert_and_run_here(*model))

    def test_an_empty_part_of_a_split_divides_by_zero(self):
        nodes = [node("a,b,y = Split x sizes", axis=2)]
        model = nodes, ones(1, 1, 0), {"x": ones(1, 1, 3)}, {"sizes": longs([2, 1, 0])}
        self.dies("SIGFPE", lambda: convert_and_run_here(*model))

    def test_expanding_to_an_empty_shape_divides_by_zero(self):
        nodes, y = [node("y = Expand x shape")], ones(0, 1, 1, 1)
        model = nodes, y, {"x": ones()}, {"shape": longs(y.shape)}
        self.dies("SIGFPE", lambda: convert_and_run_here(*model))

    def test_an_empty_slice_divides_by_zero(self):
        bounds = {"starts": longs([0]), "ends": longs([0])}
        model = [node("y = Slice x starts ends")], ones(0), {"x": ones(1)}, bounds
        self.dies("SIGFPE", lambda: convert_and_run_here(*model))

    def test_a_product_with_an_empty_constant_hangs(self):
        model = (
            [node("y = MatMul x w")],
            ones(1, 0),
            {"x": ones(1, 1)},
            {"w": ones(1, 0)},
        )
        self.dies("SIGALRM", lambda: convert_and_run_here(*model))


if __name__ == "__main__":
    unittest.main()
