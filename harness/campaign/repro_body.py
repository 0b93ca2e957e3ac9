from __future__ import annotations

import ctypes
import multiprocessing
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator  # noqa: UP035

import numpy as np

FOLDER = Path(__file__).resolve().parent
# NumPy lacks these, so the .npy files hold them in a wider dtype.
ML_DTYPES = {"bf16": "bfloat16", "i4": "int4", "u4": "uint4"}
# Some faults depend on what memory held, and show only now and then.
LOADS = 10
FAULT, NO_VERDICT = 1, 2
M_PERTURB, FILLING = -6, 165

Load = Callable[[str, int], Callable[[Any], Any]]


@dataclass
class Finding:
    title: str
    model: str
    input_dtypes: list[str]
    output_dtypes: list[str]
    threads: int
    needs_earlier_run: bool
    seconds: float


def read_array(name: str, dtype: str) -> Any:
    array = np.load(FOLDER / name)
    if dtype not in ML_DTYPES:
        return array
    import ml_dtypes

    return array.astype(getattr(ml_dtypes, ML_DTYPES[dtype]))


def other_values(array: Any) -> Any:
    """Integers may be indices, so they are only reordered."""
    values = array.ravel()[::-1]
    if array.dtype.kind == "f":
        values = values / 2 + 0.375
    return values.reshape(array.shape).copy()


def errors_in(output: Any, k: int, dtype: str) -> Iterator[str]:
    expected = read_array(f"expected_{k}.npy", dtype)
    if (output.dtype, output.shape) != (expected.dtype, expected.shape):
        yield f"output {k} is {output.dtype}{list(output.shape)}"
        yield f"but should be {expected.dtype}{list(expected.shape)}"
        return
    lowest, highest, nan_is_allowed = np.load(FOLDER / f"allowed_{k}.npy")
    actual, right = (
        x.ravel().view(lowest.dtype) if x.dtype.kind == "c" else x.ravel()
        for x in (output, expected)
    )
    numbers = actual.astype(lowest.dtype)
    is_within = (lowest <= numbers) & (numbers <= highest)
    is_allowed = is_within | (np.isnan(numbers) & (nan_is_allowed != 0))
    for at in np.flatnonzero(~is_allowed)[:10]:
        yield f"output {k}, value {at}: got {actual[at]}, expected {right[at]}"


def errors_of(finding: Finding, load: Load, inputs: list[Any]) -> Iterator[str]:
    for attempt in range(LOADS):
        run = load(str(FOLDER / finding.model), finding.threads)
        if finding.needs_earlier_run and attempt % 2:
            run([other_values(x) for x in inputs])
        for _ in range(2):
            given = [x.copy() for x in inputs]
            outputs = run(given)
            if any(a.tobytes() != b.tobytes() for a, b in zip(given, inputs)):
                yield "the run wrote to its inputs"
            if len(outputs) != len(finding.output_dtypes):
                yield f"it gave {len(outputs)} outputs"
            for k, dtype in enumerate(finding.output_dtypes[: len(outputs)]):
                yield from errors_in(np.asarray(outputs[k]), k, dtype)
            yield ""


def judge(finding: Finding, load: Load, inputs: list[Any]) -> None:
    os.setpgrp()
    # Fresh memory holds zeros, which would hide a result that is never written.
    os.environ["MALLOC_PERTURB_"] = str(FILLING)
    ctypes.CDLL(None).mallopt(M_PERTURB, FILLING)
    failed = False
    try:
        for error in errors_of(finding, load, inputs):
            if error:
                failed = True
                print(error)
            elif failed:
                sys.exit(FAULT)
    except (ImportError, FileNotFoundError) as error:
        print(f"cannot run it: {error}")
        sys.exit(NO_VERDICT)


def main(finding: Finding, load: Load) -> int:
    print(finding.title, flush=True)
    inputs = [
        read_array(f"input_{k}.npy", dtype)
        for k, dtype in enumerate(finding.input_dtypes)
    ]
    # In a process of its own, since it may crash or hang. An exception gives the status 1.
    child = multiprocessing.get_context("fork").Process(
        target=judge, args=(finding, load, inputs)
    )
    child.start()
    child.join(3 * finding.seconds)
    if child.exitcode is None:
        assert child.pid
        os.killpg(child.pid, signal.SIGKILL)
        print(f"it gave no answer within {3 * finding.seconds} s")
        return FAULT
    if child.exitcode < 0:
        print(f"it died of signal {-child.exitcode}")
    elif child.exitcode == 0:
        print("the results are right")
    return child.exitcode if child.exitcode in (0, NO_VERDICT) else FAULT
