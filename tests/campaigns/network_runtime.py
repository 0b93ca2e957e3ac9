"""An adapter with a NumPy runtime for the small networks of deep_networks.py.

Its argument is Python code that may replace `on_node` and `on_run`, and so plant a fault.
"""

import math
import sys

import ml_dtypes  # noqa: F401
import numpy as np
from deep_networks import DTYPES
from lockstep_adapter import Unsupported, serve
from onnx_files import fields_of


def quantize(x, scale, zero):
    limits = np.iinfo(zero.dtype)
    return (np.rint(x / scale) + zero).clip(limits.min, limits.max).astype(zero.dtype)


KERNELS = {
    "Add": np.add,
    "ArgMax": lambda x: x.argmax(-1, keepdims=True),
    "DequantizeLinear": lambda q, scale, zero: (np.float32(q) - zero) * scale,
    "Div": np.divide,
    "Erf": lambda x: np.vectorize(math.erf)(x).astype(x.dtype),
    "Gather": lambda table, rows: table[rows],
    "Halve": lambda x: x / 2,
    "MatMul": np.matmul,
    "Mul": np.multiply,
    "NonZero": lambda x: np.int64(np.nonzero(x)),
    "QuantizeLinear": quantize,
    "RandomNormalLike": lambda x: np.float32(np.random.normal(size=x.shape)),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sin": np.sin,
}


def texts(values):
    return [value.decode() for value in values]


def array_of(tensor):
    return np.frombuffer(tensor[9][0], DTYPES[tensor[2][0]]).reshape(tensor[1])


class Model:
    def __init__(self, request):
        graph = fields_of(fields_of(request.model)[7][0])
        self.request = request
        self.values = {
            weight[8][0].decode(): array_of(weight)
            for weight in map(fields_of, graph[5])
        }
        self.nodes = []
        for node in map(fields_of, graph[1]):
            op, result = node[4][0].decode(), node[2][0].decode()
            if op == "Constant":
                self.values[result] = array_of(fields_of(fields_of(node[5][0])[5][0]))
            else:
                self.nodes.append((op, texts(node[1]), result))
        if lacking := {op for op, _, _ in self.nodes} - KERNELS.keys():
            raise Unsupported(f"it lacks {sorted(lacking)}")
        self.inputs, self.outputs = (
            texts(fields_of(value)[1][0] for value in graph[number])
            for number in (11, 12)
        )

    def hides(self, *names):
        """Whether it could fuse the nodes around these results."""
        return all(name in self.values and name not in self.outputs for name in names)

    def __call__(self, inputs):
        values = self.values
        values.update(zip(self.inputs, inputs, strict=True))
        for op, operands, result in self.nodes:
            arrays = [values[name] for name in operands]
            planted = on_node(self, op, result, arrays)
            values[result] = KERNELS[op](*arrays) if planted is None else planted
        outputs = [np.array(values[name]) for name in self.outputs]
        return on_run(self, outputs) or outputs


def on_node(model, op, result, operands):
    """It may return another result."""


def on_run(model, outputs):
    """It may raise, or return other outputs."""


exec(sys.argv[1])  # noqa: S102
serve(load=Model, version="1.0", passes=["fold", "fuse"])
