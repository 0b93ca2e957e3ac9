"""Faults from docs/faults/onert.md, on onert's C interface as the adapter binds it."""

import os
import unittest
from functools import partial

import numpy as np
import onert_adapter
from fault_test import FaultTest, fatal_signal
from flat_model import Tensor, constant, depthwise, floats, given, ints, node, serialize
from lockstep_adapter import Request


def run_all(outputs):
    request = Request(*serialize(outputs, b"CIR0"), [])
    return onert_adapter.load(request)(request.inputs)


def run(output):
    return run_all([output])[0]


class IgnoredFields(FaultTest):
    def test_fully_connected_ignores_keep_num_dims(self):
        operands = [floats([[[1], [2]]]), floats([[1]]), None]
        y = node(
            "FULLY_CONNECTED",
            operands,
            (1, 2, 1),
            FullyConnected={"keep_num_dims": True},
        )
        self.shows(run(y).shape, (2, 1), y.shape)

    def test_gather_ignores_batch_dims(self):
        operands = [floats([[1, 2], [3, 4]]), ints([[0], [1]])]
        y = node("GATHER", operands, (2, 1), Gather={"axis": 1, "batch_dims": 1})
        self.shows(run(y), [1, 2, 3, 4], [1, 4])

    def test_strided_slice_ignores_offset(self):
        operands = [floats([1, 2, 3, 4]), ints([1]), ints([2]), ints([1])]
        y = node("STRIDED_SLICE", operands, (2,), StridedSlice={"offset": True})
        self.shows(run(y), [2], [2, 3])

    def test_dequantize_uses_only_the_first_scale(self):
        y = node("DEQUANTIZE", [given(np.int8([1, 1]), [1, 2])], (2,), np.float32)
        self.shows(run(y), [1, 1], [1, 2])

    def test_hybrid_fully_connected_uses_only_the_first_scale(self):
        operands = [floats([[1]]), constant(np.int8([[1], [1]]), [1, 2]), None]
        y = node("FULLY_CONNECTED", operands, (1, 2), FullyConnected={})
        self.shows(run(y), [1, 1], [1, 2])


class Integers(FaultTest):
    def test_argmax_reads_i8_as_u8(self):
        operands = [given(np.int8([-1, 0]), 1), ints(0)]
        y = node("ARG_MAX", operands, (), np.int32, ArgMax={"output_type": "INT32"})
        self.shows(run(y), 0, 1)

    def test_quantize_clamps_i8_as_u8(self):
        y = node("QUANTIZE", [floats([-8, 200])], (2,), np.int8, scale=1)
        self.shows(run(y), [0, -56], [-8, 127])

    def test_quantize_wraps_beyond_32_bits(self):
        self.shows(
            run(node("QUANTIZE", [floats([3e9])], (1,), np.uint8, scale=1)), 0, 255
        )

    def test_quantised_sum_wraps(self):
        operands = [given(np.uint8([0]), 1, zero_point=8), ints([0])]
        self.shows(run(node("SUM", operands, (), scale=1, Reducer={})), 248, 0)

    def test_sum_with_a_far_finer_operand_shifts_by_too_many_bits(self):
        operands = [given(np.int8([100]), 2**-32), given(np.int8([0]), 1)]
        y = node("ADD", operands, (1,), scale=1, Add={})
        self.shows(run(y), [100], [0])

    def test_rescaling_by_a_large_factor_overflows(self):
        x = given(np.int8([127]), 1)
        self.shows(run(node("MUL", [x, x], (1,), scale=2**-18, Mul={})), -128, 127)
        operands = [given(np.uint8([[255]]), 1), given(np.uint8([[255]]), 1), None]
        y = node("FULLY_CONNECTED", operands, (1, 1), scale=2**-16, FullyConnected={})
        self.shows(run(y), 0, 255)

    def test_lowest_integer_modulo_minus_one_traps(self):
        y = node(
            "FLOOR_MOD", [given(np.int64([-(2**63)])), given(np.int64([-1]))], (1,)
        )
        self.dies("SIGFPE", lambda: run(y))

    def test_cast_changes_the_type_of_its_u8_operand(self):
        moved = node("TRANSPOSE", [given(np.uint8([1])), ints([0])], (1,))
        self.assertEqual(run(moved), 1)
        with self.assertRaisesRegex(RuntimeError, "load_model"):
            run(node("CAST", [moved], (1,), np.int32, Cast={}))


class Shapes(FaultTest):
    def test_hybrid_convolutions_overrun_their_memory_on_a_batch(self):
        def convolution(operator, images, **options):
            x = given(np.ones((images, 64, 64, 1), np.float32))
            operands = [x, constant(np.int8([[[[1]]]]), 1), constant(np.float32([0]))]
            return node(operator, operands, x.shape, **options)

        strides = {"stride_w": 1, "stride_h": 1}
        for operator, options in (
            ("CONV_2D", {"Conv2D": strides}),
            (
                "DEPTHWISE_CONV_2D",
                {"DepthwiseConv2D": strides | {"depth_multiplier": 1}},
            ),
        ):
            one, two = (convolution(operator, n, **options) for n in (1, 2))
            self.assertIsNone(fatal_signal(partial(run, one)))
            self.assertIn(fatal_signal(partial(run, two)), ("SIGABRT", "SIGSEGV"))

    def test_kernels_for_four_axes_are_given_five(self):
        x = given(np.float32([1, 2, 3, 4]).reshape(1, 1, 1, 2, 2))
        column = node(
            "SLICE", [x, ints([0] * 5), ints([1, 1, 1, 2, 1])], (1, 1, 1, 2, 1)
        )
        self.shows(run(column), [1, 2], [1, 3])
        x = given(np.float32([1, 2]).reshape(2, 1, 1, 1, 1))
        self.assertNotEqual(run(node("MAXIMUM", [x, x], x.shape)).flat[1], 2)

    def test_transpose_is_wrong_beyond_six_axes(self):
        def transposed(rank):
            ones = (1,) * (rank - 2)
            x = node("RESHAPE", [floats(range(6)), ints([*ones, 2, 3])], (*ones, 2, 3))
            y = node(
                "TRANSPOSE", [x, ints([rank - 1, *range(rank - 1)])], (3, *ones, 2)
            )
            return run(node("RESHAPE", [y, ints([6])], (6,)))

        self.shows([transposed(7), transposed(8)], None, [transposed(6)] * 2)

    def test_a_product_takes_no_constant_on_its_left(self):
        def tripled(left):
            return run(
                node("BATCH_MATMUL", [left, floats([[3]])], (1, 1), BatchMatMul={})
            )

        self.assertEqual(tripled(floats([[2]])), 6)
        self.assertRaisesRegex(
            RuntimeError, "load_model", tripled, constant(np.float32([[2]]))
        )

    def test_fully_connected_reads_a_bias_that_is_left_out(self):
        def product(*bias):
            operands = [floats([[2]]), floats([[3]]), *bias]
            return run(node("FULLY_CONNECTED", operands, (1, 1), FullyConnected={}))

        self.assertEqual(product(None), 6)
        self.assertRaisesRegex(RuntimeError, "nnfw_prepare", product)

    def test_moves_between_space_and_batch_read_a_fourth_axis(self):
        def moved(operator, spatial):
            x = floats(np.ones((1,) * (spatial + 2)))
            operands = [x, ints([1] * spatial), ints([[0, 0]] * spatial)]
            return run(node(operator, operands, x.shape))

        for operator in ("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"):
            self.assertEqual(moved(operator, 2), 1)
            self.assertRaisesRegex(RuntimeError, "nnfw_prepare", moved, operator, 1)

    def test_tile_of_a_scalar_writes_nothing(self):
        self.shows(run(node("TILE", [floats(7), ints([])], ())), 0, 7)

    def test_pad_of_a_scalar_crashes(self):
        operands = [floats(1), constant(np.zeros((0, 2), np.int32)), floats(0)]
        self.dies("SIGSEGV", lambda: run(node("PADV2", operands, ())))

    def test_depthwise_convolution_of_many_channels_never_ends(self):
        self.assertEqual(run(depthwise(4832)).sum(), 4832)
        self.dies("SIGALRM", lambda: run(depthwise(4833)))

    def test_split_with_an_empty_piece_writes_nothing(self):
        operands = [floats([1, 2]), ints([2, 0]), ints(0)]
        whole = node("SPLIT_V", operands, (2,), SplitV={"num_splits": 2})
        whole.later_results = [Tensor(whole.dtype, (0,))]
        self.shows(run(whole), [0, 0], [1, 2])

    def test_reduction_over_axes_that_are_no_constant_crashes(self):
        y = node("SUM", [floats([[1, 2]]), given(np.int32([1]))], (1,), Reducer={})
        self.dies("SIGSEGV", lambda: run(y))

    def test_operators_with_no_shape_inference_crash_on_an_open_shape(self):
        x = node("RESHAPE", [floats([[1, 2]]), given(np.int32([2]))], (2,))
        total = node("ADD", [x, x], (2,), Add={})
        self.assertEqual(run(node("NEG", [total], (2,))).tolist(), [-2, -4])
        self.dies(
            "SIGSEGV", lambda: run(node("NEG", [node("ADD_N", [x, x], (2,))], (2,)))
        )
        self.dies(
            "SIGSEGV", lambda: run(node("NEG", [node("LOG_SOFTMAX", [x], (2,))], (2,)))
        )

    def test_two_constant_outputs_come_out_as_one(self):
        constants = [constant(np.float32([value])) for value in (3, 5)]
        outputs = constants + [node("NEG", [each], (1,)) for each in constants]
        first, second, *_ = run_all(outputs)
        self.shows([first[0], second[0]], [5, 5], [3, 5])


class Resources(FaultTest):
    def test_a_file_that_does_not_load_stays_open(self):
        before = len(os.listdir("/proc/self/fd"))
        self.assertRaises(RuntimeError, run, node("CEIL", [floats([1])], (1,)))
        self.shows(len(os.listdir("/proc/self/fd")), before + 1, before)


if __name__ == "__main__":
    unittest.main()
