"""Runs TorchScript files on the installed torch. Under the Python package, this is the witness."""

import io
import os
import sys
import warnings
from typing import Any

import numpy as np
from lockstep_adapter import Loaded, Request, serve

# Some kernels start OpenMP's threads whatever torch has been told, and a fork would lose them.
os.environ["OMP_NUM_THREADS"] = "1"
warnings.simplefilter("ignore")

try:
    import torch

    # From 2.16 on, torch.jit has no public name for it.
    from torch.jit._serialization import load as load_script
except Exception as error:  # noqa: BLE001
    # Lockstep quotes the last line of this stream as the reason.
    print(f"{type(error).__name__}: {error}".replace("\n", " "))
    sys.exit(1)

torch.set_num_threads(1)
torch.set_grad_enabled(False)
# oneDNN's faults differ from one release and processor to the next, and say nothing of the reference.
torch.backends.mkldnn.enabled = False


def to_torch(array: Any) -> Any:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def to_numpy(tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view("bfloat16")
    return tensor.numpy(force=True)


def load(request: Request) -> Loaded:
    module = load_script(io.BytesIO(request.model))

    def run(arrays: list[Any]) -> list[Any]:
        with torch.jit.optimized_execution(False):
            result = module(*map(to_torch, arrays))
        return list(map(to_numpy, [result] if torch.is_tensor(result) else result))

    return run


serve(load=load, version=f"{torch.__version__} without oneDNN", forkable=True)
