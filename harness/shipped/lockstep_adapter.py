"""Speaks Lockstep's adapter protocol, so that an adapter has only to run a model.

It is one file, for Python 3.7 and later with NumPy: copy it to a board beside the adapter.
Tensors of the dtypes that NumPy lacks, such as bf16 and i4, also need the package ml_dtypes.
"""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, Callable, Sequence, TypeVar  # noqa: UP035

import numpy as np

with suppress(ImportError):
    # It adds bfloat16 and the low-bit types to the dtypes that NumPy knows by name.
    import ml_dtypes  # noqa: F401

PROTOCOL = 1
MARKER = b"#lockstep "
DTYPES = {
    "bool": "bool",
    "bf16": "bfloat16",
    "f4e2m1": "float4_e2m1fn",
    "f8e8m0": "float8_e8m0fnu",
    **{f"f8{x}": f"float8_{x}" for x in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")},
    **{f"i{bits}": f"int{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"c{bits}": f"complex{bits}" for bits in (64, 128)},
}
DTYPE_NAMES = {numpy_name: name for name, numpy_name in DTYPES.items()}
# With their bits. A message packs them from the low bits up, and an array has one to a byte.
PACKED = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4_e2m1fn": 4}
# Under `bench`. More would add nothing to the statistics, and each goes into the reply.
MOST_TIMED_RUNS = 20_000
# What a child that ends leaves its parent to answer.
_FOR_RUN, _FOR_RESTART = 1, 2
Result = TypeVar("Result")


class Unsupported(Exception):
    """Raise this for a model that the runtime does not claim to run."""


@dataclass
class Request:
    model: bytes
    inputs: list[Any]
    disabled_passes: list[str]
    threads: int = 1
    # Under `bench`: for how long to repeat the run, and then how long each took.
    duration: float = 0
    times: list[float] = field(default_factory=list)
    # Asks a runtime that can save its optimised model to do so, and to run what it then loads.
    reload_optimized: bool = False
    # For the adapter to fill in: whether each pass or delegate changed the model.
    passes: dict[str, bool] = field(default_factory=dict)

    def infer(self, invoke: Callable[[], Result]) -> Result:
        """Calls `invoke`, which runs the loaded model; under `bench`, also times it."""
        result = invoke()
        end = time.perf_counter() + self.duration
        while self.duration and len(self.times) < MOST_TIMED_RUNS:
            start = time.perf_counter()
            result = invoke()
            self.times.append(time.perf_counter() - start)
            if start + self.times[-1] >= end:
                break
        return result


# A loaded model: a function from a list of inputs to a list of outputs.
Loaded = Callable[[Any], Sequence[Any]]


def serve(
    run: Callable[[Request], Sequence[Any]] | None = None,
    version: str = "",
    passes: Sequence[str] = (),
    forkable: bool = False,
    *,
    load: Callable[[Request], Loaded] | None = None,
) -> None:
    """Answers each request until the input ends. It takes one of `load` and `run`.

    `load` loads the request's model, and returns a function that is called for each set of inputs.
    `run` loads the model and runs it on the request's inputs.

    `passes` names the optimisations that the runtime can do without. With `forkable`, a child
    process does the work, so that a crash does not cost importing the runtime again.
    """
    if load and not run:
        session = _Session(load, times_itself=True)
    elif run and not load:
        session = _Session(lambda request: lambda _: run(request), times_itself=False)
    else:
        raise TypeError("serve takes exactly one of load and run")
    sys.stdout.flush()
    replies = os.fdopen(os.dup(1), "wb")
    # From here on, whatever the runtime prints cannot land inside a message.
    os.dup2(2, 1)
    # On another machine, or in a container, the library is not there.
    with suppress(KeyError, OSError):
        ctypes.CDLL(os.environ["LOCKSTEP_BACKTRACE"]).LockstepPrintBacktraceOnCrash()
    greeting = {"protocol": PROTOCOL, "version": version, "passes": list(passes)}
    greeting.update(keeps_models=load is not None, reports_crashes=forkable)
    _send(replies, {**greeting, "restarts": forkable, "low_bit": True})
    owes_reply = mmap.mmap(-1, 1)
    if forkable:
        _continue_in_child(replies, owes_reply)
    for line in sys.stdin.buffer:
        header = json.loads(line[len(MARKER) :])
        if header.get("restart"):
            owes_reply[0] = _FOR_RESTART
            os._exit(0)
        model = sys.stdin.buffer.read(header["model"]) if "model" in header else None
        blobs = [sys.stdin.buffer.read(each["bytes"]) for each in header["inputs"]]
        owes_reply[0] = _FOR_RUN
        reply = session.answer(header, model, blobs)
        sys.stdout.flush()
        owes_reply[0] = 0
        _send(replies, *reply)


def _continue_in_child(replies: IO[bytes], owes_reply: mmap.mmap) -> None:
    for child in iter(os.fork, 0):
        _, status = os.waitpid(child, 0)
        if os.WIFSIGNALED(status):
            end = f"died of {signal.Signals(os.WTERMSIG(status)).name}"
        else:
            end = f"exited with status {os.WEXITSTATUS(status)}"
        # Half a message may be on its way, so Lockstep must start afresh.
        if not owes_reply[0]:
            sys.exit(end if status else 0)
        has_crashed, owes_reply[0] = owes_reply[0] == _FOR_RUN, 0
        _send(replies, {"crashed": end} if has_crashed else {"outputs": []})


class _Session:
    """Holds the loaded model from one request to the next."""

    def __init__(self, load: Callable[[Request], Loaded], times_itself: bool) -> None:
        self._load = load
        self._times_itself = times_itself
        self._loaded: Loaded | None = None

    def answer(
        self, header: dict[str, Any], model: bytes | None, blobs: list[bytes]
    ) -> tuple[dict[str, Any], list[bytes]]:
        try:
            return self._run(header, model, blobs)
        except Unsupported as error:
            return {"unsupported": str(error)}, []
        except MemoryError as error:
            return {"out_of_memory": str(error)}, []
        except Exception as error:  # noqa: BLE001
            return {"refused": f"{type(error).__name__}: {error}"}, []

    def _run(
        self, header: dict[str, Any], model: bytes | None, blobs: list[bytes]
    ) -> tuple[dict[str, Any], list[bytes]]:
        # The model is dropped before the reply, so that a crash in freeing it is this request's.
        kept, self._loaded = self._loaded, None
        inputs = list(map(decode, header["inputs"], blobs))
        request = Request(model or b"", list(inputs), header["disabled_passes"])
        request.threads = header.get("threads", 1)
        request.reload_optimized = header.get("reload_optimized", False)
        request.duration = header.get("timing", {}).get("seconds", 0)
        peak_before = _peak_bytes()
        loaded = kept if kept and model is None else self._load(request)
        outputs = [np.asarray(output) for output in loaded(list(inputs))]
        reply: dict[str, Any] = {"outputs": list(map(describe, outputs))}
        encoded = list(map(encode, outputs))
        for k, (array, blob) in enumerate(zip(inputs, blobs)):
            if encode(array) != blob:
                reply["overwritten_input"] = k
        if self._times_itself and request.duration and not request.times:
            request.infer(lambda: loaded(inputs))
        if request.passes:
            reply["passes"] = {name: bool(x) for name, x in request.passes.items()}
        if request.times:
            growth = _peak_bytes() - peak_before
            reply["timing"] = {"runs": request.times, "peak_bytes": growth}
        if header.get("keep"):
            self._loaded = loaded
        return reply, encoded


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


def decode(tensor: dict[str, Any], blob: bytes) -> Any:
    name = DTYPES[tensor["dtype"]]
    try:
        dtype = np.dtype(name)
    except TypeError:
        raise Unsupported(f"{tensor['dtype']} needs the package ml_dtypes") from None
    if name in PACKED:
        bits = np.unpackbits(np.frombuffer(blob, np.uint8), bitorder="little")
        codes = np.packbits(bits.reshape(-1, PACKED[name]), 1, bitorder="little")
        blob = codes[: int(np.prod(tensor["shape"]))].tobytes()
    return np.frombuffer(blob, dtype).reshape(tensor["shape"]).copy()


def encode(array: Any) -> bytes:
    blob: bytes = array.tobytes()
    if array.dtype.name not in PACKED:
        return blob
    codes = np.frombuffer(blob, np.uint8)[:, None]
    bits = np.unpackbits(codes, 1, PACKED[array.dtype.name], bitorder="little")
    return np.packbits(bits, bitorder="little").tobytes()


def describe(array: Any) -> dict[str, Any]:
    if array.dtype.name not in DTYPE_NAMES:
        raise Unsupported(f"an output is of {array.dtype}")
    size = (array.size * PACKED.get(array.dtype.name, 8 * array.itemsize) + 7) // 8
    return {"dtype": DTYPE_NAMES[array.dtype.name], "shape": array.shape, "bytes": size}


def _send(
    replies: IO[bytes], header: dict[str, Any], blobs: Sequence[bytes] = ()
) -> None:
    replies.write(b"".join([MARKER, json.dumps(header).encode(), b"\n", *blobs]))
    replies.flush()
