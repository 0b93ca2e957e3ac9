from __future__ import annotations

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator  # noqa: UP035

import numpy as np

FOLDER = Path(__file__).resolve().parent
# NumPy lacks these, so the .npy files hold them in a wider dtype.
ML_DTYPES = {
    "bf16": "bfloat16",
    "f4e2m1": "float4_e2m1fn",
    "f8e8m0": "float8_e8m0fnu",
    **{f"f8{x}": f"float8_{x}" for x in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")},
    **{f"i{bits}": f"int{bits}" for bits in (2, 4)},
    **{f"u{bits}": f"uint{bits}" for bits in (2, 4)},
}
# Some faults depend on what memory held, and show only now and then.
LOADS = 10
STARTING_SECONDS = 60
FAULT, NO_VERDICT = 1, 2
M_PERTURB, FILLING = -6, 165
# With these, glibc stops a process that has written past a block when it frees that block.
HEAP_CHECKS = {"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": "3"}

Run = Callable[[Any], Any]
Load = Callable[[str, int], Run]


@dataclass
class Finding:
    title: str
    model: str
    input_dtypes: list[str]
    output_dtypes: list[str]
    threads: int
    needs_earlier_run: bool
    # Whether the fault is that identical runs differ, though each may be within the bounds.
    varies: bool
    seconds: float
    # The folders that hold the inputs of each run. The results of "." are judged.
    steps: list[str]
    # By input: the output of the step before that takes its place.
    state: dict[int, int]
    # Whether the file holds that state itself, and so lacks those inputs.
    keeps_state: bool
    # Whether it is right only in its first run.
    needs_reloading: bool
    # Whether it has an input and a last output only because its format demands an input.
    has_spare_input: bool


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


def inputs_of(finding: Finding, step: str, before: list[Any]) -> list[Any]:
    inputs = []
    for k, dtype in enumerate(finding.input_dtypes):
        if k in finding.state and finding.keeps_state:
            continue
        is_fed = k in finding.state and len(before) > 0
        inputs.append(
            np.array(before[finding.state[k]])
            if is_fed
            else read_array(f"{step}/input_{k}.npy", dtype)
        )
    return inputs


def errors_of(finding: Finding, run: Run, first: dict[int, Any]) -> Iterator[str]:
    """`first` holds each output as the first run gave it."""
    outputs: list[Any] = []
    for number, step in enumerate(finding.steps, 1):
        inputs = inputs_of(finding, step, outputs)
        if len(finding.steps) > 1:
            print(f"step {number}:", *(list(x.shape) for x in inputs), flush=True)
        given = [x.copy() for x in inputs]
        if finding.has_spare_input:
            outputs = run([np.zeros(1, np.float32)])[:-1]
        else:
            outputs = run(given)
        if any(a.tobytes() != b.tobytes() for a, b in zip(given, inputs)):
            yield "the run wrote to its inputs"
        if len(outputs) != len(finding.output_dtypes):
            yield f"it gave {len(outputs)} outputs"
            return
        for k, dtype in enumerate(finding.output_dtypes if step == "." else []):
            output = np.array(outputs[k])
            yield from errors_in(output, k, dtype)
            if (
                finding.varies
                and first.setdefault(k, output).tobytes() != output.tobytes()
            ):
                yield f"output {k} was {first[k].ravel()}, and now is {output.ravel()}"


def judge(finding: Finding, load: Load) -> int:
    model = (FOLDER / finding.model).resolve(strict=True)

    def load_and_run(inputs: list[Any]) -> Any:
        return load(str(model), finding.threads)(inputs)

    first: dict[int, Any] = {}
    for attempt in range(LOADS):
        signal.setitimer(signal.ITIMER_REAL, finding.seconds + STARTING_SECONDS)
        reloads = finding.needs_reloading
        run = load_and_run if reloads else load(str(model), finding.threads)
        if finding.needs_earlier_run and finding.input_dtypes and attempt % 2:
            run([other_values(x) for x in inputs_of(finding, ".", [])])
        for _ in range(1 if finding.keeps_state else 2):
            if not reloads:
                seconds = finding.seconds * len(finding.steps)
                signal.setitimer(signal.ITIMER_REAL, seconds)
            errors = list(errors_of(finding, run, first))
            if errors:
                print(*errors, sep="\n")
                return FAULT
    return 0


def judge_in_child(finding: Finding, load: Load) -> None:
    """An exception of the runtime's ends it with the status 1."""
    os.setpgrp()
    # Fresh memory holds zeros, which would hide a result that is never written.
    os.environ["MALLOC_PERTURB_"] = str(FILLING)
    ctypes.CDLL(None).mallopt(M_PERTURB, FILLING)
    try:
        sys.exit(judge(finding, load))
    except (ImportError, FileNotFoundError) as error:
        print(f"cannot run it: {error}")
        sys.exit(NO_VERDICT)


def judge_apart(finding: Finding, load: Load) -> int:
    """In a process of its own, since it may crash or hang."""
    child = multiprocessing.get_context("fork").Process(
        target=judge_in_child, args=(finding, load)
    )
    child.start()
    child.join()
    assert child.pid and child.exitcode is not None
    with suppress(ProcessLookupError):
        # An adapter that hangs is still there.
        os.killpg(child.pid, signal.SIGKILL)
    if child.exitcode == -signal.SIGALRM:
        print(f"it gave no answer within {finding.seconds} s")
    elif child.exitcode < 0:
        print(f"it died of {signal.Signals(-child.exitcode).name}")
    return child.exitcode if child.exitcode in (0, NO_VERDICT) else FAULT


def main(finding: Finding, load: Load) -> int:
    checks_heap = "MALLOC_CHECK_" in os.environ
    print("with heap checks:" if checks_heap else finding.title, flush=True)
    status = judge_apart(finding, load)
    if status:
        return status
    print("the results are right", flush=True)
    if checks_heap:
        return 0
    return subprocess.call(
        [sys.executable, __file__], env={**os.environ, **HEAP_CHECKS}
    )
