"""Reproducers for the ONNX Runtime rows of set_aside.tsv."""

import numpy as np
from onnxruntime_model import Model


def onnxruntime_24711():
    graph = """(uint8[1,1,1,1] x) => (uint8[1,1,1,1] y) <float s = {1}, float t = {4},
        uint8 z = {0}, int8 v = {0}, int8[1,1,1,1] w = {2}, int32[1] b = {10}> {
        d = DequantizeLinear(x, s, z)  k = DequantizeLinear(w, s, v)
        e = DequantizeLinear(b, t)  c = Conv(d, k, e)  y = QuantizeLinear(c, s, z) }"""
    return Model(graph, 19, x=3).run, [[[[3 * 2 + 10 * 4]]]]


def onnxruntime_25259():
    graph = """(float[3] x) => (float[3] y)
        <float coarse = {8}, float fine = {1}, uint8 z = {0}> {
        p = QuantizeLinear(x, coarse, z)  d = DequantizeLinear(p, coarse, z)
        q = QuantizeLinear(d, fine, z)  y = DequantizeLinear(q, fine, z) }"""
    x = np.array([3, 13, 42])
    return Model(graph, 19, x=x).run, np.rint(x / 8) * 8


def onnxruntime_11107():
    graph = """(float[3] x) => (float[N] y) <int64[1] back = {-1}, int64[1] axes = {0},
        int64[1] end = {9223372036854775807}> { y = Slice(x, back, end, axes, back) }"""
    x = np.array([1, 2, 3])
    return Model(graph, 13, x=x).run, x[-1 : 2**63 - 1 : -1]


def onnxruntime_18227():
    graph = """(float16[2] x, float16[1] c) => (int64[1] y) {
        a = Add(x, c)  d = Cast<to = 11>(a)  y = ArgMax(d) }"""
    # Both sums round to 1024, and the first of equal values wins.
    x, c = np.float16([0.125, 0.25]), np.float16([1024])
    return Model(graph, 14, x=x, c=c).run, [np.argmax(x + c)]


def onnxruntime_11232():
    graph = "(float x) => (int64[R,N] y) { y = NonZero(x) }"
    return Model(graph, 13, x=7).run, np.zeros((0, 1))


def onnxruntime_27160():
    graph = "(float[2] x) => (float[2] y) { y = LpNormalization(x) }"
    return Model(graph, 22, x=[3, 4]).run, [0.6, 0.8], "Could not find an impl"


def onnxruntime_16163():
    graph = """(float[1,400,1] x) => (float[1,1,201,2] y)
        <int64 length = {400}> { y = STFT(x, length, , length) }"""
    # One strong tone, and an impulse that gives every other bin a magnitude of 1.
    x = np.float32(4 * np.cos(np.arange(400) * np.pi / 4 + 1))
    x[1] += 1
    spectrum = np.fft.rfft(x.astype(np.float64))
    model = Model(graph, 17, x=x)

    def magnitudes():
        return np.linalg.norm(model.run()[0, 0], axis=-1)

    return magnitudes, np.abs(spectrum)


def onnxruntime_27897():
    graph = """(uint8[2,2] a, int8[2,2] b, uint8[2] z) => (int32[2,2] y) {
        y = MatMulInteger(a, b, z) }"""
    a, b, z = np.array([[3, 4], [5, 9]]), [[1, -2], [3, 5]], [[1], [2]]
    return Model(graph, 18, a=a, b=b, z=z).run, (a - z) @ b, "must be a scalar"


def onnxruntime_32105():
    graph = """(float[2,2] x, int64[1,1] s) => (float[4] y) <int64[1] flat = {1}> {
        r = Reshape(s, flat)  y = Reshape(x, r) }"""
    x = [1, 2, 3, 4]
    return Model(graph, 18, x=x, s=4).run, x, "_new_reshape"


def onnxruntime_29020():
    graph = """(float[1,1,1,2] q, float[1,1,3,2] k, float[1,1,3,2] v) => (float[1,1,1,2] y) {
        y = Attention<is_causal = 1>(q, k, v) }"""
    # With no past, the first query sees only the first key.
    v = np.arange(1, 7).reshape(1, 1, 3, 2)
    return Model(graph, 23, q=1, k=1, v=v).run, v[:, :, :1]


def onnxruntime_6146():
    graph = """(float[1,1,2,2] x, float[1,4] box, int64[1] batch) => (float[1,1,1,1] y) {
        y = RoiAlign<mode = "max", sampling_ratio = 2>(x, box, batch) }"""
    # Every interpolated sample of an even image has the image's value.
    return Model(graph, 16, x=8, box=[0.5, 0.5, 1.5, 1.5]).run, [[[[8]]]]


def onnxruntime_32191():
    graph = """(bool[2] c, float[2] a, float[2] b) => (float[2] y) {
        w = Where(c, a, b)  y = Reciprocal(w) }"""
    # The reciprocal shows the sign of the zero.
    return Model(graph, 18, c=[1, 0], a=-0.0, b=2).run, [-np.inf, 0.5]


def onnxruntime_28262():
    graph = """(uint64[2] x, uint64[2] n) => (uint64[2] y) {
        y = BitShift<direction = "RIGHT">(x, n) }"""
    return Model(graph, 18, x=[9, 77], n=[64, 1]).run, [9 >> 64, 77 >> 1]


def onnxruntime_16449():
    graph = """(float16[2] x) => (float16[2] y) {
        y = RandomNormalLike<mean = 3.0, scale = 1e-6>(x) }"""
    # So little spread rounds away in float16.
    return Model(graph, 1).run, [3, 3], "Mismatched attribute type"


def onnxruntime_28130():
    graph = """(uint8[1,1] x) => (uint8[1,1] y)
        <float s = {1}, uint8 z = {0}, int8 v = {0}, int8[1,1] w = {2}, int32[1] b = {10}> {
        d = DequantizeLinear(x, s, z)  k = DequantizeLinear(w, s, v)  e = DequantizeLinear(b, s)
        g = Gemm<alpha = 3.0>(d, k, e)  y = QuantizeLinear(g, s, z) }"""
    return Model(graph, 19, x=5).run, [[3 * 5 * 2 + 10]]


def onnxruntime_25001():
    graph = """(int32[2] x) => (float[1,2] y)
        <float s = {0.5}, int32 z = {0}, int64[2] shape = {1, 2}> {
        d = DequantizeLinear(x, s, z)  y = Reshape(d, shape) }"""
    return Model(graph, 19, x=[3, -8]).run, [[1.5, -4]], "(QuantizeLinear)"


def onnxruntime_24819():
    graph = """(float[1,1,4] x) => (float[1,1,2] y) {
        y = MaxPool<kernel_shape = [2], strides = [2]>(x) }"""
    return Model(graph, 18, x=[np.nan, np.nan, 1, 2]).run, [[[np.nan, 2]]]
