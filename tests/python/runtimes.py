"""Targets that are Python functions, and a model for them."""

import os

import lockstep
import numpy as np
from onnx_files import field, fields_of, onnx_graph

KERNELS = {
    b"Abs": np.abs,
    b"Neg": np.negative,
    b"Floor": np.floor,
    b"Identity": np.copy,
}
X = np.array([-1.5, 2.25], np.float32)


def model(name=b"rounding", middle=b"Floor"):
    """y = abs(floor(-x)), whose middle node has this name."""
    nodes = [
        (b"Neg", [b"x"], b"a", field(3, b"first")),
        (middle, [b"a"], name, field(3, name)),
        (b"Abs", [name], b"y", field(3, b"last")),
    ]
    return onnx_graph(nodes, [b"x"])


def right(file, inputs, kernels=KERNELS):
    graph = fields_of(fields_of(file)[7][0])
    if graph[5]:
        raise lockstep.Unsupported("it takes no weights")
    names, outputs = ([fields_of(value)[1][0] for value in graph[k]] for k in (11, 12))
    values = dict(zip(names, inputs, strict=True))
    for node in map(fields_of, graph[1]):
        if node[4][0] not in kernels:
            raise lockstep.Unsupported(node[4][0])
        values[node[2][0]] = kernels[node[4][0]](values[node[1][0]])
    return [values[name] for name in outputs]


def truncates(file, inputs):
    return right(file, inputs, KERNELS | {b"Floor": np.trunc})


def crashes(file, inputs):
    os.abort()


def runs_nothing(file, inputs):
    raise lockstep.Unsupported("the driver is not loaded")
