"""A converter in front of ONNX Runtime: faulty_converter_adapter.py RUNTIME_FAULT CONVERTER_FAULT.

Each fault is the position of an element that is wrong in every output, or `none`.
"""

import sys

import onnxruntime
from lockstep_adapter import serve


def run(request):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(request.model, options)
    names = [each.name for each in session.get_inputs()]
    outputs = session.run(None, dict(zip(names, request.inputs, strict=True)))
    converts = "converter_under_test" not in request.disabled_passes
    for fault in sys.argv[1 : 2 + converts]:
        for output in outputs:
            if fault != "none" and output.size > int(fault):
                output.flat[int(fault)] += 100 + abs(output).max()
    return outputs


onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)
serve(run, passes=["converter_under_test"])
