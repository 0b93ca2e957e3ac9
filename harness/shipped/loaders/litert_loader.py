from __future__ import annotations

from typing import Any, Callable  # noqa: UP035

import numpy as np

RESOLVERS = {
    "": "BUILTIN",
    "builtin": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "reference": "BUILTIN_REF",
}


def load(path: str, threads: int, variant: str, **_: bool) -> Callable[[Any], Any]:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        path,
        num_threads=threads,
        experimental_op_resolver_type=OpResolverType[RESOLVERS[variant]],
    )

    input_details = interpreter.get_input_details()
    shapes = None

    def run(inputs: list[Any]) -> list[Any]:
        nonlocal shapes
        # The file may leave sizes open, which only the inputs tell.
        if shapes != [array.shape for array in inputs]:
            shapes = [array.shape for array in inputs]
            for detail, shape in zip(input_details, shapes):
                interpreter.resize_tensor_input(detail["index"], shape)
            interpreter.allocate_tensors()
        for detail, array in zip(input_details, inputs):
            interpreter.set_tensor(detail["index"], array)
        interpreter.invoke()
        # get_tensor refuses an empty tensor that was given no memory.
        return [
            interpreter.get_tensor(detail["index"])
            if detail["shape"].all()
            else np.empty(detail["shape"], detail["dtype"])
            for detail in interpreter.get_output_details()
        ]

    return run
