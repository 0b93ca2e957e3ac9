"""Reproducers for the LiteRT rows of set_aside.tsv."""

from functools import partial

import numpy as np
from flat_model import constant, floats, ints, node
from litert_faults import XNNPACK, run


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
