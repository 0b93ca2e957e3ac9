"""Runs .pt2 files under torch.compile, with Inductor's C++ backend."""

import io
import sys
from typing import Any

import numpy as np
import torch
import torch._inductor.config as inductor
from lockstep_adapter import Loaded, Request, serve

inductor.cpp.cxx = (f"{sys.prefix}/bin/g++", "g++")
# Campaigns are parallel across cases, and a pool of compilers would not survive a fork.
inductor.compile_threads = 1
torch.set_grad_enabled(False)


# NumPy and PyTorch exchange bf16 only as bits.
def to_torch(array: Any) -> Any:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def from_torch(tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view("bfloat16")
    return tensor.numpy(force=True)


def load(request: Request) -> Loaded:
    module = torch.export.load(io.BytesIO(request.model)).module()
    torch.set_num_threads(request.threads)
    if "converter_under_test" not in request.disabled_passes:
        # Otherwise each model would count towards one limit on recompilations.
        torch.compiler.reset()
        module = torch.compile(module, fullgraph=True)

    def run(inputs: list[Any]) -> list[Any]:
        tensors = list(map(to_torch, inputs))
        return list(map(from_torch, request.infer(lambda: module(*tensors))))

    return run


if __name__ == "__main__":
    # The first compilation also tests the compiler and precompiles headers, which outlasts a run's limit.
    torch.set_num_threads(1)
    torch.compile(torch.neg)(torch.ones(32))
    serve(
        load=load,
        version=torch.__version__,
        passes=["converter_under_test"],
        forkable=True,
    )
