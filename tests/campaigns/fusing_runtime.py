"""ONNX Runtime, with a switch for its fusion of RMS norms and a report of whether that fired.

Its argument is a factor for each result of a model that was fused.
"""

import sys
import tempfile
from pathlib import Path

import onnxruntime
from lockstep_adapter import serve

FUSION = "SimplifiedLayerNormFusion"


def load(request):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    with tempfile.NamedTemporaryFile(suffix=".onnx") as saved:
        options.optimized_model_filepath = saved.name
        session = onnxruntime.InferenceSession(
            request.model, options, disabled_optimizers=set(request.disabled_passes)
        )
        fused = b"SimplifiedLayerNormalization" in Path(saved.name).read_bytes()
    request.passes[FUSION] = fused
    names = [each.name for each in session.get_inputs()]

    def run(inputs):
        outputs = session.run(None, dict(zip(names, inputs, strict=True)))
        return [y * float(sys.argv[1]) for y in outputs] if fused else outputs

    return run


serve(load=load, version=onnxruntime.__version__, passes=[FUSION])
