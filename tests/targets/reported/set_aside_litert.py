"""Reproducers for the LiteRT rows of set_aside.tsv."""

from functools import partial

import numpy as np
from flat_model import constant, given, node
from litert_faults import XNNPACK, run


def tensorflow_60815():
    # The operands cancel, so calibration would give the sum a tiny scale.
    a, b = given(np.int8([1, 5]), 1.0), given(np.int8([-1, -5]), 1.0)
    y = node("ADD", [a, b], (2,), scale=1e-7, Add={})
    return partial(run, XNNPACK, y), [0, 0]


def tensorflow_75702():
    x, weights = given(np.int8([[1, 1]]), 1.0), np.int8([[1, -1], [1, 0]])
    operands = [x, constant(weights, 1.0), constant(np.int32([0, 0]), 1.0)]
    y = node("FULLY_CONNECTED", operands, (1, 2), scale=1 / 512, FullyConnected={})
    return partial(run, XNNPACK, y), [[0, 127]], "failed to create XNNPACK runtime"
