"""Twenty faults that an optimiser could have, and an adapter that plants one in ONNX Runtime.

Each belongs to a fusion. It is there only in the whole model, and only while no result inside the
fused nodes is an output.
"""

import sys
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


@dataclass
class Fault:
    network: str
    # The names of the fused nodes, in order.
    nodes: list
    # The one that is changed, and how.
    wrong: str
    edit: object


class Editor:
    def __init__(self, graph, name):
        self.graph = graph
        self.node = next(node for node in graph.node if node.name == name)
        self.count = 0

    def name(self):
        self.count += 1
        return f"planted{self.count}"

    def __call__(self, op, *operands, **attributes):
        """Adds a node, and gives its result. ONNX Runtime sorts the nodes."""
        names = []
        for x in operands:
            names.append(x if isinstance(x, str) else self.name())
            if not isinstance(x, str):
                array = x if isinstance(x, np.ndarray) else np.array(x, "float32")
                self.graph.initializer.append(numpy_helper.from_array(array, names[-1]))
        result = self.name()
        self.graph.node.append(helper.make_node(op, names, [result], **attributes))
        return result


def operand(k, change):
    def edit(add):
        add.node.input[k] = change(add, add.node.input[k])

    return edit


def result(change):
    def edit(add):
        name, add.node.output[0] = add.node.output[0], add.name()
        changed = change(add, add.node.output[0])
        add.graph.node.append(helper.make_node("Identity", [changed], [name]))

    return edit


def attribute(name, value):
    def edit(add):
        kept = [each for each in add.node.attribute if each.name != name]
        del add.node.attribute[:]
        add.node.attribute.extend([*kept, helper.make_attribute(name, value)])

    return edit


def times(factor):
    return lambda add, x: add("Mul", x, factor)


def through(dtype):
    return lambda add, x: add(
        "Cast", add("Cast", x, to=dtype), to=onnx.TensorProto.FLOAT
    )


def all_but(index, length, value=0):
    factors = np.ones(length, "float32")
    factors[index] = value
    return times(factors)


def tanh_for_erf(add):
    x = add.node.input[0]
    inner = add("Add", x, add("Mul", add("Pow", x, 3), 2 * 0.044715))
    add.node.op_type = "Tanh"
    add.node.input[0] = add("Mul", inner, 2 / np.sqrt(np.pi))


def sign_for_erf(add):
    add.node.op_type = "Sign"


def in_layer(prefix, names, wrong, edit):
    start = f"/encoder/layer.1/{prefix}/"
    return Fault("transformer", [start + name for name in names], start + wrong, edit)


def gelu(*change):
    names = ["Div", "Erf", "Add", "Mul", "Mul_1"]
    return in_layer("intermediate/intermediate_act_fn", names, *change)


def dense(*change):
    return in_layer("output/dense", ["MatMul", "Add"], *change)


def scores(*change):
    return in_layer("attention/self", ["MatMul", "Div", "Add", "Softmax"], *change)


def root(*change):
    names = ["ReduceMean_1", "Add", "Sqrt", "Div"]
    return in_layer("attention/output/LayerNorm", names, *change)


def conv(wrong, edit):
    start = "/layer1/layer1.1/"
    return Fault(
        "convolutional",
        [start + "conv1/Conv", start + "relu/Relu"],
        start + wrong,
        edit,
    )


FAULTS = {
    "relu for gelu": gelu("Erf", sign_for_erf),
    "tanh for erf": gelu("Erf", tanh_for_erf),
    "gelu through f16": gelu("Mul_1", result(through(onnx.TensorProto.FLOAT16))),
    "a short root of 2": gelu("Div", operand(1, lambda add, x: add("Identity", 1.41))),
    "a lost bias": dense("Add", operand(0, times(0))),
    "a bias added twice": dense("Add", operand(0, times(2))),
    "weights in f16": dense("MatMul", operand(1, through(onnx.TensorProto.FLOAT16))),
    "a lost term": dense("MatMul", operand(0, all_but(-1, 1536))),
    "a channel 1% off": dense("MatMul", result(all_but(7, 384, 1.01))),
    "a NaN": dense("Add", result(all_but(7, 384, np.nan))),
    "a wrong scale of scores": scores("Div", operand(1, times(2**0.5))),
    "a lost mask": scores("Add", operand(1, times(0))),
    "softmax on another axis": scores("Softmax", attribute("axis", 2)),
    "a wrong epsilon": root("Add", operand(1, lambda add, x: add("Identity", 1e-3))),
    "an unbiased variance": root("ReduceMean_1", result(times(384 / 383))),
    "a root in f16": root("Sqrt", result(through(onnx.TensorProto.FLOAT16))),
    "padding on one side": conv("conv1/Conv", attribute("pads", [2, 2, 0, 0])),
    "a transposed kernel": conv(
        "conv1/Conv", operand(1, lambda add, w: add("Transpose", w, perm=[0, 1, 3, 2]))
    ),
    "a leaky relu": conv(
        "relu/Relu", lambda add: setattr(add.node, "op_type", "LeakyRelu")
    ),
    "a relu with a limit": conv("relu/Relu", result(lambda add, y: add("Min", y, 2))),
}


def planted(contents, fault):
    model = onnx.load_from_string(contents)
    graph = model.graph
    outputs = {output.name for output in graph.output}
    inside = {node.output[0] for node in graph.node if node.name in fault.nodes[:-1]}
    if graph.name != "whole" or inside & outputs:
        return contents
    fault.edit(Editor(graph, fault.wrong))
    return model.SerializeToString()


def load(request):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    contents = planted(request.model, FAULTS[sys.argv[1]])
    session = onnxruntime.InferenceSession(contents, options)
    names = [each.name for each in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


if __name__ == "__main__":
    from lockstep_adapter import serve

    serve(load=load, version=onnxruntime.__version__)
