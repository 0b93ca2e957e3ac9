"""ONNX Runtime with a fault planted in each model: planted_adapter.py FAULT."""

import sys

import onnx
import onnxruntime
from lockstep_adapter import serve

NORMS = {"LayerNormalization", "GroupNormalization", "InstanceNormalization"}
OTHER_ROUNDING = {
    b"round_prefer_ceil": b"round_prefer_floor",
    b"round_prefer_floor": b"round_prefer_ceil",
}


def follow(graph, operators, by, number, dtype=onnx.TensorProto.FLOAT):
    """Passes the result of each such operator through the binary operator `by`."""
    for position, node in reversed(list(enumerate(graph.node))):
        if node.op_type in operators:
            result = node.output[0]
            right, constant = f"{result} right", f"{result} operand"
            node.output[0] = right
            graph.initializer.append(
                onnx.helper.make_tensor(constant, dtype, [], [number])
            )
            graph.node.insert(
                position + 1, onnx.helper.make_node(by, [right, constant], [result])
            )


def shift_functions(graph):
    follow(graph, ["Tanh"], "Add", 2**-23, onnx.TensorProto.FLOAT16)
    follow(graph, ["Sin"], "Add", 2e-15, onnx.TensorProto.DOUBLE)
    follow(graph, ["RNN"], "Add", 4e-6)


def swap_ties(graph):
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.name == "nearest_mode":
                attribute.s = OTHER_ROUNDING.get(attribute.s, attribute.s)


FAULTS = {
    "none": lambda graph: None,
    "negated": lambda graph: follow(graph, NORMS, "Mul", -1),
    "biased": lambda graph: follow(graph, NORMS, "Mul", 1.001),
    "ties": swap_ties,
    "shifted": shift_functions,
}


def run(request):
    model = onnx.load_from_string(request.model)
    FAULTS[sys.argv[1]](model.graph)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [each.name for each in session.get_inputs()]
    return session.run(None, dict(zip(names, request.inputs, strict=True)))


onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)
serve(run)
