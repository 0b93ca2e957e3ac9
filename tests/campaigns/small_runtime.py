"""An adapter with a runtime of its own, for a few element-wise ONNX operators.

Its argument is Python code that may replace `on_load` and `on_run`, and so plant a fault. With a
second argument, it has only `run`, as the first adapters had.
"""

import itertools
import os  # noqa: F401
import random  # noqa: F401
import sys
import time  # noqa: F401

import ml_dtypes
import numpy as np
from lockstep_adapter import Unsupported, serve
from onnx_files import fields_of

KERNELS = {
    b"Abs": np.abs,
    b"Neg": np.negative,
    b"Floor": np.floor,
    b"Identity": np.copy,
}
DTYPES = {
    1: np.float32,
    3: np.int8,
    6: np.int32,
    10: np.float16,
    11: np.float64,
    16: ml_dtypes.bfloat16,
}


class Model:
    def __init__(self, request):
        file = fields_of(request.model)
        graph = fields_of(file[7][0])
        self.request = request
        self.opset = fields_of(file[8][0])[2][0]
        self.nodes = [fields_of(node) for node in graph[1]]
        self.ops = {node[4][0].decode() for node in self.nodes}
        if not all(op.encode() in KERNELS for op in self.ops):
            raise Unsupported(f"it lacks one of {sorted(self.ops)}")
        self.inputs, self.outputs = (
            [fields_of(value)[1][0] for value in graph[number]] for number in (11, 12)
        )
        self.weights = {
            weight[8][0]: np.frombuffer(weight[9][0], DTYPES[weight[2][0]]).reshape(
                weight[1]
            )
            for weight in map(fields_of, graph[5])
        }
        self.runs = itertools.count()

    def __call__(self, inputs):
        values = self.weights | dict(zip(self.inputs, inputs, strict=True))
        for node in self.nodes:
            values[node[2][0]] = KERNELS[node[4][0]](
                *(values[name] for name in node[1])
            )
        outputs = [np.array(values[name]) for name in self.outputs]
        return on_run(self, next(self.runs), inputs, outputs) or outputs


def on_load(model):
    """It may raise."""


def on_run(model, number, inputs, outputs):
    """It may raise, or return other outputs."""


def load(request):
    model = Model(request)
    on_load(model)
    return model


exec(sys.argv[1])  # noqa: S102
if len(sys.argv) > 2:
    serve(lambda request: load(request)(request.inputs), "1.0")
else:
    serve(load=load, version="1.0")
