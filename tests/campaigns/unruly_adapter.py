"""An adapter for ONNX files of one `Neg`, which misbehaves on `Abs` as its argument says."""

import ctypes
import itertools
import os
import sys
import time
from pathlib import Path

from lockstep_adapter import Unsupported, serve

mode = sys.argv[1]
stream = os.dup(1)
refusals = itertools.count()
requests = itertools.count()
print("A banner, with no end to its line", end="", flush=True)


def flood(descriptor):
    while True:
        os.write(descriptor, b"#" * 65536)


def die_once(request):
    """Not on the small tensors that it is probed with."""
    if request.inputs[0].size > 16 and not os.path.exists(sys.argv[2]):
        os.mkdir(sys.argv[2])
        os.abort()
    return [abs(request.inputs[0])]


def hang():
    """Logs each wait that outlasts two seconds."""
    time.sleep(2)
    with open(sys.argv[2], "a") as log:
        log.write("waited ")
    time.sleep(600)


def hang_but_once(request):
    """It answers its second scalar 0, which is the rerun of a reduced case."""
    log = Path(sys.argv[2])
    (x,) = request.inputs
    if x.shape == () and x == 0:
        log.write_text(log.read_text() + "zero ")
        if log.read_text().count("zero") == 2:
            return [x]
    return hang()


def wear_out():
    """After so many requests. A third argument names a mark that outlasts the process."""
    marks = [Path(name) for name in sys.argv[3:]]
    if next(requests) >= int(sys.argv[2]) or any(mark.exists() for mark in marks):
        for mark in marks:
            mark.touch()
        raise RuntimeError("no handle is left")


MISDEEDS = {
    "wears-out": lambda request: [abs(request.inputs[0])],
    "dies-once": die_once,
    "hangs-but-once": hang_but_once,
    "errs-or-hangs": lambda request: (
        [abs(request.inputs[0]) + 1] if request.inputs[0].size > 4 else hang()
    ),
    "dies": lambda request: ctypes.string_at(0),
    "exits": lambda request: os._exit(7),
    "hoards": lambda request: bytearray(1 << 40),
    "hangs": lambda request: time.sleep(600),
    "floods": lambda request: flood(stream),
    "floods-its-errors": lambda request: flood(2),
    "garbage": lambda request: os.write(stream, b"#lockstep \xff{{{\n") and [],
    "lies": lambda request: (
        os.write(
            stream,
            b'#lockstep {"outputs": [{"dtype": "f32", "shape": [2], "bytes": 99999999999}]}\n',
        )
        and []
    ),
    "miscounts": lambda request: 2 * [abs(request.inputs[0])],
    "gives-nothing": lambda request: [],
    "fuses-wrongly": lambda request: [
        abs(request.inputs[0])
        if "fuse" in request.disabled_passes
        else request.inputs[0]
    ],
    "refuses": lambda request: 1 / 0,
    "refuses-negatives": lambda request: (
        1 / 0 if (request.inputs[0] < 0).any() else [abs(request.inputs[0])]
    ),
    "refuses-then-dies": lambda request: os.abort() if next(refusals) else 1 / 0,
}


def run(request):
    print("A stray print")
    os.write(1, b"#lockstep from native code\n")
    if mode == "supports-nothing":
        raise RuntimeError("no NPU is attached")
    if mode == "wears-out":
        wear_out()
    if len(request.inputs) != 1:
        raise Unsupported("it takes one input")
    if b"Abs" in request.model:
        return MISDEEDS[mode](request)
    return [-request.inputs[0]]


if mode == "cannot-start":
    sys.exit("the driver is missing")
if mode == "cannot-start-and-says-goodbye":
    print("the driver is missing", file=sys.stderr, flush=True)
    print("\nGoodbye")
    sys.exit(1)
if mode == "cannot-start-on-a-board":
    print("\nthe driver is missing")
    sys.exit(1)
if mode == "is-newer":
    print('#lockstep {"protocol": 2}', flush=True)
serve(run, "1.0", ["fold", "fuse"], forkable="forkable" in sys.argv)
