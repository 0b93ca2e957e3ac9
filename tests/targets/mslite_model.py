"""Builds .ms files and runs them on MindSpore Lite, with nothing of Lockstep's in between.

The wheel has no builder, so this lays out the FlatBuffer itself.
"""

import multiprocessing
import struct
import tempfile
from dataclasses import dataclass

import mindspore_lite as lite
import numpy as np

TYPE_IDS = {
    "bool": 30,
    "int8": 32,
    "int32": 34,
    "int64": 35,
    "float16": 42,
    "float32": 43,
}
NHWC = np.int32(1)
QUANT_DTYPE_CAST = 113


class Table(tuple):
    """Fields by slot: a NumPy scalar, an array, a string, a Table, a list of them, or None."""


class Unaligned(bytes):
    """A vector of bytes that starts 4 past a multiple of 8."""


def append(file, item):
    """Returns where the item starts. What it refers to comes after it."""

    def refer(place, child):
        file[place : place + 4] = struct.pack("<I", append(file, child) - place)

    file += bytes(-len(file) % 8)
    if isinstance(item, Table):
        places = [0 if each is None else 8 + 8 * k for k, each in enumerate(item)]
        vtable, size = len(file), 8 + 8 * len(item)
        file += struct.pack(f"<{2 + len(item)}H", 4 + 2 * len(item), size, *places)
        file += bytes(-len(file) % 8)
        start = len(file)
        file += struct.pack("<i", start - vtable).ljust(size, b"\0")
        for place, field in zip(places, item):
            if isinstance(field, np.generic):
                file[start + place : start + place + field.nbytes] = field.tobytes()
            elif field is not None:
                refer(start + place, field)
        return start
    file += bytes(0 if isinstance(item, Unaligned) else 4)
    start = len(file)
    file += struct.pack("<I", len(item))
    if isinstance(item, list):
        file += bytes(4 * len(item))
        for k, table in enumerate(item):
            refer(start + 4 + 4 * k, table)
    else:
        file += item.encode() + b"\0" if isinstance(item, str) else bytes(item)
    return start


@dataclass(eq=False)
class Tensor:
    """`steps` is scales and zero points. A result has a node, and a value for its dtype."""

    value: np.ndarray
    steps: tuple = None
    constant: bool = False
    node: tuple = None
    dims: tuple = None
    storage: type = bytes

    def table(self, name):
        steps = self.steps and [
            Table([np.float64(scale), np.int32(zero), *[None] * 4, np.bool_(True)])
            for scale, zero in np.broadcast(*self.steps)
        ]
        kind = (
            np.int32(0 if self.constant else 2),
            np.int32(TYPE_IDS[self.value.dtype.name]),
        )
        dims = np.int32(self.value.shape if self.dims is None else self.dims)
        data = self.storage(self.value.tobytes()) if self.constant else None
        return Table([*kind, dims, NHWC, None, None, data, steps, None, name])


def given(value, dtype="f", steps=None, dims=None):
    return Tensor(np.array(value, dtype), steps, dims=dims)


def constant(value, dtype="i", steps=None, storage=bytes):
    return Tensor(np.array(value, dtype), steps, constant=True, storage=storage)


def node(tag, inputs, fields=(), dtype=None, steps=None, count=None):
    """Its result, or a list of `count` results. They are like the first input unless given."""
    results = []
    for _ in range(count or 1):
        value = np.zeros(1, dtype or inputs[0].value.dtype)
        own_steps = steps if steps or dtype else inputs[0].steps
        results.append(
            Tensor(value, own_steps, node=(tag, fields, inputs, results), dims=[-1])
        )
    return results if count else results[0]


def encode(outputs):
    """The file, and the values of its inputs."""
    tensors, nodes = [], []

    def indices(some):
        return np.uint32([tensors.index(tensor) for tensor in some])

    def visit(tensor):
        if tensor in tensors:
            return
        if not tensor.node:
            tensors.append(tensor)
            return
        tag, fields, inputs, results = tensor.node
        for each in inputs:
            visit(each)
        tensors.extend(results)
        primitive = Table([np.uint8(tag), Table(fields)])
        has_weights = any(each.constant and each.steps for each in inputs)
        in_steps = tensor.steps or tag == QUANT_DTYPE_CAST
        quantized = np.int32(5 if in_steps else 4 if has_weights else 0)
        name = f"node_{len(nodes)}"
        nodes.append(
            Table([name, None, primitive, indices(inputs), indices(results), quantized])
        )

    for output in outputs:
        visit(output)
    inputs = [tensor for tensor in tensors if not tensor.node and not tensor.constant]
    ends = indices(inputs), indices(outputs)
    tables = [tensor.table(f"tensor_{k}") for k, tensor in enumerate(tensors)]
    subgraph = Table(
        ["main", *ends, np.arange(len(nodes), dtype="I"), indices(tensors)]
    )
    root = Table(
        ["main", "MindSpore Lite 2.0.0", None, *ends, None, nodes, tables, [subgraph]]
    )
    file = bytearray(b"\0\0\0\0MSL2")
    file[:4] = struct.pack("<I", append(file, root))
    return bytes(file), [tensor.value for tensor in inputs]


def predict(path, arrays, later=None):
    """With `later`, the results of a second run on those inputs."""
    context = lite.Context()
    context.target = ["cpu"]
    context.cpu.thread_num = 1
    model = lite.Model()
    model.build_from_file(path, lite.ModelType.MINDIR_LITE, context)
    tensors = model.get_inputs()
    if any(-1 in tensor.shape for tensor in tensors):
        model.resize(tensors, [list(array.shape) for array in arrays])
    for inputs in [arrays, later] if later else [arrays]:
        for tensor, array in zip(tensors, inputs):
            tensor.set_data_from_numpy(array)
        outputs = model.predict(tensors)
    return [output.get_data_to_numpy().copy() for output in outputs]


def run_here(*outputs, later=None):
    """The value of the last output."""
    model, arrays = encode(outputs)
    with tempfile.NamedTemporaryFile(suffix=".ms") as file:
        file.write(model)
        file.flush()
        return predict(file.name, arrays, later)[-1]


def apart(work, *arguments):
    """A process that has run a model has threads, and a fork of it would hang."""
    with multiprocessing.Pool(1) as pool:
        return pool.apply_async(work, arguments).get(timeout=60)


def run(*outputs):
    return apart(run_here, *outputs)
