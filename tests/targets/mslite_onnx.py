"""Builds ONNX files, and runs them through MindSpore Lite's converter and runtime.

Its environment has no `onnx` package, so this writes the protocol buffers itself, and has each
file checked in the environment `clients`.
"""

import subprocess
import tempfile
from pathlib import Path

import mindspore_lite as lite
import numpy as np
from mslite_model import predict

ELEMENT_TYPES = {"float32": 1, "int32": 6, "int64": 7, "bool": 9}
IR_VERSION_OF_OPSET = {18: 8, 20: 9}
CHECKER = [
    str(Path(__file__).parents[1] / "installed_python"),
    "clients",
    "-c",
    "import onnx, sys; onnx.checker.check_model(sys.argv[1], full_check=True)",
]


def varint(number):
    rest = number % 2**64 >> 7
    return bytes([number & 127 | 128]) + varint(rest) if rest else bytes([number & 127])


def message(*fields):
    """Each field is its number and then its values."""
    encoded = b""
    for number, *values in fields:
        for value in values:
            if isinstance(value, int):
                encoded += varint(number << 3) + varint(value)
            elif isinstance(value, float):
                encoded += varint(number << 3 | 5) + np.float32(value).tobytes()
            else:
                data = value.encode() if isinstance(value, str) else value
                encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def attribute(name, value):
    field, kind = {float: (2, 1), int: (3, 2), str: (4, 3), list: (8, 7)}[type(value)]
    values = value if isinstance(value, list) else [value]
    return message((1, name), (field, *values), (20, kind))


def node(line, **attributes):
    """As in "y = Add a b", or "x,y = Split a". An operand "_" is left out."""
    results, _, operator, *operands = line.split()
    operands = ["" if name == "_" else name for name in operands]
    encoded = map(attribute, attributes, attributes.values())
    return message(
        (1, *operands), (2, *results.split(",")), (4, operator), (5, *encoded)
    )


def declared(name, array):
    shape = message((1, *[message((1, size)) for size in array.shape]))
    tensor = message((1, ELEMENT_TYPES[array.dtype.name]), (2, shape))
    return message((1, name), (2, message((1, tensor))))


def initializer(name, array):
    element = ELEMENT_TYPES[array.dtype.name]
    return message((1, *array.shape), (2, element), (8, name), (9, array.tobytes()))


def encode(nodes, y, inputs, constants=None, opset=18):
    """`y` is an array of the type of the one output, or several by name."""
    constants = constants or {}
    outputs = y if isinstance(y, dict) else {"y": y}
    graph = message(
        (1, *nodes),
        (2, "main"),
        (5, *map(initializer, constants, constants.values())),
        (11, *map(declared, inputs, inputs.values())),
        (12, *map(declared, outputs, outputs.values())),
    )
    return message(
        (1, IR_VERSION_OF_OPSET[opset]), (7, graph), (8, message((2, opset)))
    )


def check(path):
    """What the converter makes of an invalid model is no fault of its own."""
    run = subprocess.run(
        [*CHECKER, str(path)], check=False, capture_output=True, text=True
    )
    if run.returncode != 0:
        raise AssertionError(f"the model does not pass onnx.checker: {run.stderr}")


def convert_and_run_here(nodes, y, inputs, constants=None, opset=18):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "model.onnx")
        source.write_bytes(encode(nodes, y, inputs, constants, opset))
        check(source)
        converter = lite.Converter()
        converter.save_type = lite.ModelType.MINDIR_LITE
        converter.input_format = lite.Format.NCHW
        converter.convert(lite.FmkType.ONNX, str(source), f"{folder}/model")
        # The converter narrows inputs of i64.
        arrays = [
            x.astype(np.int32) if x.dtype == np.int64 else x for x in inputs.values()
        ]
        return predict(f"{folder}/model.ms", arrays)[0]
