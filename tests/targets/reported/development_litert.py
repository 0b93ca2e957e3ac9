"""Reproducers for the LiteRT rows of development.tsv."""

from functools import partial

import numpy as np
from flat_model import constant, floats, given, ints, node
from litert_faults import BUILTIN, XNNPACK, run


def tensorflow_120293():
    a, b = [np.nan, 2], [2, np.nan]
    y = node("MINIMUM", [floats(a), floats(b)], (2,))
    return partial(run, XNNPACK, y), np.minimum(a, b)


def tensorflow_45312():
    y = node("DIV", [floats([3, -3]), constant(np.float32([0]))], (2,), Div={})
    return partial(run, BUILTIN, y), [np.inf, -np.inf]


def tensorflow_124845():
    a = np.arange(32).reshape(2, 1, 2, 1, 2, 1, 2, 1, 2)
    b = np.arange(16).reshape(1, 2, 1, 2, 1, 2, 1, 2, 1)
    y = node("ADD", [floats(a), floats(b)], (2,) * 9, Add={})
    return partial(run, XNNPACK, y), a + b


def tensorflow_53763():
    x, w = np.full((1, 1024), 32000, np.int16), np.full((1, 1024), 125, np.int8)
    operands = [given(x, 1), constant(w, 1), None]
    y = node("FULLY_CONNECTED", operands, (1, 1), None, 2**18, FullyConnected={})
    return partial(run, XNNPACK, y), x.astype(np.int64) @ w.T / 2**18


def tensorflow_118529():
    x = floats([-1e30, 2])
    y = node("MUL", [x, node("LOGISTIC", [x], (2,))], (2,), Mul={})
    return partial(run, XNNPACK, y), x.data * (1 + np.tanh(x.data / 2)) / 2


def xnnpack_11036():
    x, w = np.reshape([1, 2, 3], (1, 1, 1, 1, 1, 1, 3)), np.float32([[4, 5, 6]])
    operands, options = [floats(x), constant(w), None], {"keep_num_dims": True}
    y = node("FULLY_CONNECTED", operands, (1,) * 7, FullyConnected=options)
    return partial(run, XNNPACK, y), x @ w.T, "failed to delegate FULLY_CONNECTED"


def tensorflow_120299():
    x = [1, np.nan]
    return partial(run, XNNPACK, node("EXP", [floats(x)], (2,))), np.exp(x)


def tensorflow_120298():
    x = [1, np.nan, 3]
    y = node("REDUCE_MAX", [floats(x), ints([0])], (), Reducer={})
    return partial(run, XNNPACK, y), np.max(x)


def tensorflow_120296():
    x = np.reshape([1, 2, np.nan, 4], (1, 2, 2, 1))
    window = {"filter_width": 2, "filter_height": 2, "stride_w": 2, "stride_h": 2}
    options = {"padding": "VALID", **window}
    y = node("AVERAGE_POOL_2D", [floats(x)], (1, 1, 1, 1), Pool2D=options)
    return partial(run, XNNPACK, y), x.mean(keepdims=True)


def onnxsim_1436():
    x, order = np.arange(1, 9).reshape(1, 2, 2, 2), [0, 3, 1, 2]
    t = node("TRANSPOSE", [floats(x), ints(order)], x.shape)
    y = node("BATCH_MATMUL", [t, t], x.shape, BatchMatMul={})
    return partial(run, XNNPACK, y), x.transpose(order) @ x.transpose(order)


def tensorflow_62679():
    x = [1, 2]
    return partial(run, XNNPACK, node("REVERSE_V2", [floats(x), ints([])], (2,))), x
