"""Faults from docs/faults/litert.md, on LiteRT's own Python interface."""

import unittest
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from fault_test import FaultTest
from flat_model import constant, depthwise, floats, given, ints, node, serialize

XNNPACK = OpResolverType.AUTO
BUILTIN = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
REFERENCE = OpResolverType.BUILTIN_REF


def run(kernels, *outputs):
    """Gives the last of the outputs."""
    model, inputs = serialize(outputs, b"TFL3")
    interpreter = Interpreter(
        model_content=model, experimental_op_resolver_type=kernels
    )
    interpreter.allocate_tensors()
    for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[-1]["index"])


def unary(operator, x):
    return run(XNNPACK, node(operator, [floats([x])], (1,)))


def response_norm(channels):
    """x / (1 + the sum of the squares of x and its two neighbours)"""
    options = {"radius": 1, "bias": 1, "alpha": 1, "beta": 1}
    x = floats([[[channels]]])
    return node(
        "LOCAL_RESPONSE_NORMALIZATION", [x], x.shape, LocalResponseNormalization=options
    )


class Xnnpack(FaultTest):
    def test_sqrt_is_too_large_by_half_near_the_top_of_the_range(self):
        self.shows(unary("SQRT", 3e38), 2.5979e19, np.sqrt(3e38))

    def test_rsqrt_of_zero_is_nan(self):
        self.shows(unary("RSQRT", 0), np.nan, np.inf)

    def test_hybrid_batch_matmul_needs_constant_weights(self):
        def product(weights):
            return node(
                "BATCH_MATMUL", [floats([[1]]), weights], (1, 1), BatchMatMul={}
            )

        self.assertEqual(run(XNNPACK, product(constant(np.int8([[1]]), 1))), 1)
        self.shows(run(XNNPACK, product(given(np.int8([[1]]), 1))), 0, 1)

    def test_log_is_wrong_near_the_top_of_the_range(self):
        self.shows(unary("LOG", 3e38), None, np.log(3e38))

    def test_sigmoid_of_a_large_number_is_nan(self):
        if "avx512f" not in Path("/proc/cpuinfo").read_text():
            self.skipTest("the fault is in the AVX-512 kernel")
        self.shows(unary("LOGISTIC", 1e30), np.nan, 1)

    def test_convolution_takes_nan_from_outside_its_window(self):
        x = given(np.float32([1, 2, 3, 4, 5, np.nan]).reshape(1, 1, 6, 1))
        operands = [
            x,
            constant(np.ones((1, 1, 5, 1), np.float32)),
            constant(np.float32([0])),
        ]
        options = {"padding": "VALID", "stride_w": 1, "stride_h": 1}
        y = node("CONV_2D", operands, (1, 1, 2, 1), Conv2D=options)
        self.shows(run(XNNPACK, y), [np.nan, np.nan], [15, np.nan])

    def test_quantised_reduction_of_a_long_row_misuses_the_zero_point(self):
        operands = [given(np.full(10_000, -118, np.int8), 1, -128), ints([0])]
        for operator, scale in ("MEAN", 0.1), ("SUM", 1000):
            y = node(operator, operands, (), None, scale, -128, Reducer={})
            self.assertEqual(run(BUILTIN, y), -28)
            self.shows(run(XNNPACK, y), 127, -28)

    def test_depth_to_space_of_an_empty_batch_has_a_stray_shape(self):
        x = given(np.zeros((0, 1, 1, 4), np.float32))
        y = node("DEPTH_TO_SPACE", [x], (0, 2, 2, 1), DepthToSpace={"block_size": 2})
        self.assertEqual(run(BUILTIN, y).shape, y.shape)
        # The stray sizes may be too large for a tensor.
        with self.assertRaisesRegex(
            (RuntimeError, AssertionError), "resize output|differ"
        ):
            self.assertEqual(run(XNNPACK, y).shape, y.shape)

    def test_slice_that_ends_at_zero_takes_everything(self):
        operands = [floats([7, 8]), ints([0]), ints([0]), ints([1])]
        self.shows(
            run(XNNPACK, node("STRIDED_SLICE", operands, (0,), StridedSlice={})),
            [7, 8],
            [],
        )

    def test_sum_with_a_computed_scalar_loses_its_axis(self):
        y = given(np.int8(1), 1)
        for term in np.int8(2), np.int8([3]):
            y = node("ADD", [y, constant(term, 1)], term.shape, scale=1, Add={})
        self.assertEqual(run(BUILTIN, y).shape, (1,))
        self.assertEqual(run(XNNPACK, y).shape, ())

    def test_product_with_zero_loses_its_shape(self):
        operands = [constant(np.float32(0)), floats([1, 2])]
        for zeros in (
            node("MUL", operands, (2,), Mul={}),
            node("DIV", operands, (2,), Div={}),
        ):
            y = node("MAXIMUM", [floats([-5]), zeros], (2,))
            self.shows(run(XNNPACK, y), [0], [0, 0])

    def test_dequantized_constant_is_no_output(self):
        y = node("DEQUANTIZE", [constant(np.int8([4]), 0.5)], (1,), np.float32)
        self.assertEqual(run(BUILTIN, y), 2)
        with self.assertRaisesRegex(RuntimeError, "failed to setup XNNPACK runtime"):
            run(XNNPACK, y)

    def test_seven_axes_are_claimed_and_then_refused(self):
        x = given(np.ones((1,) * 7, np.float32))
        y = node("SOFTMAX", [x], x.shape, Softmax={"beta": 1})
        self.assertEqual(run(BUILTIN, y), 1)
        with self.assertRaisesRegex(RuntimeError, "failed to delegate SOFTMAX"):
            run(XNNPACK, y)

    def test_empty_product_is_claimed_and_then_refused(self):
        y = node("BATCH_MATMUL", [floats([[1]]), floats([[]])], (1, 0), BatchMatMul={})
        self.assertEqual(run(BUILTIN, y).shape, (1, 0))
        with self.assertRaisesRegex(RuntimeError, "failed to reshape runtime"):
            run(XNNPACK, y)


class OwnKernels(FaultTest):
    def test_bound_of_a_clamp_overflows_at_a_tiny_scale(self):
        for operator in "RELU6", "RELU_N1_TO_1":
            y = node(operator, [given(np.int8([5]), 1e-10)], (1,), scale=1e-10)
            self.shows(run(REFERENCE, y), 0, 5)

    def test_live_tensor_is_overwritten_through_two_reshapes(self):
        negated = node("NEG", [floats([1, 2])], (2,))
        column = node("RESHAPE", [negated, ints([2, 1])], (2, 1))
        row = node("RESHAPE", [column, ints([1, 2])], (1, 2))
        product = node("MUL", [row, floats([[10, 10]])], (1, 2), Mul={})
        outputs = node("NEG", [product], (1, 2)), node("NEG", [column], (2, 1))
        self.shows(run(BUILTIN, *outputs), [10, 20], [1, 2])

    def test_reference_response_norm_leaves_out_its_last_neighbour(self):
        self.shows(
            run(REFERENCE, response_norm([1, 2])), [1 / 2, 2 / 6], [1 / 6, 2 / 6]
        )

    def test_hybrid_batch_matmul_mixes_up_its_batch_axes(self):
        x = given(np.float32([1, 2, 3, 4]).reshape(2, 2, 1, 1))
        y = node(
            "BATCH_MATMUL", [x, constant(np.int8([[1]]), 1)], x.shape, BatchMatMul={}
        )
        self.shows(run(BUILTIN, y), [1, 2, 2, 3], [1, 2, 3, 4])

    def test_quantize_wraps_beyond_32_bits(self):
        y = node("QUANTIZE", [floats([3e9])], (1,), np.int8, scale=1)
        self.shows(run(REFERENCE, y), -128, 127)

    def test_rescaling_by_a_large_factor_overflows(self):
        x = given(np.int8([127]), 1)
        self.shows(
            run(REFERENCE, node("MUL", [x, x], (1,), scale=2**-18, Mul={})), -128, 127
        )
        x = given(np.int16([[100]]), 1)
        y = node("BATCH_MATMUL", [x, x], (1, 1), scale=2**-15, BatchMatMul={})
        self.shows(run(BUILTIN, y), 0, 32767)

    def test_optimised_sum_with_one_number_wraps_at_16_bits(self):
        operands = [given(np.int8([0] * 8), 381, 127), given(np.int8(0), 1, 127)]
        y = node("ADD", operands, (8,), None, 1, 127, Add={})
        self.assertEqual(run(REFERENCE, y).tolist(), [-128] * 8)
        self.shows(run(BUILTIN, y), [127] * 8, [-128] * 8)

    def test_quantised_hard_swish_fails_at_a_large_scale(self):
        y = node("HARD_SWISH", [given(np.int8([100]), 1e8)], (1,), scale=1e8)
        self.shows(run(REFERENCE, y), 89, 100)

    def test_softmax_of_empty_rows_crashes(self):
        y = node("SOFTMAX", [floats([[]])], (1, 0), Softmax={"beta": 1})
        self.assertEqual(run(REFERENCE, y).shape, (1, 0))
        self.dies("SIGSEGV", lambda: run(BUILTIN, y))

    def test_log_softmax_of_empty_rows_crashes(self):
        y = node("LOG_SOFTMAX", [floats([])], (0,))
        self.assertEqual(run(REFERENCE, y).shape, (0,))
        self.dies("SIGSEGV", lambda: run(BUILTIN, y))

    def test_broadcast_of_an_empty_constant_crashes(self):
        y = node("ADD", [constant(np.float32([])), floats([[], []])], (2, 0), Add={})
        self.assertEqual(run(REFERENCE, y).shape, (2, 0))
        self.dies("SIGSEGV", lambda: run(BUILTIN, y))

    def test_dequantize_of_empty_channels_crashes(self):
        y = node("DEQUANTIZE", [given(np.int8([[], []]), [1, 2])], (2, 0), np.float32)
        self.dies("SIGSEGV", lambda: run(REFERENCE, y))

    def test_reversal_of_an_empty_tensor_crashes(self):
        y = node("REVERSE_V2", [floats([[]]), ints([0])], (1, 0))
        self.dies("SIGSEGV", lambda: run(BUILTIN, y))

    def test_quantised_sum_of_nothing_is_not_written(self):
        def total(zero_point):
            operands = [given(np.int8([]), 1), ints([0])]
            return run(
                REFERENCE, node("SUM", operands, (), None, 1, zero_point, Reducer={})
            )

        self.shows([total(-74), total(33)], None, [-74, 33])

    def test_depthwise_convolution_of_many_channels_never_ends(self):
        self.assertEqual(run(BUILTIN, depthwise(4832)).sum(), 4832)
        self.dies("SIGALRM", lambda: run(BUILTIN, depthwise(4833)))

    def test_lowest_integer_modulo_minus_one_traps(self):
        y = node(
            "FLOOR_MOD", [given(np.int64([-(2**63)])), given(np.int64([-1]))], (1,)
        )
        self.dies("SIGFPE", lambda: run(REFERENCE, y))

    def test_nearest_resize_of_bytes_to_nothing_traps(self):
        operands = [given(np.uint8([[[[1]]]])), ints([1, 0])]
        y = node("RESIZE_NEAREST_NEIGHBOR", operands, (1, 1, 0, 1))
        self.assertEqual(run(REFERENCE, y).shape, y.shape)
        self.dies("SIGFPE", lambda: run(BUILTIN, y))


if __name__ == "__main__":
    unittest.main()
