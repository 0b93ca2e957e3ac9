"""Runs Circle files on Samsung ONE's runtime, through the C interface of the wheel's library.

The wheel's own Python binding takes neither u8 inputs nor scalars.
"""

import ctypes
import math
import mmap
import os
import tempfile
from importlib.metadata import distribution
from typing import Any

import numpy as np
from lockstep_adapter import Loaded, Request, Unsupported, serve

# In the order of NNFW_TYPE.
DTYPES = ["float32", "int32", "uint8", "bool", "uint8", "int64", "int8", "int16"]
NNFW_MAX_RANK = 6
# An output needs its buffer before a run can tell its size. Pages that stay unused cost nothing.
MOST_OPEN_ELEMENTS = 1 << 24
# GATHER, which ignores batch_dims, can make an output thousands of times too large. Sending those
# would stall a campaign, and smaller ones show the fault as well.
MOST_SURPLUS_ELEMENTS = 1 << 18

wheel = distribution("onert")
library = ctypes.CDLL(str(wheel.locate_file("onert/native/libonert.so")))


class TensorInfo(ctypes.Structure):
    # The library writes every size that a tensor has, beyond NNFW_MAX_RANK too.
    _fields_ = [
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_int32),
        ("dims", ctypes.c_int32 * 64),
    ]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dims[: self.rank])


def check_shape(shape: tuple[int, ...]) -> None:
    """nnfw_set_input_tensorinfo demands this, but nothing does for the shapes in a file."""
    if len(shape) > NNFW_MAX_RANK or 0 in shape:
        raise Unsupported(
            f"its interface takes at most {NNFW_MAX_RANK} axes, and no empty one"
        )


class Session:
    def __init__(self) -> None:
        self.handle = ctypes.c_void_p()
        library.nnfw_create_session(ctypes.byref(self.handle))

    def __del__(self) -> None:
        library.nnfw_close_session(self.handle)

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(library, "nnfw_" + name)(self.handle, *arguments):
            raise RuntimeError(f"nnfw_{name} gave the status {status}")

    def load(self, model: bytes) -> None:
        with tempfile.NamedTemporaryFile(suffix=".circle", buffering=0) as file:
            file.write(model)
            self.call("load_model_from_file", file.name.encode())
        for info in self.infos("input") + self.infos("output"):
            check_shape(info.shape)

    def infos(self, side: str) -> list[TensorInfo]:
        count = ctypes.c_uint32()
        self.call(f"{side}_size", ctypes.byref(count))
        infos = [TensorInfo() for _ in range(count.value)]
        for index, info in enumerate(infos):
            self.call(f"{side}_tensorinfo", index, ctypes.byref(info))
        return infos

    def resize(self, inputs: list[Any]) -> None:
        """Before nnfw_prepare, this would fix the sizes for good."""
        for index, (info, array) in enumerate(
            zip(self.infos("input"), inputs, strict=True)
        ):
            if info.shape != array.shape:
                check_shape(array.shape)
                info.dims[: info.rank] = array.shape
                self.call("set_input_tensorinfo", index, ctypes.byref(info))

    def bind(self, side: str, arrays: list[Any]) -> None:
        for index, (info, array) in enumerate(
            zip(self.infos(side), arrays, strict=True)
        ):
            address = ctypes.c_void_p(array.ctypes.data)
            self.call(
                f"set_{side}", index, info.dtype, address, ctypes.c_size_t(array.nbytes)
            )


def room_for(output: TensorInfo, declared: TensorInfo, is_dynamic: bool) -> Any:
    surplus = math.prod(output.shape) - math.prod(declared.shape)
    if not is_dynamic and surplus > MOST_SURPLUS_ELEMENTS:
        raise RuntimeError(
            f"nnfw_prepare made the shape {declared.shape} {output.shape}"
        )
    dtype = np.dtype(DTYPES[output.dtype])
    if is_dynamic or -1 in output.shape:
        # The checking allocator would write to every page.
        return np.frombuffer(mmap.mmap(-1, MOST_OPEN_ELEMENTS * dtype.itemsize), dtype)
    return np.zeros(output.shape, dtype)


def load(request: Request) -> Loaded:
    os.environ["NUM_THREADS"] = str(request.threads)
    session = Session()
    session.load(request.model)
    declared = session.infos("output")
    is_dynamic = any(-1 in x.shape for x in session.infos("input") + declared)
    session.call("set_available_backends", b"cpu")
    session.call("prepare")
    prepared = session.infos("output")

    def run(inputs: list[Any]) -> list[Any]:
        session.resize(inputs)
        outputs = [room_for(*each, is_dynamic) for each in zip(prepared, declared)]
        session.bind("input", inputs)
        session.bind("output", outputs)
        request.infer(lambda: session.call("run"))
        # A shape may change in the run.
        shapes = [info.shape for info in session.infos("output")]
        if any(-1 in shape for shape in shapes):
            raise RuntimeError("an output's shape is still open after the run")
        return [
            output.ravel()[: math.prod(shape)].reshape(shape)
            for output, shape in zip(outputs, shapes, strict=True)
        ]

    return run


if __name__ == "__main__":
    serve(load=load, version=wheel.version, forkable=True)
