"""Simplifies ONNX files with onnxslim, and runs them on ONNX Runtime with no optimisation."""

from importlib.metadata import version
from typing import Any

import onnx
import onnxruntime
import onnxslim
from lockstep_adapter import Loaded, Request, serve


def load(request: Request) -> Loaded:
    model = onnx.load_from_string(request.model)
    weights = {each.name for each in model.graph.initializer}
    names = [each.name for each in model.graph.input if each.name not in weights]
    if "converter_under_test" not in request.disabled_passes:
        model = onnxslim.slim(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = request.threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    # It removes the inputs that no node reads.
    kept = [each.name for each in session.get_inputs()]

    def run(inputs: list[Any]) -> Any:
        given = dict(zip(names, inputs, strict=True))
        feeds = {name: given[name] for name in kept}
        return request.infer(lambda: session.run(None, feeds))

    return run


onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)
serve(
    load=load,
    version=f"{version('onnxslim')} on ONNX Runtime {onnxruntime.__version__}",
    passes=["converter_under_test"],
    forkable=True,
)
