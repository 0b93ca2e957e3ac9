"""LiteRT's own kernels, with a fault planted in each hybrid operator. The argument names it."""

import sys

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from lockstep_adapter import serve

PRODUCTS = {schema.BuiltinOperator.FULLY_CONNECTED, schema.BuiltinOperator.CONV_2D}


def plant(file):
    """The arrays that the schema's accessors give are views of the file."""
    model = schema.Model.GetRootAs(file)
    graph = model.Subgraphs(0)

    def stored(tensor):
        buffer = model.Buffers(tensor.Buffer())
        return buffer.DataAsNumpy() if buffer.DataLength() else np.zeros(0)

    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        if (
            model.OperatorCodes(operator.OpcodeIndex()).DeprecatedBuiltinCode()
            not in PRODUCTS
        ):
            continue
        x, weights, *bias = [
            graph.Tensors(k) for k in operator.InputsAsNumpy() if k >= 0
        ]
        if (x.Type(), weights.Type()) != (
            schema.TensorType.FLOAT32,
            schema.TensorType.INT8,
        ):
            continue
        if sys.argv[1] == "wrong-scale":
            weights.Quantization().ScaleAsNumpy()[:] *= 1.05
        if sys.argv[1] == "lost-bias" and bias:
            stored(bias[0])[:] = 0
        if sys.argv[1] == "lost-term":
            terms = weights.Shape(weights.ShapeLength() - 1)
            stored(weights)[terms - 1 :: terms] = 0
    return bytes(file)


def run(request):
    interpreter = Interpreter(
        model_content=plant(bytearray(request.model)),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    for detail, array in zip(
        interpreter.get_input_details(), request.inputs, strict=True
    ):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [
        interpreter.get_tensor(detail["index"])
        for detail in interpreter.get_output_details()
    ]


serve(run, sys.argv[1])
