"""Confirms faults from docs/faults/onnxruntime.md on ONNX Runtime's own wheel."""

import unittest
from math import inf, nan
from pathlib import Path

import numpy as np
from onnxruntime_model import Model, ModelTest

LOWEST = float(np.finfo(np.float32).min)


def quantised(node, x="uint8[1,1,4]", y=None, scale=1, zero=0, **options):
    """A node from `real` to `result`, between DequantizeLinear and QuantizeLinear."""
    graph = f"""({x} x) => ({y or x} y)
        <float one = {{1}}, float s = {{{scale}}}, {x.split("[")[0]} z = {{{zero}}}> {{
        real = DequantizeLinear(x, one, z) result = {node} y = QuantizeLinear(result, s, z) }}"""
    return Model(graph, **{"x": options.pop("values", 0), **options})


class Kernels(ModelTest):
    def test_average_pool_drops_trailing_padding(self):
        graph = """(float[1,1,3,1] x) => (float[1,1,3,1] y) { y = AveragePool
            <kernel_shape = [3,1], pads = [1,0,1,0], count_include_pad = 1>(x) }"""
        self.wrong(Model(graph, 19, x=[3, 6, 9]), gives=[3, 6, 7.5], right=[3, 6, 5])

    def test_old_average_pool_counts_the_overhang(self):
        graph = """(float[1,1,4] x) => (float[1,1,2] y) { y = AveragePool
            <kernel_shape = [3], strides = [2], ceil_mode = 1, count_include_pad = 1>(x) }"""
        # PyTorch and ONNX Runtime's own kernel for opset 19 give 6.
        self.wrong(Model(graph, 18, x=6), gives=[6, 4], right=[6, 6], onnx_agrees=False)
        self.assert_values(Model(graph, 19, x=6).run(), [6, 6])

    def test_quantised_average_pool_counts_the_overhang(self):
        node = """AveragePool
            <kernel_shape = [3], strides = [2], ceil_mode = 1, count_include_pad = 1>(real)"""
        model = quantised(node, y="uint8[1,1,2]", values=6)
        self.assert_values(model.run(), [6, 4])
        self.assert_values(model.run(optimised=False), [6, 6])

    def test_max_pool_starts_from_the_lowest_number(self):
        graph = "(float[1,1,1,1] x) => (float[1,1,1,1] y) { y = MaxPool<kernel_shape = [1,1]>(x) }"
        self.wrong(Model(graph, x=-inf), gives=[LOWEST], right=[-inf])
        graph = "(int8[1,1,2] x) => (int64[1,1,1] i) { y, i = MaxPool<kernel_shape = [2]>(x) }"
        self.wrong(Model(graph, x=-128), gives=[-1], right=[0], onnx_agrees=False)

    def test_resize_takes_a_negative_axis_for_an_index(self):
        graph = """(float[1,1,1] x) => (float[1,1,3] y) <int64[1] size = {3}>
            { y = Resize<mode = "linear", axes = [-1]>(x, , , size) }"""
        self.dies("SIGSEGV", Model(graph).run)

    def test_int64_is_compared_by_signed_halves(self):
        graph = """(int64[2] x) => (int64[2] y) <int64 low = {0}, int64 high = {1}>
            { y = Clip(x, low, high) }"""
        self.wrong(Model(graph, x=2**31), gives=[0, 0], right=[1, 1])
        graph = "(int64[2] x) => (int64[2] y) { y = Sign(x) }"
        self.wrong(Model(graph, x=2**31 + 1), gives=[-1, -1], right=[1, 1])

    def test_fmod_of_int64_goes_through_double(self):
        graph = "(int64 a, int64 b) => (int64 y) { y = Mod<fmod = 1>(a, b) }"
        self.wrong(Model(graph, a=2**53 + 1, b=2), gives=[0], right=[1])

    def test_the_lowest_integer_over_minus_one_traps(self):
        graph = "(int32 a, int32 b) => (int32 y) { y = Mod(a, b) }"
        self.dies("SIGFPE", Model(graph, a=-(2**31), b=-1).run)

    def test_prelu_multiplies_an_infinity_by_zero(self):
        graph = "(float[2] x, float slope) => (float[2] y) { y = PRelu(x, slope) }"
        self.wrong(Model(graph, x=[0, -inf], slope=1), gives=[0, nan], right=[0, -inf])

    def test_erf_loses_nan(self):
        graph = "(float x) => (float y) { y = Erf(x) }"
        self.wrong(Model(graph, x=nan), gives=[1], right=[nan])

    def test_softplus_of_halves_overflows_in_opset_18(self):
        graph = "(float16 x) => (float16 y) { y = Softplus(x) }"
        self.wrong(Model(graph, 18, x=100), gives=[inf], right=[100], onnx_agrees=False)
        self.assert_values(Model(graph, x=100).run(), [100])

    def test_log_softmax_of_double_loses_nan(self):
        graph = "(double[2] x) => (double[2] y) { y = LogSoftmax(x) }"
        self.wrong(Model(graph, x=[0, nan]), gives=[46.05, nan], right=[nan, nan])

    def test_lrn_keeps_what_has_left_its_window(self):
        graph = "(float[1,3,1,1] x) => (float[1,3,1,1] y) { y = LRN<size = 3>(x) }"
        model = Model(graph, x=[inf, 0, 1])
        self.wrong(model, gives=[nan, 0, nan], right=[nan, 0, 1], onnx_agrees=False)

    def test_an_empty_sum_leaves_later_batches_unwritten(self):
        model = Model(
            "(float[1,0] a, float[2,0,1] b) => (float[2,1,1] y) { y = MatMul(a, b) }"
        )
        self.assert_values(model.run_into(np.float32([7, 7])), [0, 7])
        self.assert_values(model.by_onnx(), [0, 0])

    def test_an_empty_sum_of_bytes_is_left_unwritten(self):
        graph = (
            "(int8[1,0] a, int8[0,1] b) => (int32[1,1] y) { y = MatMulInteger(a, b) }"
        )
        self.shows(Model(graph).run_into(np.int32([7])), wrong=[7], right=[0])

    def test_conv_transpose_takes_output_padding_for_more_input(self):
        graph = """(float[1,1,2,1] x, float[1,1,1,1] w) => (float[1,1,2,2] y)
            { y = ConvTranspose<dilations = [1,2], output_padding = [0,1]>(x, w) }"""
        # The first row should be [1, 0]. The second is read from beyond a buffer.
        self.assert_values(Model(graph, x=[1, 2], w=1).run()[0, 0, 0], [1, 2])

    def test_conv_of_no_channels_never_ends(self):
        graph = """(float[1,0,1,1] x, float[1,0,1,1] w) => (float[1,1,2,1] y)
            { y = Conv<pads = [0,0,1,0]>(x, w) }"""
        self.dies("SIGALRM", Model(graph).run)

    def test_lrn_of_no_channels_writes_a_channel(self):
        graph = "(float[1,0,1000,1000] x) => (float[1,0,1000,1000] y) { y = LRN<size = 1>(x) }"
        self.dies("SIGSEGV", Model(graph).run)

    def test_an_empty_reduction_ignores_a_negative_axis(self):
        graph = """(float[0] x) => (float y) <int64[1] axes = {-1}>
            { y = ReduceSum<keepdims = 0>(x, axes) }"""
        self.wrong(Model(graph), gives=[], right=[0])

    def test_an_empty_reduction_ignores_noop_with_empty_axes(self):
        graph = "(float[0] x) => (float[0] y) { y = ReduceProd<noop_with_empty_axes = 1>(x) }"
        self.wrong(Model(graph), gives=[1], right=[])

    def test_instance_normalization_of_nothing_crashes(self):
        graph = """(float[1,1,0] x, float[1] scale, float[1] bias) => (float[1,1,0] y)
            { n = Neg(x) y = InstanceNormalization(n, scale, bias) }"""
        self.dies("SIGSEGV", Model(graph).run)

    def test_top_k_of_no_rows_crashes(self):
        graph = (
            "(float[0,1] x) => (float[0,1] y) <int64[1] k = {1}> { y, i = TopK(x, k) }"
        )
        self.dies("SIGFPE", Model(graph).run)

    def test_a_cast_from_int4_to_int4_overruns(self):
        graph = "(uint8[8] x) => (uint4[8] y) { four = Cast<to = 21>(x) y = Cast<to = 21>(four) }"
        memory = Model(graph, x=1).run_into(np.full(8, 0x77, np.uint8))
        self.assertEqual(list(memory[:4]), [0x11] * 4)
        self.assertNotEqual(list(memory[4:]), [0x77] * 4)

    def test_a_buffer_of_int4_is_reused_for_int8(self):
        graph = """(int32[4] x) => (int8[4] y) { four = Cast<to = 22>(x) a = Cast<to = 3>(four)
            b = Cast<to = 6>(a) c = Neg(b) y = Cast<to = 3>(c) }"""
        self.wrong(Model(graph, x=[1, 2, 3, 4]), gives=None, right=[-1, -2, -3, -4])

    def test_a_lossy_cast_is_dropped(self):
        graph = "(float[3] x) => (bool[3] y) { whole = Cast<to = 6>(x) y = Cast<to = 9>(whole) }"
        self.wrong(Model(graph, x=[0.5, -0.75, 2]), gives=[1, 1, 1], right=[0, 0, 1])
        graph = (
            "(int32 x) => (bool y) { byte = Cast<to = 2>(x) y = Cast<to = 9>(byte) }"
        )
        self.wrong(Model(graph, x=256), gives=[1], right=[0])
        graph = "(double x) => (bool y) { f = Cast<to = 1>(x) y = Cast<to = 9>(f) }"
        self.wrong(Model(graph, x=1e-60), gives=[1], right=[0])
        graph = "(double x) => (uint16 y) { wide = Cast<to = 12>(x) y = Cast<to = 4>(wide) }"
        self.wrong(Model(graph, x=2**32 - 1), gives=[0], right=[65535])

    @unittest.skipIf(
        "vnni" in Path("/proc/cpuinfo").read_text(), "VNNI does not saturate"
    )
    def test_pairs_of_byte_products_saturate(self):
        graph = (
            "(uint8[1,2] a, int8[2,1] b) => (int32[1,1] y) { y = MatMulInteger(a, b) }"
        )
        self.wrong(Model(graph, a=255, b=127), gives=[32767], right=[64770])

    def test_quantised_softmax_overflows(self):
        model = quantised("Softmax(real)", "uint8[1]", scale=1 / 200)
        self.wrong(model, gives=[0], right=[200])

    def test_quantised_softmax_of_nothing_gives_no_tensor(self):
        self.assertIsNone(quantised("Softmax(real)", "uint8[0]").run())

    def test_quantised_mul_overflows_before_it_saturates(self):
        model = quantised("Mul(real, real)", "uint8[1]", scale=1e-10, values=1)
        self.wrong(model, gives=[0], right=[255], onnx_agrees=False)

    def test_blocked_quantisation_overflows_before_it_saturates(self):
        graph = """(float[2,1] x, float[2,1] s) => (float[2,1] y) {
            q = QuantizeLinear<block_size = 2, output_dtype = 22>(x, s) y = Cast<to = 1>(q) }"""
        self.wrong(
            Model(graph, x=1e10, s=1), gives=[-8, -8], right=[7, 7], onnx_agrees=False
        )

    def test_the_odd_end_of_4_bits_overflows_before_it_saturates(self):
        graph = """(float[3] x, float s) => (float[3] y)
            { q = QuantizeLinear<output_dtype = 22>(x, s) y = Cast<to = 1>(q) }"""
        self.shows(Model(graph, x=1e10, s=1).run(), wrong=[7, 7, -8], right=[7, 7, 7])


class Assertions(ModelTest):
    def fails(self, model, words):
        self.assertRaisesRegex(Exception, words, model.run, optimised=False)

    def test_lrn_takes_only_some_shapes_and_attributes(self):
        for shape, attributes, words in (
            ("1,1,1", "size = 1", "== 4 was false"),
            ("1,1,1,1", "size = 2", "== 1 was false"),
            ("1,1,1,1", "size = 1, alpha = 0.0", "alpha_ > 0.0f was false"),
            ("1,1,1,1", "size = 1, beta = 0.0", "beta_ > 0.0f was false"),
        ):
            graph = f"(float[{shape}] x) => (float[{shape}] y) {{ y = LRN<{attributes}>(x) }}"
            self.fails(Model(graph), words)

    def test_pads_are_compared_with_the_undilated_kernel(self):
        graph = """(float[1,1,3] x) => (float[1,1,3] y)
            { y = MaxPool<kernel_shape = [2], dilations = [2], pads = [2,0]>(x) }"""
        self.fails(Model(graph), "Pad should be smaller than kernel")

    def test_quantised_conv_takes_one_zero_point_for_its_filters(self):
        graph = """(uint8[1,1,1] x, uint8[2,1,1] w) => (uint8[1,2,1] y)
            <float one = {1}, uint8 z = {0}, float[2] scales = {1,2}, uint8[2] zeros = {0,1}>
            { y = QLinearConv(x, one, z, w, scales, zeros, one, z) }"""
        self.fails(Model(graph), "zero point of per-channel filter must be same")

    def test_group_normalization_cannot_reshape_nothing(self):
        graph = """(float[1,1,1,0] x, float[1] s, float[1] b) => (float[1,1,1,0] y)
            { y = GroupNormalization<num_groups = 1>(x, s, b) }"""
        self.fails(Model(graph), "Invalid position of 0")

    def test_a_plain_cast_between_f16_nodes_is_mistyped_without_optimisers(self):
        graph = (
            "(float16 x) => (float16 y) { a = Neg(x) b = Cast<to = 10>(a) y = Neg(b) }"
        )
        self.fails(Model(graph), "InsertedPrecisionFreeCast")


class Optimisers(ModelTest):
    def test_relu_and_clip_of_double(self):
        graph = """(double[3] x) => (double[3] y) <double low = {-1}, double high = {2}>
            { r = Relu(x) y = Clip(r, low, high) }"""
        self.refused(Model(graph), "Unexpected data type for Clip")

    def test_div_mul_fusion_loses_an_edge(self):
        graph = """(float[2] x) => (float[2] y) <float one = {1}>
            { same = Cast<to = 1>(x) d = Div(one, one) y = Mul(same, d) }"""
        self.refused(Model(graph), "'same' is not a graph input")

    def test_div_mul_fusion_reads_an_empty_constant(self):
        graph = """(int32[0] x, int32 z) => (int32[0] y) <int32[0] nothing = {}>
            { d = Div(nothing, x) y = Mul(d, z) }"""
        Model(graph).run(optimised=False)
        self.dies("SIGSEGV", Model(graph).run)

    def test_a_batch_norm_is_folded_into_no_columns(self):
        graph = """(float[1,1] x) => (float[1,0] y) <float[1,0] w = {}, float[0] none = {}>
            { p = MatMul(x, w) y = BatchNormalization(p, none, none, none, none) }"""
        Model(graph).run(optimised=False)
        self.dies("SIGFPE", Model(graph).run)

    def test_a_batch_norm_of_halves_is_folded_in_halves(self):
        # Constants of f16 are given by their bits.
        graph = """(float16[1,1,1] x) => (float16[1,1,1] y)
            <float16[1,1,1] w = {15360}, float16[1] one = {15360}, float16[1] zero = {0}> {
            c = Conv(x, w) y = BatchNormalization<epsilon = 1e-8>(c, one, zero, zero, zero) }"""
        model = Model(graph, 13, x=1)
        self.assert_values(model.run(optimised=False), [1e4])
        self.shows(model.run(), None, [1e4])

    def test_quick_gelu_of_double(self):
        graph = "(double[2] x) => (double[2] y) { s = Sigmoid(x) y = Mul(x, s) }"
        self.refused(Model(graph), "Failed to find kernel for com.microsoft.QuickGelu")

    def test_fused_matmul_of_double(self):
        graph = """(double[1,2,2] a, double[2,2] b) => (double[1,2,2] y)
            { t = Transpose<perm = [0,2,1]>(a) y = MatMul(b, t) }"""
        self.refused(
            Model(graph), "Failed to find kernel for com.microsoft.FusedMatMul"
        )

    def test_fused_matmul_does_not_transpose_before_a_vector(self):
        graph = """(float[2,2] a, float[2] b) => (float[2] y)
            { t = Transpose<perm = [1,0]>(a) y = MatMul(t, b) }"""
        self.wrong(Model(graph, a=[1, 2, 3, 4], b=[1, 0]), gives=[1, 3], right=[1, 2])

    def test_gemm_takes_in_a_transpose_that_does_nothing(self):
        graph = """(float[1,2] a, float[2,2] b) => (float[1,2] y)
            { t = Transpose<perm = [0,1]>(b) y = Gemm(a, t) }"""
        self.wrong(
            Model(graph, 13, a=[1, 0], b=[1, 2, 3, 4]), gives=[1, 3], right=[1, 2]
        )

    def test_gemm_takes_in_a_transpose_of_an_output(self):
        graph = """(float[1,1] a, float[1,1] b) => (float[1,1] y, float[1,1] z)
            { t = Transpose(b) y = Gemm<transB = 1>(a, t) u = Transpose(y) z = Gemm(a, u) }"""
        self.refused(Model(graph, 13), "Failed to find node output")

    def test_fused_matmul_does_not_broadcast_to_an_empty_batch(self):
        graph = """(float[0,1,1] a, float[1,1] b) => (float[0,1,1] y)
            { t = Transpose<perm = [0,2,1]>(a) y = MatMul(t, b) }"""
        self.refused(Model(graph), "cannot broadcast on dim 0")

    def test_fused_matmul_loses_the_batch_of_an_empty_operand(self):
        model = Model("""(float[1,1,1] a, float[2,0,1] b) => (float[2,1,0] y)
            { t = Transpose<perm = [0,2,1]>(b) y = MatMul(a, t) }""")
        self.assertEqual(model.run(optimised=False).shape, (2, 1, 0))
        self.assertEqual(model.run().shape, (1, 1, 0))

    def test_a_scale_is_moved_behind_a_product_that_overflows(self):
        graph = """(float[1,1] a, float[1,1] b) => (float[1,1] y) <float small = {1e-20}>
            { scaled = Mul(a, small) y = MatMul(scaled, b) }"""
        self.wrong(Model(graph, a=1e20, b=1e20), gives=[inf], right=[1e20])

    def test_clip_before_quantisation_to_4_bits(self):
        graph = """(float x) => (uint4 y) <float one = {1}, uint4 z = {0}>
            { n = Neg(x) c = Clip(n, one, one) y = QuantizeLinear(c, one, z) }"""
        self.not_loaded(Model(graph), "Unexpected data type for QuantizeLinear")

    def test_matmul_and_add_with_no_columns(self):
        graph = """(float[1,1,1] a, float[1,0] b, float[0] c) => (float[1,1,0] y)
            { p = MatMul(a, b) y = Add(p, c) }"""
        self.refused(Model(graph), "Invalid position of 0")

    def test_an_empty_constant_is_taken_for_neutral(self):
        graph = "(float[0] x) => (float[0] y) <float[0] c = {}> { y = Add(x, c) }"
        self.refused(Model(graph), "Should be unreachable")

    def test_an_expansion_to_nothing_is_dropped(self):
        graph = """(float[1] x) => (float[0] y) <int64[1] shape = {0}>
            { n = Neg(x) e = Expand(n, shape) y = Neg(e) }"""
        self.wrong(Model(graph, x=1), gives=[1], right=[])

    def test_a_small_f64_is_taken_for_zero(self):
        graph = """(double[1] x) => (double[1] y) <double small = {1e-50}>
            { n = Neg(x) d = Sub(n, small) y = Neg(d) }"""
        self.wrong(Model(graph), gives=[0], right=[1e-50])

    def test_zeros_before_max_pool_become_its_pads(self):
        graph = """(float[1,1,1] x) => (float[1,1,1] y) <int64[6] pads = {0,0,1,0,0,0}>
            { p = Pad(x, pads) y = MaxPool<kernel_shape = [2]>(p) }"""
        self.wrong(Model(graph, 18, x=-1), gives=[-1], right=[0])

    def test_pads_as_wide_as_the_window_are_fused_into_a_pool(self):
        graph = """(float[1,1,1] x) => (float[1,1,2] y) <int64[6] pads = {0,0,1,0,0,0}>
            { p = Pad(x, pads) y = AveragePool<kernel_shape = [1]>(p) }"""
        self.refused(Model(graph, 18), "Pad should be smaller than kernel")

    def test_a_pad_of_the_weights_is_fused_as_one_of_the_image(self):
        graph = """(float[1,1,1] x, float[1,1,1] w) => (float[1,1,1] y)
            <int64[6] pads = {0,0,0,0,0,0}> { p = Pad(w, pads) y = Conv(x, p) }"""
        self.refused(Model(graph, 13), "'p' is not a graph input")

    def test_transposes_that_cancel_put_a_quantisation_before_an_output(self):
        graph = """(float[1] x) => (float[1] y, float[1] other)
            <float[1] s = {1}, uint8[1] z = {0}> { n = Neg(x)
            t = Transpose<perm = [0]>(n) y = Transpose<perm = [0]>(t)
            q = QuantizeLinear<axis = 0>(t, s, z) other = DequantizeLinear<axis = 0>(q, s, z) }"""
        self.wrong(Model(graph, x=3), gives=[0], right=[-3])

    def test_a_quantisation_is_propagated_to_a_value_that_a_branch_reads(self):
        graph = """(int8[1,2] x, bool c) => (float[2,1] y) <float s = {1}, int8 z = {0}> {
            real = DequantizeLinear(x, s, z) t = Transpose<perm = [1,0]>(real)
            y = If(c) <then_branch = a () => (float[2,1] n) { n = Neg(t) },
                       else_branch = b () => (float[2,1] i) { i = Identity(t) }> }"""
        Model(graph, 13).run(optimised=False)
        self.dies("SIGABRT", Model(graph, 13).run)

    def test_four_bits_are_fused_into_a_quantised_convolution(self):
        graph = """(uint4[1,1,1] x) => (uint4[1,1,1] y) <float s = {1}, float[1,1,1] w = {1}> {
            real = DequantizeLinear(x, s) c = Conv(real, w)
            y = QuantizeLinear<output_dtype = 21>(c, s) }"""
        self.not_loaded(Model(graph), "QLinearConv")

    def test_quantised_average_pool_cannot_scale_up_by_256(self):
        node = "AveragePool<kernel_shape = [1]>(real)"
        self.refused(
            quantised(node, "uint8[1,1,1]", scale=2**-8), "out of computation range"
        )

    def test_a_cast_that_is_moved_before_its_transpose_has_no_shape(self):
        graph = """(int32[1,1,1] a, float[1,1] b) => (float[1,1,1] y)
            { t = Transpose<perm = [1,2,0]>(a) c = Cast<to = 1>(t) y = MatMul(b, c) }"""
        Model(graph).run(optimised=False)
        self.dies("SIGSEGV", Model(graph).run)

    def test_a_cast_that_is_an_output_is_moved_before_its_transpose(self):
        graph = """(float16[2,2] a, float[2,2] b) => (float[2,2] c, float[2,2] y)
            { t = Transpose<perm = [1,0]>(a) c = Cast<to = 1>(t) y = MatMul(b, c) }"""
        self.refused(Model(graph), "Failed to find node output")

    def test_a_cast_between_halves_is_given_floats(self):
        graph = """(float16 x) => (float16 y) <float16 like = {0}>
            { n = Neg(x) c = CastLike(n, like) y = Neg(c) }"""
        self.assert_values(Model(graph, x=1).by_onnx(), [1])
        self.assertRaisesRegex(Exception, "InsertedPrecisionFreeCast", Model(graph).run)

    def test_a_cast_that_a_branch_reads_is_removed(self):
        graph = """(float x, bool c) => (float y) <float like = {0}> {
            a = CastLike(x, like) b = CastLike(a, like)
            y = If(c) <then_branch = t () => (float p) { p = Identity(b) },
                       else_branch = e () => (float q) { q = Neg(b) }> }"""
        self.assert_values(Model(graph, x=1).by_onnx(), [-1])
        self.assertRaisesRegex(Exception, "Missing Input: b", Model(graph).run)

    def test_a_scale_that_is_merged_twice_is_no_scalar(self):
        graph = """(float x) => (float y)
            <float r = {1}, float s = {2}, float t = {3}, uint8 z = {1}> {
            a = QuantizeLinear(x, r, z) b = DequantizeLinear(a, r, z)
            c = QuantizeLinear(b, s, z) d = DequantizeLinear(c, s, z)
            e = QuantizeLinear(d, t, z) f = DequantizeLinear(e, t, z) y = Neg(f) }"""
        self.refused(Model(graph), "axis 1 is not in valid range")

    def test_relu_before_quantisation_to_4_bits_is_dropped(self):
        graph = """(float[2] x) => (float[2] y) <float s = {1}, int4 z = {0}>
            { r = Relu(x) q = QuantizeLinear(r, s, z) y = Cast<to = 1>(q) }"""
        self.wrong(Model(graph, x=-3), gives=[-3, -3], right=[0, 0])

    def test_a_transpose_is_quantised_to_int32(self):
        graph = """(int32[1,2] x) => (float[2,1] y) <float s = {1}, int32 z = {0}>
            { real = DequantizeLinear(x, s, z) y = Transpose<perm = [1,0]>(real) }"""
        self.refused(Model(graph), r"'tensor\(int32\)' of input parameter")

    def test_quantisation_is_propagated_as_int32(self):
        graph = """(int32 x) => (float[1] y) <float s = {1}, int32 z = {0}, int64[1] shape = {1}>
            { real = DequantizeLinear(x, s, z) y = Reshape(real, shape) }"""
        self.refused(Model(graph, 13), r"'tensor\(int32\)' of input parameter")

    def test_reshape_fusion_keeps_a_computed_shape(self):
        graph = """(float[a,b] x) => (float[2,3] y)
            <int64[1] axis = {1}, int64[1] rest = {-1}, int64[2] last = {2,3}> {
            shape = Shape(x) size = Gather(shape, axis) first = Concat<axis = 0>(size, rest)
            r = Reshape(x, first) y = Reshape(r, last) }"""
        model = Model(graph, 13)
        model.inputs["x"] = np.zeros((2, 3), np.float32)
        self.refused(model, "_new_reshape")

    def test_a_folded_branch_loses_its_constant(self):
        graph = f"""() => (float[32] y) <float[32] x = {{{",".join(["0"] * 32)}}},
            int64 few = {{16}}, float one = {{1}}> {{ size = Size(x) many = Greater(size, few)
            e = If(many) <then_branch = a () => (float[32] t) {{ t = Exp(x) }},
                          else_branch = b () => (float[32] f) {{ f = Identity(x) }}>
            y = Add(e, one) }}"""
        self.assert_values(Model(graph).run(optimised=False), [2] * 32)
        self.shows(Model(graph).run(), wrong=None, right=[2] * 32)

    def test_half_precision_with_a_cast_of_the_models_own(self):
        graph = """(float x) => (float y) <float16 c = {0}, float like = {0}>
            { n = Identity(c) wide = CastLike(n, like) y = Add(wide, x) }"""
        Model(graph).run(optimised=False)
        self.dies("SIGABRT", Model(graph).run)

    def test_half_precision_with_a_constant_that_is_also_an_input(self):
        graph = """(float16 x, float16 c) => (float16 y) <float16 c = {0}> { y = Mul(x, c) }"""
        self.dies("SIGSEGV", Model(graph).run)

    def test_where_on_one_dequantised_operand(self):
        graph = """(bool c, int8 q, float x) => (float y) <float s = {1}, int8 z = {0}>
            { real = DequantizeLinear(q, s, z) y = Where(c, real, x) }"""
        self.dies("SIGSEGV", Model(graph).run)

    def test_a_transpose_is_moved_past_pad_with_axes(self):
        graph = """(float[2,3,4] x) => (float[2,3,4] y)
            <int64[2] pads = {0,0}, int64[1] axes = {1}> { t = Transpose<perm = [1,2,0]>(x)
            p = Pad(t, pads, , axes) y = Transpose<perm = [2,0,1]>(p) }"""
        self.refused(Model(graph), "out of data bounds")

    def test_transposes_of_int4_become_an_identity_with_no_kernel(self):
        graph = """(uint4[2,3] x) => (uint4[2,3] y)
            { t = Transpose<perm = [1,0]>(x) y = Transpose<perm = [1,0]>(t) }"""
        self.not_loaded(Model(graph), "implementation for Identity")

    def test_a_requantisation_of_int4_becomes_an_identity_with_no_kernel(self):
        graph = """(int4 x) => (int4 y) <float s = {2}, int4 z = {0}>
            { real = DequantizeLinear(x, s, z) y = QuantizeLinear(real, s, z) }"""
        self.not_loaded(Model(graph), "kernel for Identity")

    def test_a_transpose_with_no_permutation_after_scales_per_axis(self):
        graph = """(int8[1,2] x) => (float[2,1] y) <float[2] s = {1,2}, int8[2] z = {0,0}>
            { real = DequantizeLinear(x, s, z) t = Transpose(real) y = Neg(t) }"""
        # It reads an empty optional: this build asserts, and conda-forge's throws bad_alloc.
        self.dies("SIGABRT", Model(graph).run)

    def test_a_transpose_is_moved_past_blocked_scales(self):
        graph = """(float[4,1] x) => (uint8[4,1] y) <float[1,2] s = {1,1}> {
            t = Transpose<perm = [1,0]>(x) q = QuantizeLinear<block_size = 2>(t, s)
            y = Transpose<perm = [1,0]>(q) }"""
        self.refused(Model(graph), "blocked quantization")

    def test_a_transpose_is_quantised_to_uint8_by_default(self):
        graph = """(int8[1,2] x) => (float[2,1] y) <float s = {1}>
            { real = DequantizeLinear(x, s) t = Transpose<perm = [1,0]>(real) y = Neg(t) }"""
        self.refused(Model(graph), r"does not match expected type \(tensor\(uint8\)\)")

    def test_quantisation_is_propagated_as_uint8_by_default(self):
        graph = """(int8[1] x) => (float[1,1] y) <float s = {1}, int64[1] axes = {0}>
            { real = DequantizeLinear(x, s) row = Unsqueeze(real, axes) y = Neg(row) }"""
        self.wrong(Model(graph, 19, x=-5), gives=[0], right=[5])

    def test_layer_normalization_is_fused_whatever_its_axis(self):
        graph = """(float[1,1,1] a, float[1,1,1] b) => (float[1,1,1] y) <float[1,1,1] s = {1}>
            { sum = Add(a, b) y = LayerNormalization<axis = 0>(sum, s) }"""
        self.refused(Model(graph), "gamma is expected to have 1 dimension")

    def test_with_a_scale_of_one_dimension_it_then_normalises_the_last_axis(self):
        graph = """(float[1,2,2] a, float[1,2,2] b) => (float[1,2,2] y) <float[2] s = {1,1}>
            { sum = Add(a, b) y = LayerNormalization<axis = 1>(sum, s) }"""
        model, right = Model(graph, a=[0, 2, 4, 6]), [-1.342, -0.4472, 0.4472, 1.342]
        self.wrong(model, gives=[-1, 1, -1, 1], right=right)
        self.assert_values(model.run(optimised=False), right)

    def test_blocked_scales_are_fused_as_scalars(self):
        graph = """(uint8[4] x) => (uint8[4] y) <float[2] s = {1,1}, uint8[2] z = {0,0}> {
            real = DequantizeLinear<axis = 0, block_size = 2>(x, s, z) r = Sigmoid(real)
            y = QuantizeLinear<axis = 0, block_size = 2>(r, s, z) }"""
        self.refused(Model(graph), "must be a scalar")

    def test_int8_becomes_uint8_in_spite_of_output_dtype(self):
        graph = """(int8 x) => (int8 y) <float s = {1}, int8 z = {1}> {
            real = DequantizeLinear(x, s, z) r = Sigmoid(real)
            y = QuantizeLinear<output_dtype = 3>(r, s) }"""
        self.refused(Model(graph), "bound to different types")

    def test_average_pool_is_fused_with_its_dilations(self):
        node = "AveragePool<kernel_shape = [1], dilations = [2]>(real)"
        self.refused(quantised(node), "Unrecognized attribute: dilations")

    def weighted(self, node, x, w, y, axis, zeros):
        return Model(f"""(uint8{x} x, uint8{w} w) => (uint8{y} y) <float one = {{1}},
            uint8 z = {{0}}, float[2] scales = {{1,2}}, uint8[2] zeros = {{0,1}}> {{
            a = DequantizeLinear(x, one, z) b = DequantizeLinear<axis = {axis}>(w, scales{zeros})
            c = {node}(a, b) y = QuantizeLinear(c, one, z) }}""")

    def test_conv_is_fused_with_a_zero_point_for_each_filter(self):
        model = self.weighted("Conv", "[1,1,1]", "[2,1,1]", "[1,2,1]", 0, ", zeros")
        self.refused(model, "zero point of per-channel filter must be same")

    def test_batched_matmul_is_fused_with_scales_per_column(self):
        model = self.weighted("MatMul", "[1,1]", "[1,1,2]", "[1,1,2]", 2, ", zeros")
        self.refused(model, "weight zero point must be a scalar")

    def test_gemm_is_fused_with_scales_per_column_and_no_zero_points(self):
        model = self.weighted("Gemm", "[1,1]", "[1,2]", "[1,2]", 1, "")
        self.refused(model, "zero point and scale of input b")

    def test_removing_a_requantisation_loses_an_output(self):
        graph = """(float x) => (int16 first, int16 second) <float s = {1}, int16 z = {0}> {
            first = QuantizeLinear(x, s, z) real = DequantizeLinear(first, s, z)
            second = QuantizeLinear(real, s, z) }"""
        self.refused(Model(graph), "Failed to find node output")

    def test_a_bias_is_quantised_though_it_overflows_i32(self):
        graph = """(int16[1,1] x) => (int16[1,1] y)
            <float fine = {1e-5}, float s = {1}, int16 z = {0}, float[1] b = {7}> {
            real = DequantizeLinear(x, fine, z) c = Gemm(real, real, b)
            y = QuantizeLinear(c, s, z) }"""
        self.wrong(Model(graph), gives=[0], right=[7])


if __name__ == "__main__":
    unittest.main()
