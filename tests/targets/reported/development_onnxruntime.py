"""Reproducers for the ONNX Runtime rows of development.tsv."""

import math

import numpy as np
from onnxruntime_model import Model

# Normalises x over its last axis, into n.
NORM = """
    two = Constant<value = float {2}>()  epsilon = Constant<value = float {1e-5}>()
    m = ReduceMean<axes = [-1]>(x)  c = Sub(x, m)  p = Pow(c, two)
    v = ReduceMean<axes = [-1]>(p)  e = Add(v, epsilon)  d = Sqrt(e)  n = Div(c, d)"""


def normalised(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def onnxruntime_17564():
    graph = """(float[1,4] x) => (float[1,4] y) <float[2] scales = {1, 1.2}> {
        y = Resize<mode = "linear", coordinate_transformation_mode = "asymmetric">(x, , scales) }"""
    x = [10, 20, 40, 80]
    return Model(graph, 18, x=x).run, [np.interp(np.arange(4) / 1.2, range(4), x)]


def onnxruntime_32228():
    graph = """(float[2,2] x, float[2,2] w, float[2] b) => (float[2,2] y) {
        t = Transpose<perm = [0, 1]>(x)  p = MatMul(t, w)  y = Add(p, b) }"""
    x, w = np.array([[1, 2], [3, 4]]), np.array([[5, 6], [7, 8]])
    return Model(graph, 18, x=x, w=w, b=1).run, x @ w + 1


def onnxruntime_28491():
    graph = """() => (float[1,3] y) <int8[3] q = {-8, 2, 6}, float s = {0.5}, int64[2] to = {1, 3}> {
        d = DequantizeLinear(q, s)  y = Reshape(d, to) }"""
    return Model(graph, 19).run, np.array([[-8, 2, 6]]) * 0.5


def onnxruntime_28462():
    x = [math.nan, 1]
    model = Model("(float[2] x) => (float[2] y) { y = Erf(x) }", 18, x=x)
    return model.run, [math.erf(value) for value in x]


def onnxruntime_31980():
    graph = "(float[3,1] x) => (float[3,4] y) <float[4] g = {1, 2, 3, 4}> { %s y = Mul(g, n) }"
    x = np.array([[1], [2], [4]])
    right = normalised(x) * [1, 2, 3, 4]
    return Model(graph % NORM, 17, x=x).run, right, "SimplifiedLayerNormalization"


def onnxruntime_28348():
    graph = """(float[0,4,3] x) => (float[A,B,C] y)
        <int64[3] first = {2, 6, -1}, int64[3] second = {0, 0, 5}> {
        r = Reshape(x, first)  y = Reshape<allowzero = 1>(r, second) }"""
    return Model(graph, 18).run, np.zeros((0, 0, 5))


def onnxruntime_16401():
    graph = """(float[3] x) => (float[6] y) <int64[2] pads = {3, 0}> {
        y = Pad<mode = "reflect">(x, pads) }"""
    x = [11, 22, 33]
    return Model(graph, 18, x=x).run, np.pad(x, (3, 0), "reflect")


def onnxruntime_31147():
    graph = "(float[3] x) => (float[3] y) <float g = {3}> { %s y = Mul(n, g) }"
    x = np.array([1, 2, 6])
    return Model(graph % NORM, 17, x=x).run, normalised(x) * 3, "is not a graph input"


def onnxruntime_28461():
    graph = "(float[3] x) => (float[1] y) { y = ReduceLogSumExp(x) }"
    x = np.full(3, -np.inf)
    return Model(graph, 18, x=x).run, np.logaddexp.reduce(x, keepdims=True)


def onnxruntime_10083():
    graph = """(float[1,1,5] x) => (float[1,1,N] y) {
        y = MaxPool<kernel_shape = [2], strides = [2], auto_pad = "VALID", ceil_mode = 1>(x) }"""
    x = [1, 2, 3, 4, 5]
    # With VALID, the definition counts only whole windows in either mode.
    return Model(graph, 18, x=x).run, [[[max(x[0:2]), max(x[2:4])]]]


def onnxruntime_28447():
    graph = """(uint8[1,1,1,1] x) => (uint8[1,2,1,1] y) <float s = {1}, uint8 z = {0},
        uint8[2,1,1,1] w = {9, 9}, float[2] ws = {1, 1}, uint8[2] wz = {2, 4}> {
        y = QLinearConv(x, s, z, w, ws, wz, s, z) }"""
    right = np.reshape(3 * (9 - np.array([2, 4])), (1, 2, 1, 1))
    return Model(graph, 18, x=3).run, right, "zero point of per-channel filter"


def onnxruntime_32132():
    graph = """(uint8[4] a, uint8[4] b) => (uint8[4] y)
        <float s = {1}, uint8 z = {0}, float ys = {2}, uint8 yz = {1}> {
        p = DequantizeLinear(a, s, z)  q = DequantizeLinear(b, s, z)
        r = Add(p, q)  y = QuantizeLinear(r, ys, yz) }"""
    # Every step is exact in float, and each sum lies halfway between two levels.
    a = np.array([0, 2, 4, 6])
    return Model(graph, 19, a=a, b=1).run, np.rint((a + 1) / 2) + 1


def onnxruntime_28489():
    graph = (
        "(float[3] x) => (float[3] y) <float[1] slope = {0.5}> { y = PRelu(x, slope) }"
    )
    x = np.array([np.inf, -np.inf, -2])
    return Model(graph, 18, x=x).run, np.where(x < 0, x * 0.5, x)


def onnxruntime_20582():
    graph = """(float[1,1,5] x, float[1,1,3] w) => (float[1,1,5] y) {
        y = Conv<auto_pad = "SAME_UPPER", dilations = [2]>(x, w) }"""
    x = [1, 2, 3, 4, 5]
    right = [[np.correlate(x, [1, 0, 2, 0, 3], "same")]]
    return Model(graph, 18, x=x, w=[1, 2, 3]).run, right, "Dilation not supported"


def onnxruntime_2463():
    graph = """(float[2,1,1,1] x) => (float[4,1,1,1] y) <float[4] scales = {2, 1, 1, 1}> {
        y = Resize<mode = "linear">(x, , scales) }"""
    right = np.interp((np.arange(4) + 0.5) / 2 - 0.5, [0, 1], [4, 8])
    return Model(graph, 18, x=[4, 8]).run, right.reshape(4, 1, 1, 1), "only support"


def opencv_26456():
    graph = """(float[2,1,1] x, float[1,4,1] w, float[1,4,1] r) => (float[2,1,1,1] y) {
        y = LSTM<hidden_size = 1, layout = 1>(x, w, r) }"""
    # One step from a zero state, with all weights 1, so that the three gates are equal.
    x = np.array([1, 2])
    gate = 1 / (1 + np.exp(-x))
    right = gate * np.tanh(gate * np.tanh(x))
    return Model(graph, 18, x=x, w=1, r=1).run, right.reshape(2, 1, 1, 1), "layout"


def onnxruntime_13418():
    graph = "(double[3] x) => (bool[3] y) { i = Cast<to = 6>(x)  y = Cast<to = 9>(i) }"
    x = np.array([0.25, -0.75, 1.5])
    return Model(graph, 18, x=x).run, np.trunc(x) != 0


def onnxruntime_32413():
    graph = """(float[2] x) => (float[2] y) <float one = {1}> {
        i = Identity(x)  r = Div(one, one)  y = Mul(i, r) }"""
    return Model(graph, 18, x=[3, 5]).run, [3, 5], "is not a graph input"


def onnxruntime_30513():
    graph = """(float[2,2] x) => (float[2,2] y)
        <float two = {2}, float epsilon = {1e-5}, float[2] g = {2, 3}> {
        m = ReduceMean<axes = [-1], keepdims = 0>(x)  c = Sub(x, m)  p = Pow(c, two)
        v = ReduceMean<axes = [-1], keepdims = 0>(p)  e = Add(v, epsilon)  d = Sqrt(e)
        n = Div(c, d)  y = Mul(n, g) }"""
    x = np.array([[1, 3], [8, 20]])
    centred = x - x.mean(-1)
    right = centred / np.sqrt((centred**2).mean(-1) + 1e-5) * [2, 3]
    return Model(graph, 17, x=x).run, right


def onnxruntime_28448():
    graph = """(int8[1,1,1,2] x) => (int8[1,1,1,4] y)
        <float s = {1}, int8 z = {0}, int64[4] sizes = {1, 1, 1, 4}> {
        d = DequantizeLinear(x, s, z)  r = Resize<mode = "linear">(d, , , sizes)
        y = QuantizeLinear(r, s, z) }"""
    # No value lies halfway between two levels.
    exact = np.interp((np.arange(4) + 0.5) / 2 - 0.5, [0, 1], [2, 7])
    return Model(graph, 19, x=[2, 7]).run, [[[np.rint(exact)]]]


def onnxruntime_25234():
    graph = """(float[1,1,4,2] x) => (float[1,1,H,W] y) {
        y = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(x) }"""
    return Model(graph, 18).run, np.zeros((1, 1, (4 - 3) // 2 + 1, (2 - 3) // 2 + 1))


def onnxruntime_801():
    graph = """(float[1,1,4] x) => (float[1,1,3] y) {
        y = AveragePool<kernel_shape = [2], strides = [2], pads = [2, 0], count_include_pad = 1>(x) }"""
    x = [2, 4, 8, 16]
    right = [[np.pad(x, (2, 0)).reshape(3, 2).mean(1)]]
    return Model(graph, 18, x=x).run, right, "smaller than kernel"


def onnxruntime_18654():
    graph = '(float[3,2,5] x) => (float[5,3] y) { y = Einsum<equation = "abc->ca">(x) }'
    x = np.arange(30).reshape(3, 2, 5)
    return Model(graph, 18, x=x).run, x.sum(1).T, "size does not match"


def onnxruntime_24681():
    graph = """(float[1,1,3,1] x) => (float[1,1,3,1] y) {
        y = AveragePool<kernel_shape = [3, 1], auto_pad = "SAME_LOWER", count_include_pad = 1>(x) }"""
    x = [3, 6, 12]
    right = np.convolve(x, np.ones(3) / 3, "same")
    return Model(graph, 19, x=x).run, right.reshape(1, 1, 3, 1)


def onnxruntime_27455():
    graph = """(float[1,1,3] x, float[1,1,3] skip) => (float[1,1,3] y)
        <float[1,1,3] g = {1, 2, 3}, float[1,1,3] b = {4, 4, 4}> {
        a = Add(x, skip)  y = LayerNormalization(a, g, b) }"""
    x, skip = np.array([[[1, 2, 6]]]), [0, 3, 1]
    a = x + skip
    right = (a - a.mean()) / np.sqrt(a.var() + 1e-5) * [1, 2, 3] + 4
    return Model(graph, 18, x=x, skip=skip).run, right, "gamma is expected"


def onnxruntime_10936():
    graph = """(double[3] x) => (double[3] y) <double low = {-2}, double high = {4}> {
        r = Relu(x)  y = Clip(r, low, high) }"""
    x = [-1, 3, 7]
    return Model(graph, 14, x=x).run, np.clip(x, 0, 4), "Unexpected data type for Clip"


def onnxruntime_26717():
    def norm(x, y):
        return f"""p{y} = Pow({x}, two)  m{y} = ReduceMean<axes = [-1]>(p{y})
            e{y} = Add(m{y}, epsilon)  d{y} = Sqrt(e{y})  n{y} = Div({x}, d{y})
            {y} = Mul(n{y}, g{y})"""

    # The text syntax gives a float16 by its bits: these are 2, about 1e-5, 1 and 4.
    graph = f"""(float16[1,1,2] x) => (float16[1,1,2] y)
        <float16 two = {{16384}}, float16 epsilon = {{168}},
         float16[2] gt = {{15360, 15360}}, float16[2] gy = {{17408, 17408}}> {{
        {norm("x", "t")}  {norm("t", "y")} }}"""
    # Values of equal size normalise to their signs.
    x = [[[8, -8]]]
    return Model(graph, 14, x=x).run, np.sign(x) * 4, "InsertedPrecisionFreeCast"


def onnxruntime_16203():
    graph = """(float[1,1,4] x) => (float[1,1,3] y) { y = AveragePool
        <kernel_shape = [3], strides = [2], pads = [1, 1], ceil_mode = 1, count_include_pad = 1>(x) }"""
    x = [3, 6, 12, 24]
    right = [[[np.pad(x, 1)[start : start + 3].mean() for start in (0, 2, 4)]]]
    return Model(graph, 18, x=x).run, right


def onnxruntime_11895():
    graph = "(float[0,3] x, float[3] v) => (float[0] y) { y = MatMul(x, v) }"
    return Model(graph, 18).run, np.zeros((0, 3)) @ np.zeros(3), "cannot broadcast"


def onnxruntime_32421():
    graph = """(double[2] x) => (double[2] y) <double k = {1.702}> {
        a = Mul(x, k)  s = Sigmoid(a)  y = Mul(x, s) }"""
    x = np.array([-1, 2])
    return Model(graph, 18, x=x).run, x / (1 + np.exp(-1.702 * x)), "QuickGelu"


def onnxruntime_21935():
    graph = """(float[256] x, float[256] g, float[256] b) => (float[256] y) {
        y = LayerNormalization(x, g, b) }"""
    # Equal values normalise to 0, which leaves the bias.
    return Model(graph, 18, x=1234, g=1, b=5).run, np.full(256, 5)


def onnxruntime_18156():
    graph = """(float[1,8,1] x) => (float[1,1,3,3,3] y)
        <int64[3] image = {3, 3, 3}, int64[3] block = {2, 2, 2}> {
        y = Col2Im<dilations = [2, 2, 2]>(x, image, block) }"""
    x, right = np.arange(1, 9), np.zeros((1, 1, 3, 3, 3))
    right[0, 0, ::2, ::2, ::2] = x.reshape(2, 2, 2)
    return Model(graph, 18, x=x).run, right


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
