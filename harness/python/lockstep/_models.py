"""Turns models and inputs into the files that the program reads."""

from __future__ import annotations

import io
import os
import sys
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from lockstep._folder import OutputFolder

if TYPE_CHECKING:
    import numpy as np
    import onnx
    import torch
    from numpy.typing import NDArray

Model: TypeAlias = "str | os.PathLike[str] | bytes | onnx.ModelProto | torch.nn.Module | torch.export.ExportedProgram"
Input: TypeAlias = "NDArray[Any] | np.generic | torch.Tensor | str | os.PathLike[str]"
Inputs: TypeAlias = "Input | Sequence[Input] | Mapping[str, Input] | None"

# By the identifier that a FlatBuffer has after its first four bytes.
EXTENSIONS = {
    b"LSIR": ".lsir",
    b"TFL3": ".tflite",
    b"CIR0": ".circle",
    b"MSL1": ".ms",
    b"MSL2": ".ms",
}


def model_file(model: Model, inputs: Inputs, folder: OutputFolder) -> Path:
    if isinstance(model, (str, os.PathLike)):
        return Path(model).absolute()
    contents = _serialized(model, inputs)
    return folder.save("model" + _extension_of(contents), contents)


def input_words(inputs: Inputs, folder: OutputFolder) -> list[str] | None:
    """The values of --input."""
    return [
        ("" if name is None else f"{name}=") + str(_input_file(value, folder))
        for name, value in _items(inputs)
    ] or None


def _is_instance(value: object, module: str, name: str) -> bool:
    """Nothing can be of a class whose module has not been imported."""
    return module in sys.modules and isinstance(
        value, getattr(sys.modules[module], name)
    )


def _items(inputs: Inputs) -> list[tuple[str | None, Any]]:
    if isinstance(inputs, Mapping):
        return list(inputs.items())
    if isinstance(inputs, (list, tuple)):
        return [(None, value) for value in inputs]
    return [] if inputs is None else [(None, inputs)]


def _serialized(model: Any, inputs: Inputs) -> bytes:
    if isinstance(model, (bytes, bytearray, memoryview)):
        return bytes(model)
    if _is_instance(model, "onnx", "ModelProto"):
        return bytes(model.SerializeToString())
    file = io.BytesIO()
    if _is_instance(model, "torch.nn", "Module"):
        _save_exported(model, inputs, file)
    elif _is_instance(model, "torch.export", "ExportedProgram"):
        sys.modules["torch.export"].save(model, file)
    else:
        raise TypeError(
            "a model is a path, bytes, an onnx.ModelProto, a torch.nn.Module or an exported "
            f"program, not {type(model).__name__}"
        )
    return file.getvalue()


def _save_exported(module: torch.nn.Module, inputs: Inputs, file: io.BytesIO) -> None:
    """Exports it in evaluation mode, and leaves it in the mode that it had."""
    import torch

    items = _items(inputs)
    if not items or any(isinstance(value, (str, os.PathLike)) for _, value in items):
        raise TypeError(
            "a torch.nn.Module needs arrays or tensors as inputs, to be exported with"
        )
    # Copies, since export takes two arguments that are one tensor for one input.
    tensors = [(name, torch.as_tensor(value).detach().clone()) for name, value in items]
    modes = {part: part.training for part in module.modules()}
    try:
        program = torch.export.export(
            module.eval(),
            tuple(tensor for name, tensor in tensors if name is None),
            {name: tensor for name, tensor in tensors if name is not None},
        )
    finally:
        for part, training in modes.items():
            part.training = training
    torch.export.save(program, file)


def _extension_of(contents: bytes) -> str:
    if not contents.startswith(b"PK\x03\x04"):
        # An ONNX file has no mark of its own.
        return EXTENSIONS.get(contents[4:8], ".onnx")
    try:
        names = zipfile.ZipFile(io.BytesIO(contents)).namelist()
    except zipfile.BadZipFile:
        names = []  # The program says what is wrong with it.
    return ".pt" if any(name.endswith("/constants.pkl") for name in names) else ".pt2"


def _input_file(value: Any, folder: OutputFolder) -> Path:
    import numpy as np

    if isinstance(value, (str, os.PathLike)):
        return Path(value).absolute()
    # A .npy file has no bf16, minifloats or 4-bit integers. The program takes them in wider dtypes.
    if _is_instance(value, "torch", "Tensor"):
        is_numpys = str(value.dtype) in (
            "torch.float16",
            "torch.float32",
            "torch.float64",
        )
        value = value.float() if value.is_floating_point() and not is_numpys else value
        value = value.numpy(force=True)
    if not isinstance(value, (np.ndarray, np.generic)):
        raise TypeError(
            f"an input is a NumPy array, a tensor or a path, not {type(value).__name__}"
        )
    if value.dtype.type.__module__ == "ml_dtypes":
        name = value.dtype.name
        value = value.astype("float32" if "float" in name else name.rstrip("24") + "8")
    file = io.BytesIO()
    np.save(file, value, allow_pickle=False)
    return folder.save("input.npy", file.getvalue())
