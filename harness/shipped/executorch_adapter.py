"""Lowers .pt2 files to ExecuTorch and runs them. The argument chooses its kernels."""

import gc
import io
import sys
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any

import torch
import torch._export.utils as export_utils
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
from executorch.runtime import Runtime
from lockstep_adapter import Loaded, Request, serve

chosen = sys.argv[1]


def lower(exported: Any, delegates: bool) -> Any:
    partitioners = [XnnpackPartitioner()] if delegates else None
    lowered = to_edge_transform_and_lower(exported, partitioner=partitioners)
    return lowered.to_executorch().buffer


# Lowering takes nearly all the time, and a failing model is loaded many times.
@lru_cache(maxsize=32)
def lower_file(model: bytes, delegates: bool) -> Any:
    return lower(torch.export.load(io.BytesIO(model)), delegates)


def load(request: Request) -> Loaded:
    delegates = chosen == "xnnpack" and "xnnpack" not in request.disabled_passes
    lowered = lower_file(request.model, delegates)
    if delegates:
        request.passes["xnnpack"] = b"XnnpackBackend" in lowered
    _unsafe_reset_threadpool(request.threads)
    method = Runtime.get().load_program(lowered).load_method("forward")

    def run(inputs: list[Any]) -> list[Any]:
        tensors = list(map(torch.from_numpy, inputs))
        outputs = request.infer(lambda: method.execute(tensors))
        return [output.numpy() for output in outputs]

    return run


torch.set_num_threads(1)
# The first lowering takes seconds, which each crash would otherwise cost again.
lower(torch.export.export(torch.nn.ReLU(), (torch.ones(2),)), chosen == "xnnpack")
# PyTorch lists its operators hundreds of times for each model. No more are added from here on.
export_utils._materialize_cpp_cia_ops = cache(export_utils._materialize_cpp_cia_ops)
gc.freeze()
serve(
    load=load,
    version=f"{version('executorch')} with {chosen} kernels",
    passes=["xnnpack"] if chosen == "xnnpack" else [],
    forkable=True,
)
