"""Runs TFLite files on LiteRT. The argument chooses its kernels."""

import sys
import warnings
from importlib.metadata import version
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from lockstep_adapter import Loaded, Request, serve

KERNELS = {
    "xnnpack": OpResolverType.BUILTIN,
    "builtin": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "reference": OpResolverType.BUILTIN_REF,
}
chosen = sys.argv[1]
warnings.filterwarnings("ignore", ".*experimental_preserve_all_tensors")


def load(request: Request) -> Loaded:
    kernels = "builtin" if "xnnpack" in request.disabled_passes else chosen
    interpreter = Interpreter(
        model_content=request.model,
        num_threads=request.threads,
        experimental_op_resolver_type=KERNELS[kernels],
        experimental_preserve_all_tensors="shared_buffers" in request.disabled_passes,
    )
    inputs = [detail["index"] for detail in interpreter.get_input_details()]
    shapes = None

    def run(arrays: list[Any]) -> list[Any]:
        nonlocal shapes
        if shapes != [array.shape for array in arrays]:
            shapes = [array.shape for array in arrays]
            for index, shape in zip(inputs, shapes, strict=True):
                interpreter.resize_tensor_input(index, shape)
            interpreter.allocate_tensors()
            if kernels == "xnnpack":
                # No public method tells whether a delegate has taken any node.
                nodes = interpreter._get_ops_details()
                request.passes["xnnpack"] = any(
                    x["op_name"] == "DELEGATE" for x in nodes
                )
        for index, array in zip(inputs, arrays, strict=True):
            interpreter.set_tensor(index, array)
        request.infer(interpreter.invoke)
        # get_tensor refuses an empty tensor that was given no memory.
        return [
            interpreter.get_tensor(detail["index"])
            if detail["shape"].all()
            else np.empty(detail["shape"], detail["dtype"])
            for detail in interpreter.get_output_details()
        ]

    return run


serve(
    load=load,
    version=f"{version('ai-edge-litert')} with {chosen} kernels",
    passes=["shared_buffers", "xnnpack"] if chosen == "xnnpack" else ["shared_buffers"],
    forkable=True,
)
