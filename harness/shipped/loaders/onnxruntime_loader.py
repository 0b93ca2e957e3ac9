from __future__ import annotations

import ctypes
from typing import Any, Callable  # noqa: UP035

import numpy as np

# ONNX's numbers for the dtypes that ONNX Runtime does not exchange with NumPy.
RAW_TYPES = {"bfloat16": 16, "uint4": 21, "int4": 22}


def to_ort(array: Any, onnxruntime: Any) -> Any:
    if array.dtype.name not in RAW_TYPES:
        return onnxruntime.OrtValue.ortvalue_from_numpy(array)
    raw: Any = np.frombuffer(array.tobytes(), np.uint8)
    if array.dtype.name != "bfloat16":
        halves = np.append(raw, raw[: raw.size % 2]) & 15
        raw = halves[::2] | halves[1::2] << 4
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(
        array.shape, RAW_TYPES[array.dtype.name]
    )
    ctypes.memmove(value.data_ptr(), raw.tobytes(), raw.size)
    return value


def from_ort(value: Any) -> Any:
    name = value.data_type()[len("tensor(") : -1]
    if name not in RAW_TYPES:
        return value.numpy()
    raw = np.frombuffer(
        ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes()), np.uint8
    )
    if name != "bfloat16":
        raw = np.stack([raw & 15, raw >> 4], 1).ravel()[: int(np.prod(value.shape()))]
    return raw.view(name).reshape(value.shape())


def load(path: str, threads: int, optimization: str) -> Callable[[Any], Any]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    level = (
        "DISABLE_ALL" if optimization == "none" else f"ENABLE_{optimization.upper()}"
    )
    options.graph_optimization_level = getattr(
        onnxruntime.GraphOptimizationLevel, f"ORT_{level}"
    )
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]

    def run(inputs: list[Any]) -> list[Any]:
        feeds = {name: to_ort(x, onnxruntime) for name, x in zip(names, inputs)}
        return [from_ort(value) for value in session.run_with_ort_values(None, feeds)]

    return run
