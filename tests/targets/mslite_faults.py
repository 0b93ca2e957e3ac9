"""Faults from docs/faults/mslite.md, on MindSpore Lite's own Python interface.

Run this under harness/shipped/mslite_checked.sh, with MALLOC_PERTURB_ set so that memory which
nothing has written is not 0 by chance.
"""

import os
import unittest
from functools import partial

import numpy as np
from fault_test import FaultTest, agree
from mslite_model import NHWC, Unaligned, apart, constant, given, node, run, run_here

# fmt: off
TAGS = {
    "Activation": 2, "AddFusion": 5, "ArgMaxFusion": 11, "AvgPoolFusion": 17,
    "Cast": 28, "Conv2DFusion": 35, "Conv2dTransposeFusion": 36, "Cos": 37,
    "CumSum": 192, "DivFusion": 47, "ExpFusion": 55, "FloorDiv": 64, "FloorMod": 65,
    "GatherD": 210, "LRN": 85, "LayerNormFusion": 75, "Log": 79, "MatMulFusion": 89,
    "MulFusion": 99, "Neg": 101, "PadFusion": 107, "PowFusion": 110,
    "PReLUFusion": 112, "Reciprocal": 116, "ScaleFusion": 127, "Sqrt": 146,
    "QuantDTypeCast": 113, "ReduceFusion": 118, "Reshape": 119, "Resize": 120,
    "Round": 125, "ScatterNdUpdate": 171, "Split": 145, "StridedSlice": 151,
    "SubFusion": 152, "TopKFusion": 161, "Transpose": 162, "Unstack": 166,
    "Softmax": 138,
}
# fmt: on
RELU, SIGMOID, LEAKY_RELU, SOFTPLUS, TANH, HARD_SWISH = 1, 2, 5, 9, 10, 12
MEAN, MAX, SUM, SUM_SQUARE, ABSOLUTE_SUM = 0, 1, 4, 5, 6
YES, long, real = np.bool_(True), np.int64, np.float32


def op(name, inputs, *fields, **result):
    return node(TAGS[name], inputs, fields, **result)


def int8(values, scale=1, zero=0, dims=None):
    return given(values, "b", (scale, zero), dims)


def activation(kind, x, *fields, **result):
    return op("Activation", [x], np.int8(kind), *fields, **result)


def reduce(mode, x, axis, **result):
    return op("ReduceFusion", [x, constant([axis])], YES, np.int8(mode), **result)


def reshape(x, shape):
    return op("Reshape", [x, constant(shape)])


def strided_slice(x, begin, end, strides, *masks):
    return op(
        "StridedSlice", [x, *map(constant, (begin, end, strides))], *map(long, masks)
    )


def conv_of_ones(width, taps, left, right, channels=1):
    """Over one row, with a group for each channel."""
    x, weights = (
        given(np.ones((1, 1, width, channels))),
        np.ones((channels, 1, taps, 1)),
    )
    window = (
        long([1, taps]),
        long([1, 1]),
        long([1, 1]),
        None,
        long([0, 0, left, right]),
    )
    return op(
        "Conv2DFusion",
        [x, constant(weights, "f")],
        NHWC,
        *window,
        None,
        *[long(channels)] * 3,
    )


def deconv(x, weights, top=0, bottom=0, groups=1, shape=None, strides=(1, 1)):
    """Over one column. `shape` is that of computed weights."""
    channels, taps, _, filters = shape or weights.value.shape
    window = long([taps, 1]), long(strides), long([1, 1]), None, None
    sizes = long(groups), long(channels), long(groups * filters)
    fields = NHWC, *window, long([top, bottom, 0, 0]), None, *sizes, None, long([0, 0])
    return op("Conv2dTransposeFusion", [x, weights], *fields)


def int8_deconv(batch, filters, taps=1, top=0, bottom=0):
    """Of one pixel of 2, with weights of 3."""
    weights = constant(np.full((1, taps, 1, filters), 3), "b", (1, 0))
    return deconv(int8(np.full((batch, 1, 1, 1), 2)), weights, top, bottom)


def run_twice(output):
    return run_here(output), run_here(output)


class Fault(FaultTest):
    def gives(self, outputs, wrong, right):
        self.shows(run(*np.ravel(outputs)), wrong, right)

    def crashes(self, name, *outputs):
        self.dies(name, lambda: run_here(*outputs))

    def refuses(self, *outputs):
        self.assertRaisesRegex(RuntimeError, "failed!", run, *outputs)


class Floats(Fault):
    def test_exp_clamps_its_operand_to_88(self):
        self.gives(activation(SOFTPLUS, given([100])), [88], [100])
        self.gives(op("ExpFusion", [given([88.5])]), [np.exp(88)], [np.exp(88.5)])

    def test_a_long_product_with_a_vector_starts_again_at_the_first_row(self):
        def last_row(rows):
            matrix = np.zeros((rows, 4))
            matrix[-1] = 1
            return op("MatMulFusion", [given(np.ones((1, rows))), given(matrix)])

        self.assertEqual(run(last_row(1500)).tolist(), [[1] * 4])
        self.gives(last_row(1501), [0] * 4, [1] * 4)

    def test_a_far_longer_vector_leaves_the_matrix(self):
        operands = [given(np.ones((1, 100_000))), given(np.ones((100_000, 4)))]
        self.crashes("SIGSEGV", op("MatMulFusion", operands))

    def test_vector_log_knows_no_zero_or_infinity(self):
        self.gives(
            op("Log", [given([0, np.inf] * 2)]),
            [-88.03, 88.72] * 2,
            [-np.inf, np.inf] * 2,
        )

    def test_vector_tanh_of_a_large_number_is_minus_one(self):
        self.gives(activation(TANH, given([1e7] * 4)), [-1] * 4, [1] * 4)

    def test_vector_cos_of_a_large_number_is_far_off(self):
        self.gives(
            op("Cos", [given([1e30] * 4)]),
            [-np.inf] * 4,
            [np.cos(float(np.float32(1e30)))] * 4,
        )

    def test_round_has_another_rule_after_the_last_vector(self):
        self.gives(op("Round", [given([2.5] * 5)]), [2, 2, 2, 2, 3], [2] * 5)

    def test_pow_takes_the_sign_of_every_exponent_from_the_first(self):
        self.gives(
            op("PowFusion", [given([2] * 4), given([1, -1] * 2)]), [2] * 4, [2, 0.5] * 2
        )

    def test_floor_mod_is_not_below_its_divisor(self):
        self.gives(op("FloorMod", [given([1e9]), given([7])]), [48], [10**9 % 7])
        self.gives(op("FloorMod", [given([1]), given([np.inf])]), [np.nan], [1])

    def test_reduce_max_starts_from_the_least_positive_number(self):
        self.gives(
            reduce(MAX, given([[-1, -2], [-3, -4]]), 0), [1.175e-38] * 2, [-1, -2]
        )

    def test_argmax_takes_minus_infinity_for_the_least_finite_number(self):
        x = given([[-np.inf, np.finfo("f").min]])
        self.gives(op("ArgMaxFusion", [x], long(1), long(1), dtype="i"), [0], [1])

    def test_lrn_skips_the_middle_of_few_channels(self):
        norm = op("LRN", [given([[[[0, 1, 0]]]])], long(1), real(1), real(1), real(1))
        self.gives(norm, None, [0, 0.5, 0])

    def test_pad_takes_a_small_value_for_zero(self):
        pad = op("PadFusion", [given([1]), constant([[0, 1]])], None, None, real(1e-6))
        self.gives(pad, [1, 0], [1, real(1e-6)])

    def test_an_infinity_or_nan_stops_the_run_only_after_the_last_vector(self):
        for name, x in ("Reciprocal", 0), ("Log", -1), ("Sqrt", -1):
            self.assertEqual(run(op(name, [given([x, 1, 1, 1, 1])])).size, 5)
            self.refuses(op(name, [given([1, 1, 1, 1, x])]))

    def test_cast_takes_nan_for_false(self):
        truth = op("Cast", [given([np.nan]), constant([30])], dtype="?")
        self.gives(truth, [False], [True])

    def test_softmax_stops_at_a_row_of_minus_infinity(self):
        self.refuses(op("Softmax", [given([[-np.inf]])], long([1])))

    def test_sub_and_div_ignore_their_activation(self):
        self.gives(op("DivFusion", [given([-1]), given([1])], np.int8(RELU)), [-1], [0])
        self.gives(op("SubFusion", [given([0]), given([1])], np.int8(RELU)), [-1], [0])

    def test_depthwise_deconv_reads_past_an_input_that_is_smaller_than_its_padding(
        self,
    ):
        x, weights = given(np.ones((1, 1, 1, 2))), constant(np.ones((2, 7, 1, 1)), "f")
        self.gives(deconv(x, weights, 3, 3, groups=2), None, [1, 1])

    def test_conv_reads_past_its_input_where_a_window_is_all_padding(self):
        self.gives(conv_of_ones(2, 1, 0, 1), None, [1, 1, 0])
        self.gives(conv_of_ones(1, 1, 0, 2, channels=3), None, [1] * 3 + [0] * 6)

    def test_conv_writes_past_its_output_where_the_padding_is_wider_than_that(self):
        self.crashes("SIGABRT", conv_of_ones(1, 5, 2, 2))
        self.crashes("SIGSEGV", conv_of_ones(1, 7, 3, 3, channels=5))


class Integers(Fault):
    def test_floor_div_truncates(self):
        self.gives(op("FloorDiv", [given([-7], "i"), given([2], "i")]), [-3], [-4])

    def test_the_least_number_by_minus_one_traps(self):
        for name in "FloorMod", "FloorDiv":
            self.crashes("SIGFPE", op(name, [given([-(2**31)], "i"), given([-1], "i")]))

    def test_vector_division_goes_through_f32(self):
        quotient = op("DivFusion", [given([2**24 + 1] * 4, "i"), given(1, "i")])
        self.shows(run(quotient) - 2**24, [0] * 4, [1] * 4)

    def test_top_k_goes_through_f32(self):
        operands = [given([[2**24 + 1]], "i"), constant([1])]
        values, indices = op("TopKFusion", operands, YES, long(1), long(1), count=2)
        self.shows(run(indices, values) - 2**24, [0], [1])

    def test_exclusive_cumsum_leaves_the_columns_after_the_last_vector_unset(self):
        sums = op("CumSum", [given([[1, 2, 3, 4, 5]], "i"), constant([0])], YES)
        self.gives(sums, None, [0] * 5)

    def test_reverse_cumsum_misplaces_the_columns_after_the_last_vector(self):
        sums = op("CumSum", [given([[1, 2, 3, 4, 5]], "i"), constant([0])], None, YES)
        self.gives(sums, None, [1, 2, 3, 4, 5])

    def test_cast_needs_more_alignment_than_the_schema_gives(self):
        def outputs(storage):
            x = constant([1] * 16, "l", storage=storage)
            return [op("Neg", [given([0])]), op("Cast", [x, constant([34])], dtype="i")]

        self.assertEqual(run(*outputs(bytes)).tolist(), [1] * 16)
        self.crashes("SIGSEGV", *outputs(Unaligned))


class Graphs(Fault):
    def test_a_convolution_keeps_the_weights_of_its_first_run(self):
        x, weights = given([[[[1], [0]]]]), given([[[[2], [0]]]])
        window = long([1, 2]), long([1, 1]), long([1, 1]), None, long([0] * 4)
        conv = op("Conv2DFusion", [x, weights], NHWC, *window, None, *[long(1)] * 3)
        pixel, weight = given([[[[1]]]]), given([[[[2]]]])
        for output, later in (
            (conv, [x.value, 1.5 * weights.value]),
            (deconv(pixel, weight), [pixel.value, 1.5 * weight.value]),
        ):
            second_run = partial(run_here, later=later)
            self.shows(apart(second_run, output), [2], [3])

    def test_strided_slice_applies_masks_as_if_strides_were_positive(self):
        self.crashes("SIGFPE", strided_slice(given([1, 2]), [1], [-3], [-1], 0, 1))

    def test_strided_slice_copies_an_axis_that_keeps_its_length(self):
        x = given([[1, 2], [3, 4]])
        self.gives(strided_slice(x, [1, 1], [-3, 2], [-1, 1]), [2, 4], [4, 2])

    def test_a_square_transpose_between_reshapes_is_dropped(self):
        turned = op(
            "Transpose",
            [reshape(given(range(4)), [1, 1, 2, 2]), constant([0, 1, 3, 2])],
        )
        self.gives(reshape(turned, [4]), [0, 1, 2, 3], [0, 2, 1, 3])

    def test_an_output_is_removed_with_its_transpose(self):
        turned = op("Transpose", [op("Neg", [given([[1, 2]])]), constant([0, 1])])
        self.crashes("SIGSEGV", turned, reshape(turned, [2]))

    def test_weights_from_two_transposes_are_refused(self):
        def spread(matrix):
            order = constant([1, 2, 3, 0])
            weights = op("Transpose", [reshape(matrix, [1, 2, 2, 1]), order])
            return deconv(given(np.ones((1, 1, 1, 2))), weights, shape=(2, 2, 1, 1))

        matrix = given(np.ones((1, 2, 2)))
        self.assertEqual(run(spread(matrix)).ravel().tolist(), [2, 2])
        self.refuses(spread(op("Transpose", [matrix, constant([0, 2, 1])])))

    def test_a_sum_after_a_split_crashes(self):
        pieces = op("Split", [given([1, 2])], long(2), long([1, 1]), count=2)
        self.crashes("SIGSEGV", reduce(SUM, pieces[1], 0))

    def test_a_sum_of_squares_or_magnitudes_overwrites_its_operand(self):
        x = op("Neg", [given([3])])
        self.gives([reduce(SUM_SQUARE, x, 0), x], [9], [-3])
        self.gives([reduce(ABSOLUTE_SUM, x, 0), x], [3], [-3])

    def test_scatter_overwrites_its_operand(self):
        x = op("Neg", [given([3])])
        self.gives(
            [op("ScatterNdUpdate", [x, given([[0]], "i"), given([7])]), x], [7], [-3]
        )

    def test_gather_overwrites_negative_indices(self):
        indices = given([-1], "i")
        gathered = op("GatherD", [given([5, 6]), constant(0), indices])
        self.gives([gathered, op("Neg", [indices])], [-1], [1])

    def test_unstack_checks_its_axis_before_the_rank_is_known(self):
        def layers(dims):
            return op(
                "Unstack", [op("Neg", [given([[1, 2]], dims=dims)])], long(1), count=2
            )

        self.assertEqual(run(*layers([1, 2])), [-2])
        self.refuses(*layers([-1, 2]))

    def test_prelu_counts_its_channels_before_the_shapes_are_known(self):
        def prelu(dims):
            x = op("Neg", [given([[[[1, 1]]]], dims=dims)])
            return op("PReLUFusion", [x, constant([2, 3], "f")])

        self.assertEqual(run(prelu([1, 1, 1, 2])).ravel().tolist(), [-2, -3])
        self.refuses(prelu([-1, 1, 1, 2]))

    def test_groups_are_padded_before_the_shapes_are_known(self):
        def middle_taps(dims):
            x = given(np.ones((1, 1, 1, 2)), dims=dims)
            weights = constant(np.arange(12).reshape(4, 1, 3, 1), "f")
            same = np.int8(1)
            window = long([1, 3]), long([1, 1]), long([1, 1]), same, long([0] * 4)
            sizes = long(2), long(2), long(4)
            return op("Conv2DFusion", [x, weights], NHWC, *window, None, *sizes)

        right = run(middle_taps([1, 1, 1, 2]))
        self.assertEqual(right.ravel().tolist(), [1, 4, 7, 10])
        self.gives(middle_taps([-1, 1, 1, 2]), [0, 3, 6, 9], right)

    def test_scale_counts_its_channels_before_the_shapes_are_known(self):
        def doubled(x):
            return op("ScaleFusion", [x, constant([2], "f")], long(1))

        self.assertEqual(run(doubled(given([[3]]))), 6)
        self.refuses(doubled(op("PowFusion", [given([[3]]), given([[1]])])))

    def test_weights_that_the_loader_converts_cannot_be_packed(self):
        def product(weights):
            return op("MatMulFusion", [given([[1, 2]]), weights])

        self.assertEqual(run(product(constant([[3], [4]], "f"))), [[11]])
        self.refuses(product(constant([[3], [4]], "b", (1, 0))))
        from_halves = product(constant([[3], [4]], "e"))
        self.assertEqual(run(from_halves), [[11]])
        self.assertRaisesRegex(RuntimeError, "failed!", apart, run_twice, from_halves)


class Quantized(Fault):
    def test_quantize_overflows_before_it_saturates(self):
        fields = long(43), long(32)
        self.gives(
            op("QuantDTypeCast", [given([1e10])], *fields, dtype="b", steps=(1, 0)),
            [-128],
            [127],
        )

    def test_dequantize_uses_the_first_channels_scale(self):
        x = constant([1, 1], "b", ([1, 10], 0))
        reals = op("QuantDTypeCast", [x], long(32), long(43), dtype="f")
        self.gives([op("Neg", [given([0])]), reals], [1, 1], [1, 10])

    def test_relu_rounds_before_it_shifts(self):
        self.gives(activation(RELU, int8([1, 2, 3])), [2, 2, 4], [1, 2, 3])

    def test_sigmoids_table_lacks_its_last_entry(self):
        y = activation(SIGMOID, int8([126, 127], scale=0.1), steps=(1 / 256, -128))
        self.gives(y, [127, 0], [127, 127])

    def test_transpose_of_rank_7_writes_nothing(self):
        x, order = int8(np.ones([1] * 5 + [2, 2])), constant([0, 1, 2, 3, 4, 6, 5])
        self.gives(op("Transpose", [x, order]), None, [1] * 4)

    def test_hard_swish_cannot_scale_up_by_more_than_128(self):
        y = activation(HARD_SWISH, int8([1], scale=1.4e-5), steps=(1e-7, 0))
        self.gives(y, [1], [70])

    def test_leaky_relu_misuses_the_zero_point(self):
        y = activation(LEAKY_RELU, int8([-100, 10], zero=20), real(0.5), steps=(1, 0))
        self.gives(y, [-70, -10], [-60, -5])

    def test_add_of_one_number_swaps_the_scales(self):
        total = op("AddFusion", [int8([1], scale=2), int8([10] * 16)], steps=(1, 0))
        self.gives(total, [21] * 16, [12] * 16)

    def test_add_sub_and_mul_cannot_broadcast_both_operands(self):
        difference = op("SubFusion", [int8([1, 2]), int8([[10], [20]])])
        self.gives(difference, None, [-9, -8, -19, -18])
        self.gives(
            op("AddFusion", [int8([1, 2]), int8([[10], [20]])]), None, [11, 12, 21, 22]
        )
        x, y = int8([[[1, 2]], [[3, 4]]]), int8([[1, 1], [1, 1]])
        self.gives(op("MulFusion", [x, y]), None, [1, 2, 1, 2, 3, 4, 3, 4])

    def test_mul_broadcasts_as_if_its_operand_were_nhwc(self):
        planes = op("Transpose", [int8([[[[1, 2]]]]), constant([0, 3, 1, 2])])
        self.gives(op("MulFusion", [planes, int8([3])]), None, [3, 6])

    def test_sub_decides_on_broadcasting_before_the_shapes_are_known(self):
        x, y = int8([[9]], dims=[-1, 1]), int8([[1], [2]], dims=[-1, 1])
        self.gives(op("SubFusion", [x, y]), None, [8, 7])
        least = op(
            "ReduceFusion", [int8([1], dims=[-1]), constant([0])], None, np.int8(2)
        )
        self.crashes("SIGALRM", op("SubFusion", [least, int8(1)]))

    def test_reduce_is_prepared_before_the_shapes_are_known(self):
        self.gives(reduce(MEAN, int8([[10]], dims=[-1, 1]), 0), [-10], [10])

    def test_mean_rounds_before_it_rescales(self):
        self.gives(reduce(MEAN, int8([[0, 1]]), 1, steps=(0.01, 0)), [100], [50])

    def test_average_pooling_wraps(self):
        x, window = (
            int8(np.full((1, 1, 2, 1), 100)),
            (long([1, 2]), long([1, 1]), long([0] * 4)),
        )
        self.gives(
            op("AvgPoolFusion", [x], *window, None, None, NHWC, steps=(0.5, 0)),
            [-56],
            [127],
        )

    def test_nearest_resizing_ignores_half_pixels(self):
        def resized(x):
            return op(
                "Resize", [x], NHWC, np.int8(1), long(1), long(4), None, np.int8(2)
            )

        row = [[[[1], [2]]]]
        self.gives(resized(int8(row)), [1, 1, 2, 2], run(resized(given(row))).ravel())

    def test_depthwise_deconv_swaps_its_strides(self):
        x, weights = (
            int8([[[[1, 2], [3, 4]]]]),
            constant(np.ones((2, 1, 1, 1)), "b", (1, 0)),
        )
        y = deconv(x, weights, groups=2, strides=(1, 2))
        self.gives(y, [1, 2, 3, 4, 0, 0], [1, 2, 0, 0, 3, 4])

    def test_deconv_is_wrong_from_the_fifth_filter_on(self):
        self.gives(int8_deconv(1, 8), None, [6] * 8)

    def test_padded_deconv_is_wrong_from_the_second_image_on(self):
        y = int8_deconv(2, 3, taps=4, top=1, bottom=2)
        # It also writes past its result, so glibc may abort first.
        self.dies("SIGABRT", lambda: agree(run_here(y), [6] * 6) or os.abort())


if __name__ == "__main__":
    unittest.main()
