"""Forms of operators that Lockstep reads and does not write, against ONNX Runtime."""

import unittest

import numpy as np
import onnx
import onnxruntime
from one_node import CaseTest, Constant, model_of

RANDOM = np.random.default_rng(0)
MS = "com.microsoft."


def f32(*shape):
    return np.float32(RANDOM.normal(size=shape))


def weights(*shape):
    return Constant(f32(*shape) / 2)


def i32(values):
    return np.array(values, np.int32)


def u8(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def steps(scale, zero):
    return [Constant(np.float32(scale)), Constant(np.uint8(zero))]


class AgainstOnnxRuntime(CaseTest):
    def agrees(self, op, operands, results=1, **attributes):
        with self.subTest(op, attributes=sorted(attributes)):
            model, feeds = model_of(op, operands, results, **attributes)
            options = onnxruntime.SessionOptions()
            levels = onnxruntime.GraphOptimizationLevel
            options.graph_optimization_level = levels.ORT_DISABLE_ALL
            session = onnxruntime.InferenceSession(model.SerializeToString(), options)
            folder = self.case(model, feeds, session.run(None, feeds))
            self.lockstep("check", folder)

    def test_attention_that_projects(self):
        op, x = MS + "Attention", f32(2, 4, 16)
        layer = [x, weights(16, 48), weights(48)]
        self.agrees(op, layer, num_heads=2)
        self.agrees(op, layer, num_heads=2, unidirectional=1, scale=0.3)
        for mask in ([3, 4], [[1, 1, 0, 1], [1, 0, 0, 0]], [4, 3, 1, 0]):
            self.agrees(op, [*layer, i32(mask)], num_heads=2)
        self.agrees(op, [*layer, None, None, f32(1, 2, 4, 4)], num_heads=2)
        past = f32(2, 2, 2, 3, 8)
        self.agrees(op, [*layer, None, past], 2, num_heads=2, unidirectional=1)
        uneven = [x, weights(16, 40), weights(40)]
        self.agrees(op, uneven, num_heads=2, qkv_hidden_sizes=[16, 16, 8])

    def test_multi_head_attention(self):
        op = MS + "MultiHeadAttention"
        qkv = [f32(2, 3, 16), f32(2, 5, 16), f32(2, 5, 8)]
        self.agrees(op, [*qkv, weights(40)], num_heads=2)
        self.agrees(op, [*qkv, None, i32([2, 5])], num_heads=2)
        self.agrees(op, [*qkv, None, i32([[1, 0, 1, 1, 0]] * 2)], num_heads=2)
        self.agrees(op, [qkv[0], f32(2, 2, 5, 8), f32(2, 2, 5, 8)], num_heads=2)

    def test_group_query_attention(self):
        op, heads = MS + "GroupQueryAttention", {"num_heads": 4, "kv_num_heads": 2}
        tables = [weights(8, 8), weights(8, 8)]
        prompt = [None, None, None, None, i32([2]), i32(3)]
        self.agrees(op, [f32(1, 3, 128), *prompt], 3, **heads)
        self.agrees(op, [f32(1, 3, 128), *prompt, *tables], 3, do_rotary=1, **heads)
        new = [f32(2, 1, 64), f32(2, 1, 32), f32(2, 1, 32)]
        step = [*new, f32(2, 2, 4, 16), f32(2, 2, 4, 16), i32([4, 2]), i32(5)]
        self.agrees(op, step, 3, local_window_size=2, **heads)
        self.agrees(op, step, 3, smooth_softmax=1, **heads)
        turned = {"do_rotary": 1, "rotary_interleaved": 1}
        self.agrees(op, [*step, *tables], 3, **turned, **heads)

    def test_fused_operators(self):
        a, b = f32(2, 3, 4, 5), f32(2, 3, 6, 5)
        self.agrees(MS + "FusedMatMul", [a, b], alpha=0.5, transB=1)
        self.agrees(MS + "FusedMatMul", [a, f32(3, 4, 5, 6)], transBatchA=1)
        conv = [f32(1, 2, 5, 5), weights(3, 2, 3, 3), weights(3), f32(1, 3, 3, 3)]
        for name, numbers in (("LeakyRelu", [0.1]), ("Clip", [-0.5, 1.0])):
            op = MS + "FusedConv"
            self.agrees(op, conv, activation=name, activation_params=numbers)
        for name in ("Gelu", "FastGelu", "QuickGelu"):
            self.agrees(MS + name, [a])
        start = np.array([2])
        tables = [weights(8, 4), weights(8, 4)]
        self.agrees(MS + "RotaryEmbedding", [f32(1, 3, 16), start, *tables])
        ids, mask = i32([[1, 4, 2]]), i32([[1, 1, 0]])
        embeddings = [weights(5, 8), weights(4, 8), weights(2, 8)]
        operands = [ids, mask, *embeddings, weights(8), weights(8), mask]
        self.agrees(MS + "EmbedLayerNormalization", operands, 2)

    def test_quantised_operators(self):
        x, y = [u8(1, 3, 4, 4), *steps(0.05, 120)], [u8(1, 3, 4, 4), *steps(0.02, 7)]
        wide, unit = steps(0.11, 100), steps(1 / 256, 0)
        self.agrees(MS + "QLinearAdd", x + y + wide)
        self.agrees(MS + "QLinearMul", x + y + wide)
        self.agrees(MS + "QLinearSigmoid", x + unit)
        self.agrees(MS + "QLinearLeakyRelu", x + wide, alpha=0.2)
        self.agrees(MS + "QLinearSoftmax", x + unit, axis=1, opset=13)
        self.agrees(MS + "QLinearAveragePool", x + wide, kernel_shape=[3, 3])
        self.agrees(MS + "QLinearGlobalAveragePool", x + wide, channels_last=1)
        self.agrees(MS + "QLinearConcat", wide + x + y, axis=1)
        self.agrees(MS + "QLinearWhere", [f32(1, 3, 4, 4) > 0, *x, *y, *wide])
        product = [u8(3, 8), *steps(0.05, 120), Constant(u8(5, 8)), *steps(0.01, 128)]
        bias = Constant(i32([100, -2000, 0, 7, 900]))
        self.agrees(MS + "QGemm", [*product, bias], transB=1, alpha=0.5)
        self.agrees(MS + "QGemm", [*product, bias, *wide], transB=1)
        scales, zeros = zip(steps(0.05, 120), steps(0.01, 128))
        operands = [u8(3, 8), Constant(u8(8, 5)), *scales, *zeros, weights(5)]
        self.agrees(MS + "MatMulIntegerToFloat", operands)

    def test_recurrent_layers(self):
        for op, gates, states in (("RNN", 1, 1), ("GRU", 3, 1), ("LSTM", 4, 2)):
            for direction in ("forward", "reverse", "bidirectional"):
                d = 2 if direction == "bidirectional" else 1
                operands = [f32(4, 3, 2), weights(d, gates * 5, 2)]
                operands += [weights(d, gates * 5, 5), weights(d, gates * 10)]
                # After no steps backwards, ONNX Runtime's RNN leaves its state unwritten.
                operands.append(i32([4, 2, 1 if op == "RNN" else 0]))
                operands += [f32(d, 3, 5) for _ in range(states)]
                common = {"hidden_size": 5, "direction": direction}
                self.agrees(op, operands, 1 + states, **common)
                if op == "GRU":
                    self.agrees(op, operands, 2, linear_before_reset=1, **common)
                if op == "LSTM":
                    operands.append(weights(d, 15))
                    self.agrees(op, operands, 3, input_forget=1, clip=0.7, **common)

    def test_sizes_that_depend_on_values(self):
        x = np.float32(RANDOM.integers(-1, 2, (4, 3, 2)))
        self.agrees("NonZero", [x])
        self.agrees("Compress", [x, np.array([True, False])], axis=-2)
        self.agrees("Unique", [x], 4, sorted=0)
        self.agrees("Unique", [x[..., 0] * x[..., 0]], 4, axis=0)
        limits = [np.array([5]), np.float32([0.1]), np.float32([-0.5])]
        for centred in (0, 1):
            operands = [abs(f32(2, 20, 4)), f32(2, 3, 20), *limits]
            self.agrees("NonMaxSuppression", operands, center_point_box=centred)

    def test_loops(self):
        body = onnx.parser.parse_graph("""
            trip (int64 i, bool go, float[N] a) => (bool more, float[M] b, float sum) {
                b = Concat<axis = 0>(a, a)
                sum = ReduceSum<keepdims = 0>(b)
                limit = Constant<value_float = 20.0>()
                more = Less(sum, limit)
            }""")
        x = np.float32([1, 2])
        for most, condition in ((2, True), (9, True), (0, True), (9, False)):
            self.agrees("Loop", [np.array(most), np.array(condition), x], 2, body=body)
        step = onnx.parser.parse_graph("""
            step (float[2] h, float[2] x) => (float[2] next, float[2] y) {
                next = Sub(x, h)
                y = Neg(next)
            }""")
        turns = {"scan_input_directions": [1], "scan_output_directions": [1]}
        for more in ({}, turns, {"scan_input_axes": [-1], "scan_output_axes": [1]}):
            self.agrees("Scan", [x, f32(2, 2)], 2, body=step, num_scan_inputs=1, **more)

    def test_a_loop_that_never_ends_is_refused(self):
        body = onnx.parser.parse_graph(
            "trip (int64 i, bool go, float a) => (bool go, float a) {}"
        )
        operands = [None, np.array(True), np.array(1, np.float32)]
        folder = self.case(*model_of("Loop", operands, body=body))
        self.assertIn("100000 iterations", self.lockstep("exec", folder, status=2))

    def test_an_unknown_attribute_or_input_is_refused_by_name(self):
        for operands, attributes, name in (
            ([f32(2)], {"beta": 1.0}, "beta"),
            ([f32(2), f32(2)], {}, "2 inputs"),
        ):
            folder = self.case(*model_of(MS + "QuickGelu", operands, **attributes))
            self.assertIn(name, self.lockstep("exec", folder, status=2))


if __name__ == "__main__":
    unittest.main()
