"""Reproducers for the ONNX Runtime rows of set_aside.tsv."""

import numpy as np
from onnxruntime_model import Model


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
