from __future__ import annotations

import ctypes
import os
from typing import Any, Callable  # noqa: UP035

import numpy as np

# ONNX's numbers for the dtypes that ONNX Runtime does not exchange with NumPy.
RAW_TYPES = {
    "bfloat16": 16,
    "float8_e4m3fn": 17,
    "float8_e4m3fnuz": 18,
    "float8_e5m2": 19,
    "float8_e5m2fnuz": 20,
    "uint4": 21,
    "int4": 22,
    "float4_e2m1fn": 23,
    "float8_e8m0fnu": 24,
    "uint2": 25,
    "int2": 26,
}
RAW_NAMES = {number: name for name, number in RAW_TYPES.items()}
# The bits of those that share a byte, which they fill from its low end.
BITS = {"uint4": 4, "int4": 4, "float4_e2m1fn": 4, "uint2": 2, "int2": 2}


def to_ort(array: Any, onnxruntime: Any) -> Any:
    name = array.dtype.name
    if name not in RAW_TYPES and array.size == 0:
        # Its own empty tensors have no address, and NumPy's do.
        return onnxruntime.OrtValue.ortvalue_from_shape_and_type(
            array.shape, array.dtype
        )
    if name not in RAW_TYPES:
        return onnxruntime.OrtValue.ortvalue_from_numpy(array)
    codes = np.frombuffer(array.tobytes(), np.uint8)[:, None]
    bits = np.unpackbits(codes, 1, BITS.get(name, 8), bitorder="little")
    raw = np.packbits(bits, bitorder="little")
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(
        array.shape, RAW_TYPES[name]
    )
    ctypes.memmove(value.data_ptr(), raw.tobytes(), raw.size)
    return value


def from_ort(value: Any) -> Any:
    if value.element_type() not in RAW_NAMES:
        return value.numpy()
    name = RAW_NAMES[value.element_type()]
    raw = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    bits = np.unpackbits(np.frombuffer(raw, np.uint8), bitorder="little")
    codes = np.packbits(bits.reshape(-1, BITS.get(name, 8)), 1, bitorder="little")
    return (
        codes.ravel().view(name)[: int(np.prod(value.shape()))].reshape(value.shape())
    )


def load(
    path: str, threads: int, optimization: str, reload_optimized: bool = False
) -> Callable[[Any], Any]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Heap checks see no overrun inside a larger block.
    if "MALLOC_CHECK_" in os.environ:
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    level = (
        "DISABLE_ALL" if optimization == "none" else f"ENABLE_{optimization.upper()}"
    )
    options.graph_optimization_level = getattr(
        onnxruntime.GraphOptimizationLevel, f"ORT_{level}"
    )
    if reload_optimized:
        saved = f"/proc/self/fd/{os.memfd_create('optimized')}"
        options.optimized_model_filepath = saved
        onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        path, options.optimized_model_filepath = saved, ""
        options.graph_optimization_level = (
            onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        )
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]

    def run(inputs: list[Any]) -> list[Any]:
        feeds = {name: to_ort(x, onnxruntime) for name, x in zip(names, inputs)}
        return [from_ort(value) for value in session.run_with_ort_values(None, feeds)]

    return run
