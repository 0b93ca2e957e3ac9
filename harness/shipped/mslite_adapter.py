"""Runs .ms files on MindSpore Lite, or with the argument "onnx" converts to them first."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import mindspore_lite as lite
from lockstep_adapter import Loaded, Request, serve

converts = sys.argv[1:] == ["onnx"]
model_file = Path(tempfile.mkdtemp(), "model.ms")


def convert(request: Request) -> None:
    # It announces success there, which would stand before the runtime's reason for a refusal.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    source = model_file.with_suffix(".onnx")
    source.write_bytes(request.model)
    converter = lite.Converter()
    converter.save_type = lite.ModelType.MINDIR_LITE
    # Or else the inputs of rank 4 would become NHWC.
    converter.input_format = lite.Format.NCHW
    converter.optimize = "none" if request.disabled_passes else "general"
    converter.convert(lite.FmkType.ONNX, str(source), str(model_file.with_suffix("")))


def load(request: Request) -> Loaded:
    if converts:
        convert(request)
    else:
        model_file.write_bytes(request.model)
    context = lite.Context()
    context.target = ["cpu"]
    context.cpu.thread_num = request.threads
    model = lite.Model()
    model.build_from_file(str(model_file), lite.ModelType.MINDIR_LITE, context)
    tensors = model.get_inputs()
    is_open = any(-1 in tensor.shape for tensor in tensors)

    def run(arrays: list[Any]) -> list[Any]:
        nonlocal tensors
        shapes = [list(array.shape) for array in arrays]
        if is_open and shapes != [tensor.shape for tensor in tensors]:
            model.resize(tensors, shapes)
            # Those from before may keep their old sizes.
            tensors = model.get_inputs()
        for tensor, array in zip(tensors, arrays):
            # The converter narrows i64, which it is given only as indices.
            narrows = tensor.dtype == lite.DataType.INT32 and array.dtype == "int64"
            tensor.set_data_from_numpy(array.astype("int32") if narrows else array)
        outputs = request.infer(lambda: model.predict(tensors))
        return [output.get_data_to_numpy().copy() for output in outputs]

    return run


serve(
    load=load,
    version=lite.__version__,
    passes=["fusion"] if converts else [],
    forkable=True,
)
