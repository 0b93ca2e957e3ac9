"""Runs ONNX files on OpenVINO's CPU plugin."""

import sys
from typing import Any

import numpy as np
from lockstep_adapter import Loaded, Request, serve

# Importing OpenVINO reports its use, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino

core = openvino.Core()


# OpenVINO shows the bits of a bf16 tensor to NumPy as f16.
def to_openvino(array: Any) -> Any:
    if array.dtype.name != "bfloat16":
        return array
    tensor = openvino.Tensor(openvino.Type.bf16, array.shape)
    tensor.data[...] = array.view(np.float16)
    return tensor


def from_openvino(tensor: Any) -> Any:
    array = tensor.data.copy()
    return (
        array.view("bfloat16") if tensor.element_type == openvino.Type.bf16 else array
    )


def load(request: Request) -> Loaded:
    settings = {
        # By default it computes f32 in bf16 on processors that have it.
        "EXECUTION_MODE_HINT": "ACCURACY",
        "INFERENCE_NUM_THREADS": request.threads,
        "ENABLE_CPU_PINNING": False,
    }
    model = core.compile_model(core.read_model(request.model), "CPU", settings)
    session = model.create_infer_request()

    def run(inputs: list[Any]) -> list[Any]:
        tensors = list(map(to_openvino, inputs))
        request.infer(lambda: session.infer(tensors, share_outputs=True))
        return list(map(from_openvino, session.output_tensors))

    return run


serve(load=load, version=openvino.get_version(), forkable=True)
