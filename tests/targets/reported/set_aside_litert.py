"""Reproducers for the LiteRT rows of set_aside.tsv."""

from functools import partial

import numpy as np
from flat_model import floats, ints, node
from litert_faults import XNNPACK, run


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
