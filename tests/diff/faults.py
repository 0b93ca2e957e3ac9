"""Plants a converter's faults in ONNX models, and takes the names out of model files.

Each fault changes one node, and returns whether it could.
"""

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as tflite
from onnx import numpy_helper


def weight(graph, node, position):
    """A node's operand, if that is a constant; also behind a DequantizeLinear."""
    name = node.input[position] if position < len(node.input) else None
    for other in graph.node:
        if other.op_type == "DequantizeLinear" and other.output[0] == name:
            return weight(graph, other, 0)
    if sum(name in other.input for other in graph.node) != 1:
        return None
    return next((each for each in graph.initializer if each.name == name), None)


def change(tensor, how):
    if tensor is None:
        return False
    before = numpy_helper.to_array(tensor)
    after = how(before).astype(before.dtype).reshape(before.shape)
    tensor.CopyFrom(numpy_helper.from_array(after, tensor.name))
    return not np.array_equal(before, after)


def attribute(node, name):
    return next((each for each in node.attribute if each.name == name), None)


def transposed(graph, node, random):
    def swap(w):
        return w.swapaxes(-1, -2) if w.shape[-1] > 1 else w.swapaxes(0, 1)

    return node.op_type in ("Conv", "MatMul", "Gemm") and change(
        weight(graph, node, 1), swap
    )


def scale(graph, node, random):
    if node.op_type not in ("Conv", "MatMul", "Gemm"):
        return False
    if not (stored := weight(graph, node, 1)):
        return False
    (reader,) = (other for other in graph.node if stored.name in other.input)
    if reader.op_type == "DequantizeLinear":
        stored, factor = weight(graph, reader, 1), random.choice([0.5, 1.5, 2])
    else:
        factor = random.choice([0.5, 1.01, 1.1, 2])
    return change(stored, lambda w: w * factor)


def epsilon(graph, node, random):
    if found := attribute(node, "epsilon"):
        found.f = 1e-3 if found.f > 5e-7 else random.choice([1e-3, 1e-5])
    return found is not None


def padding(graph, node, random):
    """All at the end, as where TensorFlow's SAME is taken for PyTorch's padding."""
    pads = attribute(node, "pads")
    if node.op_type not in ("Conv", "MaxPool") or not pads or not any(pads.ints):
        return False
    half = len(pads.ints) // 2
    pads.ints[:] = [0] * half + [a + b for a, b in zip(pads.ints, pads.ints[half:])]
    return True


def bias(graph, node, random):
    if node.op_type in ("Conv", "Gemm") and weight(graph, node, 2):
        del node.input[2]
        return True
    for k in (0, 1) if node.op_type == "Add" else ():
        if (found := weight(graph, node, k)) and len(found.dims) == 1:
            return change(found, np.zeros_like)
    return False


FAULTS = [transposed, scale, epsilon, padding, bias]


def plant(model, fault, random):
    """A copy with the fault in a random node, and that node's position; or None."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for k in random.sample(range(len(model.graph.node)), len(model.graph.node)):
        if fault(copy.graph, copy.graph.node[k], random):
            return copy, k
    return None


def layer_of(graph, position):
    """The node's result, and those of the bias, activation and quantisation that follow it."""
    rest = {"Relu", "Clip", "QuantizeLinear", "DequantizeLinear"}
    names = {graph.node[position].output[0]}
    for node in graph.node[position + 1 :]:
        is_bias = node.op_type == "Add" and any(weight(graph, node, k) for k in (0, 1))
        if names & set(node.input) and (node.op_type in rest or is_bias):
            names.add(node.output[0])
    return names


def without_names(model, random):
    """Its tensors get numbers, in a random order, and its nodes nothing."""
    graph = model.graph
    del graph.value_info[:]
    values = [*graph.input, *graph.output, *graph.initializer]
    names = {each.name for each in values} | {y for n in graph.node for y in n.output}
    shuffled = random.sample(sorted(names), len(names))
    numbers = {name: f"t{k}" for k, name in enumerate(shuffled)} | {"": ""}
    for each in values:
        each.name = numbers[each.name]
    for node in graph.node:
        node.name = ""
        del node.metadata_props[:]
        node.input[:] = [numbers[name] for name in node.input]
        node.output[:] = [numbers[name] for name in node.output]
    return model


def remove_tflite_names(path):
    model = tflite.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    for tensor in model.subgraphs[0].tensors:
        tensor.name = None
    model.signatureDefs = None
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
