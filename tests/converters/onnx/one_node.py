"""Case folders whose model is one ONNX node."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Constant:
    """An operand that is stored in the file."""

    def __init__(self, array):
        self.array = np.asarray(array)


def model_of(op, operands, results=1, version=23, **attributes):
    """An operand is an array, a Constant or None. Also gives the inputs by name."""
    domain, _, name = op.rpartition(".")
    names = ["" if x is None else f"x{k}" for k, x in enumerate(operands)]
    outputs = [f"y{k}" for k in range(results)]
    feeds = {n: x for n, x in zip(names, operands) if isinstance(x, np.ndarray)}
    graph = helper.make_graph(
        [helper.make_node(name, names, outputs, domain=domain, **attributes)],
        "main",
        [
            helper.make_tensor_value_info(
                n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
            )
            for n, x in feeds.items()
        ],
        [onnx.ValueInfoProto(name=each) for each in outputs],
        [
            numpy_helper.from_array(x.array, n)
            for n, x in zip(names, operands)
            if isinstance(x, Constant)
        ],
    )
    imports = [
        helper.make_opsetid("", version),
        helper.make_opsetid("com.microsoft", 1),
    ]
    return helper.make_model(graph, opset_imports=imports, ir_version=11), feeds


class CaseTest(unittest.TestCase):
    def case(self, model, feeds, outputs=()):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        onnx.save(model, folder / "model.onnx")
        for kind, arrays in (("input", feeds.values()), ("output", outputs)):
            for k, array in enumerate(arrays):
                np.save(folder / f"{kind}_{k}.npy", array)
        return folder

    def lockstep(self, command, folder, *flags, status=0):
        """Gives what it printed. Its files are in the case's folder `out`."""
        words = [os.environ["LOCKSTEP"], command, folder, "--out", folder / "out"]
        run = subprocess.run(
            [*words, *flags], capture_output=True, text=True, check=False
        )
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout + run.stderr
